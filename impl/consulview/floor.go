package consulview

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/consul/api"
)

// MaxFloor is the highest floor that RaiseFloor takes.
const MaxFloor = 1 << 60

// floorIn passes over flags that no view wrote, such as the mark that api.Lock leaves on a key.
func floorIn(flags uint64) uint64 {
	if flags > 2*MaxFloor {
		return 0
	}
	return flags
}

// keyMemory is what a view remembers of the key, across stops and restarts.
type keyMemory struct {
	mu      sync.Mutex
	latest  keyState
	highest sighting
}

// A sighting is a token, and the session that held the key when it was first seen.
type sighting struct {
	token   uint64
	session string
}

// leastFor returns the lowest token with which a session may lead. After a restore, another
// session can be given the very token that was seen, and a resource could not tell them apart.
func (s sighting) leastFor(session string) uint64 {
	if session != s.session {
		return s.token + 1
	}
	return s.token
}

func (m *keyMemory) note(state keyState) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest = state
	if state.token() > m.highest.token {
		m.highest = sighting{state.token(), state.session}
	}
}

func (m *keyMemory) last() keyState {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest
}

func (m *keyMemory) peak() sighting {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.highest
}

// floor is the highest token that the key has stood for.
func (m *keyMemory) floor() uint64 { return m.peak().token }

// RaiseFloor makes the token of every later term exceed floor, whichever view wins it.
// A leader whose token is lower ends its term with ErrFloorRaised, and begins another.
// It never lowers the floor. The view need not be started.
//
// Views keep the floor by themselves. Call this if Consul was restored from a snapshot
// while none of them ran, with more than any token that a resource has seen.
func (v *View) RaiseFloor(ctx context.Context, floor uint64) error {
	if floor > MaxFloor {
		return fmt.Errorf("consulview: the floor %d is above the limit of %d", floor, uint64(MaxFloor))
	}
	if err := v.consul.raise(ctx, floor); err != nil {
		return fmt.Errorf("consulview: raise the floor of %q: %w", v.config.Key, err)
	}
	return nil
}

func (e *election) raise(ctx context.Context, floor uint64) error {
	ctx, cancel := e.call(ctx)
	defer cancel()
	seen, err := e.peek(ctx)
	if err != nil {
		return err
	}
	return e.update(ctx, seen, func(seen keyState) error {
		if seen.floor >= floor {
			return nil
		}
		return e.setFloor(ctx, seen, max(floor, e.memory.floor()))
	})
}

// shareFloor writes the view's floor to a key that has fallen below it, unless that has changed again.
func (e *election) shareFloor(ctx context.Context, seen keyState) error {
	return e.mend(ctx, seen, e.memory.peak().leastFor(seen.session))
}

// restoreID writes the leader's ID to a key that lost it, as when an operator set its flags.
func (e *election) restoreID(ctx context.Context, seen keyState) error {
	seen.value = []byte(e.config.ID)
	return e.mend(ctx, seen, seen.floor)
}

// mend does nothing if the key has changed, since the watch will read it again.
func (e *election) mend(ctx context.Context, seen keyState, floor uint64) error {
	ctx, cancel := e.call(ctx)
	defer cancel()
	err := e.setFloor(ctx, seen, floor)
	if errors.Is(err, errChanged) {
		return nil
	}
	return err
}

// setFloor leaves the key with its holder.
func (e *election) setFloor(ctx context.Context, seen keyState, floor uint64) error {
	_, err := e.write(ctx, seen, api.KVTxnOp{Verb: api.KVSet, Value: seen.value, Flags: floor})
	return err
}
