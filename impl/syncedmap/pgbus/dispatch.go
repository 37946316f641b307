package pgbus

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
)

const readSpillSQL = `/* lockstep:read-spill */ SELECT payload FROM pgbus_spill WHERE id = $1`

// dispatch runs the subscribers until the bus closes.
func (b *Bus) dispatch() {
	for {
		select {
		case <-b.life.Done():
			return
		case notification := <-b.queue:
			if err := b.deliver(notification); err != nil {
				b.dropped(err)
			}
		case cause := <-b.losses:
			for _, s := range b.everySubscriber() {
				s.missed(cause)
			}
		}
	}
}

// deliver reads a notification as the pgbus_publish SQL function wrote it.
func (b *Bus) deliver(notification string) error {
	fields := strings.SplitN(notification, ":", 4)
	if len(fields) != 4 || fields[0] != "1" {
		return fmt.Errorf("pgbus: a notification of %d bytes is not in format 1", len(notification))
	}
	kind, body, subject := fields[1], fields[2], fields[3]
	b.mu.Lock()
	subscribers := b.subscribers[subject]
	b.mu.Unlock()
	if len(subscribers) == 0 {
		return nil
	}
	payload, err := b.payload(kind, body)
	if err != nil {
		return fmt.Errorf("pgbus: read a message on %q: %w", subject, err)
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

func (b *Bus) everySubscriber() []*subscriber {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Concat(slices.Collect(maps.Values(b.subscribers))...)
}

// dropped deals with a message that arrived but cannot be delivered. No later
// message need follow to reveal the gap, so subscribers must be told.
func (b *Bus) dropped(cause error) {
	b.announceLoss(cause)
}

// announceLoss has every subscriber told, at some time after this call.
func (b *Bus) announceLoss(cause error) {
	select {
	case b.losses <- cause:
	default:
	}
}
