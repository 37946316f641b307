// Package syncstate is a map that every replica caches and a database holds.
//
// A [Store] holds the truth. Each change to a family (a named map) takes the
// next revision, and the store announces it as a [Delta] in the transaction
// that makes it. A [Broadcaster] carries deltas to the replicas and may lose
// them; a replica that may have missed one hydrates, that is, reloads its
// cache from the store.
//
// Set, Delete, Update, Create and Fetch are linearizable. Get, List and Snapshot
// read the cache and are not: for each key they return only committed values,
// include the replica's own writes, converge on the store, and go backwards only
// if it does.
package syncstate
