package checker

import (
	"fmt"
	"sync"
)

// Decline returns [ErrDeclined] with the reason, which a replay prints.
func Decline(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDeclined, fmt.Sprintf(format, args...))
}

// A Call is a call into the code that one step starts and a later step ends, since it waits at a
// [Gate] in between. It makes one call at a time. The zero Call is idle, and its methods are safe
// for concurrent use.
type Call[Result any] struct {
	mu       sync.Mutex
	running  bool
	result   Result
	returned sync.WaitGroup
}

// Start runs do on a goroutine of its own. It declines if the last call has not returned.
func (c *Call[Result]) Start(do func() Result) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running {
		return Decline("the last call has not returned")
	}
	c.running = true
	c.result = *new(Result)
	c.returned.Go(func() {
		result := do()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running = false
		c.result = result
	})
	return nil
}

// Running reports whether a call has been started and has not returned.
func (c *Call[Result]) Running() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running
}

// Result returns what the last call returned, and the zero Result until it has.
func (c *Call[Result]) Result() Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.result
}

// Wait is Result, once no call is running. In Close, open the gates first.
func (c *Call[Result]) Wait() Result {
	c.returned.Wait()
	return c.Result()
}
