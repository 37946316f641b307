package pgbus

import (
	"errors"
	"fmt"
	"time"
)

// maxLag is how late a message or a heartbeat may be before subscribers count as behind.
const maxLag = 2 * time.Second

// Err returns nil while the bus is listening, and otherwise the reason why it is
// not. To learn whether a map is current, ask the map.
func (b *Bus) Err() error {
	if b.life.Err() != nil {
		return ErrClosed
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.outage
}

// SubjectErr is Err, but also fails while a subject's subscribers have yet to
// hear of a loss, or when a message or the heartbeat is over two seconds late.
func (b *Bus) SubjectErr(subject string) error {
	if err := b.Err(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.beatDue.IsZero() && time.Since(b.beatDue) > maxLag {
		return errors.New("pgbus: the listener's heartbeat is overdue")
	}
	l := b.lanes[subject]
	if l == nil || len(l.items) == 0 {
		return nil
	}
	for _, waiting := range l.items {
		if waiting.loss != nil {
			return waiting.loss
		}
	}
	lag := time.Since(l.items[0].arrived)
	if lag > maxLag {
		return fmt.Errorf("pgbus: a message on %q has waited for %v", subject, lag.Round(time.Second))
	}
	return nil
}

// Stats describes a bus. Its counters start at zero, and never fall.
type Stats struct {
	Messages   uint64 // queued for a subscriber
	Dropped    uint64 // because a queue was full, or they could not be read
	Reconnects uint64
	Queued     int // messages and news of losses that are not yet delivered
}

// Stats returns the bus's current figures.
func (b *Bus) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	stats := b.stats
	for _, l := range b.lanes {
		stats.Queued += len(l.items)
	}
	return stats
}
