package pgstore

import (
	"slices"
	"sync"
)

// groupBytes is the size at which a group stops growing.
const groupBytes = 1 << 20

// A writeQueue gathers the writes that arrive while a commit is under way.
type writeQueue struct {
	mu         sync.Mutex
	waiting    []*write
	committing bool
}

// push adds a write, and reports whether the caller must start a committer.
func (q *writeQueue) push(w *write) (start bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, w)
	start, q.committing = !q.committing, true
	return start
}

// withdraw removes a write, unless a commit has taken it.
func (q *writeQueue) withdraw(w *write) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.waiting, w); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
}

// take returns the next group. If it returns nil, the committer must end.
func (q *writeQueue) take() []*write {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.waiting, q.committing = nil, false
		return nil
	}
	count, size := 0, 0
	for count < len(q.waiting) && size < groupBytes {
		size += len(q.waiting[count].encoded)
		count++
	}
	group := q.waiting[:count]
	q.waiting = q.waiting[count:]
	return group
}
