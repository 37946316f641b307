// Package consulview elects one leader among the processes that share a Consul key.
//
// A [View] is one candidate. It can be started, stopped and started again. While
// it leads it has a [Term], whose context ends the moment the view may no longer
// act as leader, whether or not Consul can be reached.
//
// # What the caller must do
//
// Do a leader's work under [Term.Context], and send [Term.Token] with every write
// to a shared resource, which must refuse a token lower than one it has seen. Two
// views never claim leadership at once, but a process can be paused between
// checking and acting, and an operator can delete the key. Only the token
// protects a resource then.
//
// # Why two views never lead at once
//
// A term lasts only while a local lease does, and the lease is timed from when the
// last successful renewal was sent. Consul frees the key in two ways. If the view
// releases it, the term has already ended. If the session is invalidated, which is
// after that renewal, Consul refuses the key to everyone for the session's
// lock-delay, and that is longer than the lease.
//
// The protocol is specified in spec/tla/consulview.
package consulview
