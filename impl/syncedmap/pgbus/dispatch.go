package pgbus

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
)

const readSpillSQL = `/* lockstep:read-spill */ SELECT payload FROM pgbus_spill WHERE id = $1`

var errOverflow = errors.New("pgbus: subscribers are too slow, and the queue overflowed")

// A lane carries one subject's messages to its subscribers. It has a goroutine
// while it has items, so a slow subscriber or spill row delays no other subject.
// The bus's lock guards it.
type lane struct {
	subject     string
	subscribers []*subscriber // never changed in place
	items       []item        // the first is being delivered
}

// An item is a message, or the news that some were lost.
type item struct {
	kind, body string
	loss       error
	arrived    time.Time
}

// enqueue takes a notification as the pgbus_publish SQL function wrote it. It
// never blocks, since a listener that stops reading fills the server's queue.
func (b *Bus) enqueue(notification string) {
	fields := strings.SplitN(notification, ":", 4)
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(fields) != 4 || fields[0] != "1" {
		b.dropped(fmt.Errorf("pgbus: a notification of %d bytes is not in format 1", len(notification)), b.everyLane()...)
		return
	}
	l := b.lanes[fields[3]]
	switch {
	case l == nil:
	case len(l.items) > b.config.QueueSize:
		b.dropped(errOverflow, l)
	default:
		b.stats.Messages++
		b.push(l, item{kind: fields[1], body: fields[2]})
	}
}

// The next four methods need the lock.

func (b *Bus) everyLane() []*lane { return slices.Collect(maps.Values(b.lanes)) }

// dropped deals with a message that arrived but cannot be delivered. No later
// message need follow to reveal the gap, so subscribers must be told.
func (b *Bus) dropped(cause error, lanes ...*lane) {
	b.stats.Dropped++
	b.announceLoss(cause, lanes...)
}

// announceLoss puts the news behind the messages that came before it. Were it to
// overtake them, a subscriber would recover first and then act on old messages,
// which after a failover tell of commits that no longer exist.
func (b *Bus) announceLoss(cause error, lanes ...*lane) {
	for _, l := range lanes {
		alreadyDue := len(l.items) > 1 && l.items[len(l.items)-1].loss != nil
		if !alreadyDue {
			b.push(l, item{loss: cause})
		}
	}
}

func (b *Bus) push(l *lane, next item) {
	next.arrived = time.Now()
	l.items = append(l.items, next)
	if len(l.items) == 1 {
		b.workers.Go(func() { b.dispatch(l) })
	}
}

// dispatch runs a lane's subscribers until it is empty, or the bus closes.
func (b *Bus) dispatch(l *lane) {
	for more := true; more && b.life.Err() == nil; {
		b.mu.Lock()
		first, subscribers := l.items[0], l.subscribers
		b.mu.Unlock()

		err := b.deliver(first, subscribers)

		b.mu.Lock()
		if err != nil {
			b.dropped(fmt.Errorf("pgbus: read a message on %q: %w", l.subject, err), l)
		}
		l.items[0] = item{}
		l.items = l.items[1:]
		more = len(l.items) > 0
		b.mu.Unlock()
	}
}

func (b *Bus) deliver(next item, subscribers []*subscriber) error {
	if len(subscribers) == 0 {
		return nil // nobody needs the spill row
	}
	if next.loss != nil {
		for _, s := range subscribers {
			s.missed(next.loss)
		}
		return nil
	}
	payload, err := b.payload(next.kind, next.body)
	if err != nil {
		return err
	}
	for _, s := range subscribers {
		s.receive(payload)
	}
	return nil
}

func (b *Bus) payload(kind, body string) ([]byte, error) {
	if kind == "inline" {
		return base64.StdEncoding.DecodeString(body)
	}
	id, err := strconv.ParseInt(body, 10, 64)
	if kind != "spill" || err != nil {
		return nil, fmt.Errorf("%.20q with body %.20q is neither inline nor a spill row", kind, body)
	}
	ctx, cancel := context.WithTimeout(b.life, b.config.Timeout)
	defer cancel()
	var payload []byte
	if err := pgdb.QueryRow(ctx, b.db, readSpillSQL, []any{id}, &payload); err != nil {
		return nil, fmt.Errorf("spill row %d: %w", id, err)
	}
	return payload, nil
}
