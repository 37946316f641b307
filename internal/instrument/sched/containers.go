package sched

import "unsafe"

// list is a slice that grows and shrinks unseen by the race detector.
type list[T comparable] []T

func (l *list[T]) push(item T) {
	length := len(*l)
	if length == cap(*l) {
		larger := make(list[T], length, 2*length+2)
		for i, old := range *l { //nolint:staticcheck // the race detector would see copy
			larger[i] = old
		}
		*l = larger
	}
	*l = (*l)[:length+1]
	(*l)[length] = item
}

func (l *list[T]) removeAt(index int) {
	last := len(*l) - 1
	for i := index; i < last; i++ {
		(*l)[i] = (*l)[i+1]
	}
	var zero T
	(*l)[last] = zero
	*l = (*l)[:last]
}

func (l list[T]) has(item T) bool {
	for _, present := range l {
		if present == item {
			return true
		}
	}
	return false
}

// remove takes out an item if it is there, and keeps the others in order.
func (l *list[T]) remove(item T) {
	for i := range *l {
		if (*l)[i] == item {
			l.removeAt(i)
			return
		}
	}
}

// object is what a world knows of the thing at an address. It keeps that thing alive, so the address is not used again.
type object struct {
	address unsafe.Pointer
	next    *object // in the same bucket

	waiters list[waiter]  // for a lock, channel or the like, the oldest first
	writers int           // waiting for a read-write lock
	owed    list[*task]   // a lock, which they take before any other
	timer   *timer        // for a time.Timer, and for its channel
	pooled  list[*pooled] // for a sync.Pool
	serial  uint64        // for a pointer in a map's key, in order of first use
}

// objects is a hash table of them.
type objects struct {
	buckets []*object
	count   int
}

func (o *objects) bucket(address unsafe.Pointer) **object {
	return &o.buckets[mix(uint64(uintptr(address)))&uint64(len(o.buckets)-1)]
}

// find returns nil if nothing is known of an address.
func (o *objects) find(address unsafe.Pointer) *object {
	if o.count == 0 {
		return nil
	}
	found := *o.bucket(address)
	for found != nil && found.address != address {
		found = found.next
	}
	return found
}

// at is like find, but adds what is missing.
func (o *objects) at(address unsafe.Pointer) *object {
	if found := o.find(address); found != nil {
		return found
	}
	if o.count == len(o.buckets) {
		o.grow()
	}
	added := &object{address: address}
	o.link(added)
	o.count++
	return added
}

func (o *objects) link(added *object) {
	bucket := o.bucket(added.address)
	added.next = *bucket
	*bucket = added
}

func (o *objects) grow() {
	old := o.buckets
	o.buckets = make([]*object, max(64, 4*len(old)))
	for _, moved := range old {
		for moved != nil {
			next := moved.next
			o.link(moved)
			moved = next
		}
	}
}
