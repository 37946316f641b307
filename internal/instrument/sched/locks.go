package sched

import (
	"time"
	"unsafe"
)

// A waiter is a task in an object's line.
type waiter struct {
	task   *task
	choice int  // which case of its select this is
	sends  bool // to the channel
}

// A hold is a task's having a lock. The locks' own state is the truth: holds only tell
// who a task waits for, and whether that is someone in this world.
type hold struct {
	lock unsafe.Pointer
	task *task
}

// Await blocks until an address is woken.
func Await(address unsafe.Pointer, operation string) {
	w := here()
	w.objects.at(address).waiters.push(waiter{task: w.current})
	w.block(operation)
}

// WakeAll wakes those who await an address. Any goroutine may call it.
func WakeAll(address unsafe.Pointer) {
	if w := here(); w != nil {
		for w.wakeOne(address) {
		}
	}
}

func (w *world) wakeOne(address unsafe.Pointer) bool {
	awaited := w.objects.find(address)
	if awaited == nil || len(awaited.waiters) == 0 {
		return false
	}
	w.makeReady(awaited.waiters[0].task)
	awaited.waiters.removeAt(0)
	return true
}

const (
	readLock = "RWMutex.RLock"
	// patience is how long a waiter lets others overtake it, as in package sync.
	patience = int64(time.Millisecond)
)

// AwaitLock blocks until a lock that was not free may be. It returns false at once if the lock is held
// outside this world, as one in a package's variable may be. The caller then waits for it really,
// during which no task runs, so that the outsider changes nothing in the schedule.
// again says that the caller has waited for this lock already, and has lost it to another.
func AwaitLock(lock unsafe.Pointer, operation string, again bool) bool {
	w := here()
	t := w.current
	if w != wholeProcess && len(w.holders(lock)) == 0 && !w.mustYield(t, lock, operation) {
		return false
	}
	if !again {
		t.lockSince = t.clock.elapsed
	}
	t.overtaken = t.clock.elapsed-t.lockSince > patience
	t.lock = lock
	Await(lock, operation)
	t.lock = nil
	return true
}

// MustYield reports whether the caller has to leave a lock to others, even if it is free. Any goroutine may call it.
func MustYield(lock unsafe.Pointer, operation string) bool {
	w := here()
	return w != nil && w.mustYield(w.current, lock, operation)
}

func (w *world) mustYield(t *task, lock unsafe.Pointer, operation string) bool {
	known := w.objects.find(lock)
	switch {
	case known == nil || known.owed.has(t):
		return false
	case operation == readLock:
		return known.writers > 0
	}
	return len(known.owed) > 0
}

// Locked notes that the current task has taken a lock. Any goroutine may call it.
func Locked(lock unsafe.Pointer) {
	w := here()
	if w == nil {
		return
	}
	w.holds.push(hold{lock, w.current})
	if known := w.objects.find(lock); known != nil {
		known.owed.remove(w.current)
	}
}

// oweToWaiters keeps the fairness of package sync when an exclusive lock is given up. The readers that
// waited go before the next writer, and so does the first writer in line if it has been overtaken.
func (w *world) oweToWaiters(lock unsafe.Pointer) {
	known := w.objects.find(lock)
	if known == nil {
		return
	}
	firstWriter := true
	for _, waiter := range known.waiters {
		t := waiter.task
		reads := t.operation == readLock
		if (reads || firstWriter && t.overtaken) && !known.owed.has(t) {
			known.owed.push(t)
		}
		firstWriter = firstWriter && reads
	}
}

// Unlocked notes that a lock has been given up. It wakes the first in line, or all if they may share the lock.
// byReader says that it was held for reading. Any goroutine may call it.
func Unlocked(lock unsafe.Pointer, shared, byReader bool) {
	w := here()
	if w == nil {
		return
	}
	if !byReader {
		w.oweToWaiters(lock)
	}
	found := -1
	others := 0
	for i, held := range w.holds {
		if held.lock != lock {
			continue
		}
		others++
		if found < 0 || held.task == w.current { // one goroutine may unlock for another
			found = i
		}
	}
	if found >= 0 {
		w.holds.removeAt(found)
		others--
	}
	switch {
	case !shared:
		w.wakeOne(lock)
	case others == 0:
		WakeAll(lock)
	}
}

func (w *world) holders(lock unsafe.Pointer) list[*task] {
	var found list[*task]
	for _, held := range w.holds {
		if held.lock == lock {
			found.push(held.task)
		}
	}
	return found
}

// AddWriters changes the number of writers that wait for a read-write lock.
func AddWriters(lock unsafe.Pointer, delta int) { here().objects.at(lock).writers += delta }
