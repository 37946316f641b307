// Package consulview elects one leader among the processes that share a Consul key.
//
// A [View] is one candidate. It can be started, stopped and started again. While
// it leads it has a [Term], whose context ends the moment the view may no longer
// act as leader, whether or not Consul can be reached.
//
// # What the caller must do
//
// Give a leader's work to [View.Lead], or do it under [Term.Context]. Send the term's token
// with every write to a shared resource, which must refuse one lower than it has seen. Two
// views never claim leadership at once, but a process can be paused between
// checking and acting. An operator can also delete or release the key or restore a
// snapshot, and a server that restarts can forget a lock-delay; each allows an overlap
// of up to one lease. Only the token protects a resource then.
//
// # Why two views never lead at once
//
// A term lasts only while a local lease does, and the lease is timed from when the
// last successful renewal was sent. Consul frees the key in two ways. If the view
// releases it, the term has already ended. If the session is invalidated, which is
// after that renewal, Consul refuses the key to everyone for the session's
// lock-delay, and that is longer than the lease.
//
// Two things that Consul does would undo that. It tests the lock-delay before it commits
// a lock, so a lock also requires that the key has not changed since before the test. And
// a deposed server can renew a dead session, so a consistent read confirms each renewal.
//
// The protocol is specified in spec/tla/consulview.
package consulview
