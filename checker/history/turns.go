package history

import (
	"context"
	"slices"
	"sync"
)

// runInTurns returns the first search that fails, or nil. Searches take turns, so
// that a key that is hard to decide does not hide a plain violation on another.
func runInTurns(workers []worker, tasks []*task) *search {
	for len(tasks) > 0 {
		var round sync.WaitGroup
		for i := range workers {
			round.Go(workers[i].giveTurns)
		}
		round.Wait()
		i := slices.IndexFunc(tasks, func(t *task) bool { return t.hasFailed() && t.err == nil })
		if i < 0 {
			i = slices.IndexFunc(tasks, (*task).hasFailed)
		}
		if i >= 0 {
			for _, t := range tasks {
				t.stop()
			}
			return tasks[i].search
		}
		tasks = slices.DeleteFunc(tasks, func(t *task) bool { return t.done })
	}
	return nil
}

// worker runs searches that share a stepper, one at a time.
type worker struct {
	stepper *stepper
	limits  limits
	tasks   []*task
}

func (w *worker) add(s *search) *task {
	s.stepper, s.limits = w.stepper, &w.limits
	w.tasks = append(w.tasks, &task{search: s})
	return w.tasks[len(w.tasks)-1]
}

func (w *worker) giveTurns() {
	for _, t := range w.tasks {
		if t.turn(); t.hasFailed() {
			return
		}
	}
	w.tasks = slices.DeleteFunc(w.tasks, func(t *task) bool { return t.done })
}

// task is a search as a coroutine. iter.Pull would not do: porcupine calls the model from a goroutine of its own.
type task struct {
	*search
	baton       chan struct{}
	done, found bool
}

func (t *task) hasFailed() bool { return t.done && !t.found }

func (t *task) turn() {
	if t.baton == nil {
		t.baton = make(chan struct{})
		t.pause = func() {
			t.baton <- struct{}{}
			<-t.baton
		}
		go func() {
			<-t.baton
			t.found, t.done = t.run(), true
			t.baton <- struct{}{}
		}()
	}
	t.baton <- struct{}{}
	<-t.baton
}

func (t *task) stop() {
	if t.baton != nil && !t.done {
		t.err = context.Canceled
		t.turn()
	}
}
