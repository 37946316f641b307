package syncstate

import (
	"container/list"
	"iter"
)

// An orderedMap keeps its keys in the order in which they were added. The zero
// value is empty.
type orderedMap[T any] struct {
	order list.List // of *keyed[T]
	index map[string]*list.Element
}

type keyed[T any] struct {
	key   string
	value T
}

func (o *orderedMap[T]) len() int { return len(o.index) }

func (o *orderedMap[T]) get(key string) (value T, found bool) {
	element, found := o.index[key]
	if !found {
		return value, false
	}
	return element.Value.(*keyed[T]).value, true
}

// set adds a key at the end, or changes its value where it stands.
func (o *orderedMap[T]) set(key string, value T) {
	if element, found := o.index[key]; found {
		element.Value.(*keyed[T]).value = value
		return
	}
	if o.index == nil {
		o.index = map[string]*list.Element{}
	}
	o.index[key] = o.order.PushBack(&keyed[T]{key, value})
}

// advance moves a key towards the front, for as long as it passes the value before it.
func (o *orderedMap[T]) advance(key string, passes func(T) bool) {
	element := o.index[key]
	for element.Prev() != nil && passes(element.Prev().Value.(*keyed[T]).value) {
		o.order.MoveBefore(element, element.Prev())
	}
}

func (o *orderedMap[T]) delete(key string) {
	element, found := o.index[key]
	if !found {
		return
	}
	o.order.Remove(element)
	delete(o.index, key)
	if len(o.index) == 0 {
		o.index = nil // a Go map never gives its memory back
	}
}

func (o *orderedMap[T]) first() (value T, found bool) {
	if o.len() == 0 {
		return value, false
	}
	return o.order.Front().Value.(*keyed[T]).value, true
}

// all visits the keys in order. The visitor may delete the key that it is given.
func (o *orderedMap[T]) all() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for element := o.order.Front(); element != nil; {
			item := element.Value.(*keyed[T])
			element = element.Next()
			if !yield(item.key, item.value) {
				return
			}
		}
	}
}
