package pgstore

import (
	"runtime"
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

// awaitReturn gives the writers of a group that was just answered a moment to write
// again. Without it busy writers settle into two groups that take turns, and pay for
// two commits. It sets no timer, as the shortest sleep outlasts a commit.
func (q *writeQueue) awaitReturn(answered []*write) {
	for _, w := range slices.Backward(answered) {
		<-w.returned
	}
	const patience = 30 // yields without a newcomer: some microseconds, for the last to encode its next value
	size := q.len()
	most := size + len(answered)
	for quiet := 0; quiet < patience && size < most; quiet++ {
		runtime.Gosched()
		now := q.len()
		if now > size {
			size, quiet = now, 0
		}
	}
}

func (q *writeQueue) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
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
	for count < len(q.waiting) && size < groupBytes && mayJoin(q.waiting[:count], q.waiting[count]) {
		size += len(q.waiting[count].encoded)
		count++
	}
	group := q.waiting[:count]
	q.waiting = q.waiting[count:]
	return group
}

// mayJoin keeps a write with an expectation from following another of its key,
// since the server checks all expectations before it makes any change.
func mayJoin(group []*write, next *write) bool {
	return !next.conditional || !slices.ContainsFunc(group, func(w *write) bool { return w.key() == next.key() })
}
