package syncstate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// ErrExists says that Create found a value, and changed nothing.
var ErrExists = errors.New("syncstate: the key exists")

// Bounds of the random pause before Update tries again, which grows with each conflict.
const (
	firstConflictPause = 250 * time.Microsecond
	lastConflictPause  = 16 * time.Millisecond
)

// Update replaces a key's value by what modify makes of it, and returns the new
// value. It is linearizable across replicas: the result commits only if the key
// still holds what modify was given, and otherwise modify is called again, until
// ctx ends. No lock is held meanwhile, and old is a copy that modify may change.
//
// If modify returns an error, nothing is written and Update returns that error.
// Other errors are as for Set.
func (m *Map[V]) Update(ctx context.Context, key string, modify func(old V, found bool) (V, error)) (V, error) {
	var none V
	for pause := firstConflictPause; ; pause = min(2*pause, lastConflictPause) {
		value, err := m.tryUpdate(ctx, key, modify)
		if err == nil {
			return value, nil
		}
		if !errors.Is(err, errRetry) {
			return none, err
		}
		m.count(&m.stats.Conflicts)
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return none, fmt.Errorf("syncstate: update key %q: %w", key, ctx.Err())
		}
	}
}

// errRetry is not ErrConflict, which modify might return as an error of its own.
var errRetry = errors.New("the value changed under Update")

func (m *Map[V]) tryUpdate(ctx context.Context, key string, modify func(V, bool) (V, error)) (value V, err error) {
	stored, old, err := m.read(ctx, key)
	if err != nil {
		return value, err
	}
	value, err = modify(old.value, old.present())
	if err != nil {
		return value, err
	}
	err = m.set(ctx, key, value, &Expectation{Value: stored})
	if errors.Is(err, ErrConflict) {
		return value, errRetry
	}
	return value, err
}

// Create commits a value if the key has none, and otherwise returns [ErrExists].
// Of all the replicas that try at once, one succeeds. Other errors are as for Set.
func (m *Map[V]) Create(ctx context.Context, key string, value V) error {
	err := m.set(ctx, key, value, &Expectation{})
	if errors.Is(err, ErrConflict) {
		return fmt.Errorf("%w: %q", ErrExists, key)
	}
	return err
}
