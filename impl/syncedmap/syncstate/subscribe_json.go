package syncstate

import (
	"encoding/json"
	"fmt"
)

// SubscribeJSON subscribes to a subject whose messages are JSON values of type
// T. A message that cannot be decoded counts as missed.
func SubscribeJSON[T any](bus Broadcaster, subject string, receive func(T), missed func(cause error)) (unsubscribe func(), err error) {
	return bus.Subscribe(subject, func(payload []byte) {
		var message T
		if err := json.Unmarshal(payload, &message); err != nil {
			missed(fmt.Errorf("syncstate: decode a message on %q: %w", subject, err))
			return
		}
		receive(message)
	}, missed)
}
