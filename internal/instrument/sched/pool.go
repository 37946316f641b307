package sched

import "unsafe"

// pooled is a value in a sync.Pool.
type pooled struct {
	value any
	from  *task
}

// PoolPut and PoolGet stand in for a sync.Pool, which drops and returns values as the collector and the processors please.
func PoolPut(pool unsafe.Pointer, value any) {
	w := here()
	item := &pooled{value, w.current}
	publish(unsafe.Pointer(item))
	w.objects.at(pool).pooled.push(item)
}

// PoolGet returns nil if the pool has nothing for the caller.
func PoolGet(pool unsafe.Pointer) any {
	w := here()
	// A value that passes between tasks orders them, so any two that use package fmt would have no data race.
	ownOnly := detectsRaces && mix(w.request.Seed)%2 == 0
	items := &w.objects.at(pool).pooled
	for i := len(*items) - 1; i >= 0; i-- {
		item := (*items)[i]
		if !ownOnly || item.from == w.current {
			items.removeAt(i)
			observe(unsafe.Pointer(item))
			return item.value
		}
	}
	return nil
}
