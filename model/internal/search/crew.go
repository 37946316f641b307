package search

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// spins is how often a goroutine yields, for about a millisecond in all, before it sleeps or
// ends. Phases follow each other closely, and waking an idle core takes as long as a short one.
const spins = 5000

// phase is a number of tasks that any worker may take, in order.
type phase struct {
	task     func(w *worker, i int)
	count    int64
	next     atomic.Int64
	done     atomic.Int64
	finished sync.WaitGroup
}

func (p *phase) drain(w *worker) {
	for i := p.next.Add(1) - 1; i < p.count; i = p.next.Add(1) - 1 {
		if p.task(w, int(i)); p.done.Add(1) == p.count {
			p.finished.Done()
		}
	}
}

// parallel has the workers take the tasks 0..count-1, and returns when all are done.
func (s *searcher) parallel(count int, task func(w *worker, i int)) {
	if count <= 1 || len(s.workers) == 1 {
		for i := range count {
			task(s.workers[0], i)
		}
		return
	}
	p := &phase{task: task, count: int64(count)}
	p.finished.Add(1)
	s.phase.Store(p)
	for _, w := range s.workers[1:min(count, len(s.workers))] {
		if w.helping.CompareAndSwap(false, true) {
			s.helpers.Go(func() { s.help(w) })
		}
	}
	p.drain(s.workers[0])
	for spin := 0; spin < spins && p.done.Load() < p.count; spin++ {
		runtime.Gosched()
	}
	p.finished.Wait()
}

// help works on each phase as it comes, until none comes for a while or the search is over.
func (s *searcher) help(w *worker) {
	var last *phase
	for idle := 0; ; idle++ {
		switch p := s.phase.Load(); {
		case p == nil:
			return
		case p != last:
			p.drain(w)
			last, idle = p, 0
		case idle < spins:
			runtime.Gosched()
		default:
			// A phase that began just now has counted on this goroutine.
			if w.helping.Store(false); s.phase.Load() == last || !w.helping.CompareAndSwap(false, true) {
				return
			}
		}
	}
}

// dismiss ends the helping goroutines.
func (s *searcher) dismiss() {
	s.phase.Store(nil)
	s.helpers.Wait()
}
