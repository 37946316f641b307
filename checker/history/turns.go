package history

import (
	"slices"
	"sync"
)

// worker runs searches that share a stepper, one at a time.
type worker struct {
	stepper  *stepper
	limits   limits
	searches []*search // those that have not found an order yet
}

// runInTurns returns the first search that fails, or nil. Searches take turns, so
// that a key that is hard to decide does not hide a plain violation on another.
func runInTurns(workers []worker, searches []*search) *search {
	for i, s := range searches {
		w := &workers[i%len(workers)]
		w.searches = append(w.searches, s)
		s.stepper = w.stepper
		s.limits = &w.limits
	}
	for slices.ContainsFunc(workers, func(w worker) bool { return len(w.searches) > 0 }) {
		var round sync.WaitGroup
		for i := range workers {
			round.Go(workers[i].giveTurns)
		}
		round.Wait()
		// A violation stands, whatever error or limit another search has met.
		i := slices.IndexFunc(searches, func(s *search) bool { return s.hasFailed() && s.err == nil })
		if i < 0 {
			i = slices.IndexFunc(searches, (*search).hasFailed)
		}
		if i >= 0 {
			return searches[i]
		}
	}
	return nil
}

func (w *worker) giveTurns() {
	for _, s := range w.searches {
		s.takeTurn()
		if s.hasFailed() {
			return
		}
	}
	w.searches = slices.DeleteFunc(w.searches, func(s *search) bool { return s.done })
}
