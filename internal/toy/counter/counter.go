// Package counter is the library of the toy system: it adds one to a stored number.
package counter

import "context"

// Store holds the number.
type Store interface {
	Read(context.Context) (int, error)
	// Write stores value, unless accept refuses what is there.
	Write(ctx context.Context, value int, accept func(old int) bool) bool
}

// Counter is safe for concurrent use.
type Counter struct{ lock chan struct{} }

// New returns a Counter.
func New() *Counter { return &Counter{lock: make(chan struct{}, 1)} }

// Increment adds one.
func (c *Counter) Increment(ctx context.Context, store Store) error {
	if err := c.acquire(ctx); err != nil {
		return err
	}
	err := increment(ctx, store)
	c.release()
	return err
}

func increment(ctx context.Context, store Store) error {
	for {
		seen, err := store.Read(ctx)
		if err != nil {
			return err
		}
		if store.Write(ctx, seen+1, func(old int) bool { return old == seen }) {
			return nil
		}
	}
}

func (c *Counter) acquire(ctx context.Context) error {
	select {
	case c.lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Counter) release() { <-c.lock }
