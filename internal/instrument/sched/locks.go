package sched

import "unsafe"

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

// AwaitLock blocks until a lock that was not free may be. It returns false at once if the lock is held
// outside this world, as one in a package's variable may be. The caller then waits for it really,
// during which no task runs, so that the outsider changes nothing in the schedule.
func AwaitLock(lock unsafe.Pointer, operation string) bool {
	w := here()
	if w != wholeProcess && len(w.holders(lock)) == 0 && !w.yieldsToWriter(lock, operation) {
		return false
	}
	t := w.current
	t.lock = lock
	Await(lock, operation)
	t.lock = nil
	return true
}

func (w *world) yieldsToWriter(lock unsafe.Pointer, operation string) bool {
	return operation == "RWMutex.RLock" && WriterWaits(lock)
}

// Locked notes that the current task has taken a lock. Any goroutine may call it.
func Locked(lock unsafe.Pointer) {
	if w := here(); w != nil {
		w.holds.push(hold{lock, w.current})
	}
}

// Unlocked notes that a lock has been given up. It wakes the first in line, or all if they may share the lock.
// Any goroutine may call it.
func Unlocked(lock unsafe.Pointer, shared bool) {
	w := here()
	if w == nil {
		return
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

// WriterWaits reports whether new readers of a lock must wait. Any goroutine may call it.
func WriterWaits(lock unsafe.Pointer) bool {
	w := here()
	if w == nil {
		return false
	}
	found := w.objects.find(lock)
	return found != nil && found.writers > 0
}

// pooled is a value in a sync.Pool.
type pooled struct{ value any }

// PoolPut and PoolGet stand in for a sync.Pool, which drops and returns values as the collector and the processors please.
func PoolPut(pool unsafe.Pointer, value any) {
	item := &pooled{value}
	publish(unsafe.Pointer(item))
	here().objects.at(pool).pooled.push(item)
}

// PoolGet returns nil if the pool is empty.
func PoolGet(pool unsafe.Pointer) any {
	items := &here().objects.at(pool).pooled
	last := len(*items) - 1
	if last < 0 {
		return nil
	}
	item := (*items)[last]
	items.removeAt(last)
	observe(unsafe.Pointer(item))
	return item.value
}
