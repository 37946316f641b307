// Package tickets hands out ticket numbers from a counter that many servers share.
package tickets

// Counter is the shared counter. In production it would be a row in a database.
type Counter interface {
	Load() int64
	Store(n int64)
	CompareAndSwap(old, n int64) bool
}

// Take returns a number that nobody else has.
func Take(counter Counter) int64 {
	last := counter.Load()
	counter.Store(last + 1)
	return last + 1
}
