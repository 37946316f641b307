package run

import (
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/model"
)

// idleHelpers keeps helpers between orders, as one that has met a spec's values is much faster than a new one.
type idleHelpers struct {
	mu      sync.Mutex
	waiting []*idleHelper // oldest first
}

type idleHelper struct {
	run    runID
	helper *model.Helper
}

// take returns nil if a new one is needed, and then drops one of another run to make room.
func (h *idleHelpers) take(run runID) *model.Helper {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, idle := range slices.Backward(h.waiting) {
		if idle.run == run {
			h.waiting = slices.Delete(h.waiting, i, i+1)
			return idle.helper
		}
	}
	h.waiting = slices.Delete(h.waiting, 0, min(len(h.waiting), 1))
	return nil
}

// put keeps a helper for a while. Its run may be over, so it then gives up its memory.
func (h *idleHelpers) put(run runID, helper *model.Helper) {
	const patience = time.Minute
	h.mu.Lock()
	defer h.mu.Unlock()
	idle := &idleHelper{run, helper}
	h.waiting = append(h.waiting, idle)
	time.AfterFunc(patience, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.waiting = slices.DeleteFunc(h.waiting, func(other *idleHelper) bool { return other == idle })
	})
}
