package syncstate

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// An Event tells [Config.OnApply] that a key's cached value changed.
type Event[V any] struct {
	Key     string
	Value   V // zero when Deleted
	Deleted bool
}

// A notifier calls OnApply on a goroutine of its own, which lives while there
// are events. Giving it events never waits for the hook.
type notifier[V any] struct {
	hook   func(Event[V])
	report func(message string, err error)

	mu        sync.Mutex
	backlog   backlog[V]
	reloading bool        // the changes of a snapshot are being worked out
	later     []change[V] // made since that snapshot, and so due after them
	calling   bool        // the goroutine is running
	callBegan time.Time
	idle      chan struct{} // closed when all is told; nil if nobody waits for that
	stopped   bool
	panics    uint64
}

// add queues changes.
func (n *notifier[V]) add(changes []change[V]) {
	if len(changes) == 0 {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.reloading {
		n.later = append(n.later, changes...)
		return
	}
	n.push(changes...)
}

// beginReload keeps new changes back, behind those that addReloaded will bring.
func (n *notifier[V]) beginReload() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.reloading = true
}

func (n *notifier[V]) addReloaded(c change[V]) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.push(c)
}

func (n *notifier[V]) endReload() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.push(n.later...)
	n.reloading, n.later = false, nil
	n.signalIfIdle()
}

// push needs the lock.
func (n *notifier[V]) push(changes ...change[V]) {
	for _, c := range changes {
		n.backlog.push(c)
	}
	if !n.calling && n.backlog.len() > 0 {
		n.calling, n.callBegan = true, time.Now()
		go n.run()
	}
}

func (n *notifier[V]) run() {
	var current change[V]
	more := true
	// A hook that panics or ends its goroutine loses only the event at hand.
	defer func() {
		if more {
			n.notePanic(current.key, recover())
			go n.run()
		}
	}()
	for {
		current, more = n.next()
		if !more {
			return
		}
		n.hook(Event[V]{Key: current.key, Value: current.entry.value, Deleted: !current.entry.present()})
	}
}

func (n *notifier[V]) next() (c change[V], found bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.stopped {
		c, found = n.backlog.pop()
	}
	n.calling, n.callBegan = found, time.Now()
	n.signalIfIdle()
	return c, found
}

func (n *notifier[V]) notePanic(key string, cause any) {
	n.mu.Lock()
	n.panics++
	n.mu.Unlock()
	n.report("OnApply panicked", fmt.Errorf("key %q: %v\n%s", key, cause, debug.Stack()))
}

// signalIfIdle needs the lock.
func (n *notifier[V]) signalIfIdle() {
	if n.idle != nil && !n.calling && !n.reloading {
		close(n.idle)
		n.idle = nil
	}
}

// whenIdle returns a channel that is closed once no event waits or is being told.
func (n *notifier[V]) whenIdle() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.idle == nil {
		n.idle = make(chan struct{})
	}
	idle := n.idle
	n.signalIfIdle()
	return idle
}

// close gives the waiting events some time, and then waits for the call under way.
func (n *notifier[V]) close(patience time.Duration) {
	idle := n.whenIdle()
	select {
	case <-idle:
		return
	case <-time.After(patience):
	}
	n.mu.Lock()
	n.stopped = true
	untold := n.backlog.len()
	n.mu.Unlock()
	n.report("OnApply is too slow for Close", fmt.Errorf("%d events are dropped", untold))
	<-idle
}

// callTime returns how long the call under way has lasted.
func (n *notifier[V]) callTime() time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.calling {
		return 0
	}
	return time.Since(n.callBegan)
}

// Flush waits until OnApply has been told of every change, and has returned.
// OnApply itself must not call it.
func (m *Map[V]) Flush(ctx context.Context) error {
	select {
	case <-m.notifier.whenIdle():
		return nil
	case <-ctx.Done():
		return fmt.Errorf("syncstate: wait for OnApply: %w", ctx.Err())
	}
}
