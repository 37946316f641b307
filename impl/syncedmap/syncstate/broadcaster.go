package syncstate

import "context"

// A Broadcaster carries messages to every replica, the sender included. It may
// lose messages, but must then say so. It is safe for concurrent use.
type Broadcaster interface {
	// Publish sends payload to the subscribers of subject.
	Publish(ctx context.Context, subject string, payload []byte) error

	// Subscribe calls receive for each message on subject, one at a time. It
	// calls missed when messages may have been lost, once later ones can
	// arrive again. A call under way may outlast unsubscribe.
	Subscribe(subject string, receive func(payload []byte), missed func(cause error)) (unsubscribe func(), err error)
}
