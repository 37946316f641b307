package topology

import (
	"context"
	"errors"

	"github.com/lockstep/lockstep/impl/topology/protocol"
)

// ErrLagged ends a watcher that fell too far behind. A new one starts from the present members.
var ErrLagged = errors.New("topology: the watcher fell too far behind")

// maxLag is how many events may wait for one watcher.
const maxLag = 4 * protocol.MaxMembers

// An Event says that a member was added to Members, or removed. For each ID the two alternate.
// A member that moves to another address goes down and comes up.
type Event struct {
	Up bool
	// Updated says, beside Up, that a present member has new Meta. Only [View.WatchUpdates] gives these.
	Updated bool
	Member  Member
}

func (e Event) String() string {
	if e.Updated {
		return "UPDATE " + e.Member.ID
	}
	if e.Up {
		return "UP " + e.Member.ID
	}
	return "DOWN " + e.Member.ID
}

// A Watcher yields a view's changes in order, with none missing. Use it from one goroutine at a time.
type Watcher struct {
	view *View
	wake chan struct{}
	// updates says that changes of metadata are wanted too.
	updates bool

	// Guarded by view.mu.
	events []Event
	err    error
}

// Watch returns a watcher whose first events bring up the present members. Close it when done.
func (v *View) Watch() *Watcher { return v.watch(false) }

// WatchUpdates is Watch, with one more event whenever a member's Meta changes.
func (v *View) WatchUpdates() *Watcher { return v.watch(true) }

func (v *View) watch(updates bool) *Watcher {
	v.mu.Lock()
	defer v.mu.Unlock()
	w := &Watcher{view: v, wake: make(chan struct{}, 1), updates: updates}
	if v.stopped {
		w.end(ErrClosed)
		return w
	}
	v.watchers[w] = true
	for _, m := range v.machine.Members() {
		if m.Listed {
			w.push(protocol.Change{Member: m})
		}
	}
	return w
}

// Next waits for an event. Once the waiting events are used up, it can return ctx's error,
// [ErrClosed] or [ErrLagged].
func (w *Watcher) Next(ctx context.Context) (Event, error) {
	for {
		if event, ok, err := w.pop(); ok || err != nil {
			return event, err
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
			return Event{}, ctx.Err()
		}
	}
}

// Close stops further events. It may be called while Next waits.
func (w *Watcher) Close() {
	w.view.mu.Lock()
	defer w.view.mu.Unlock()
	w.end(ErrClosed)
}

func (w *Watcher) pop() (event Event, ok bool, err error) {
	w.view.mu.Lock()
	defer w.view.mu.Unlock()
	if len(w.events) == 0 {
		return Event{}, false, w.err
	}
	event, w.events = w.events[0], w.events[1:]
	return event, true, nil
}

func (w *Watcher) push(change protocol.Change) {
	if change.Updated && !w.updates {
		return
	}
	if len(w.events) == maxLag {
		w.end(ErrLagged)
		return
	}
	w.events = append(w.events, Event{Up: change.Listed, Updated: change.Updated, Member: member(change.Member)})
	signal(w.wake)
}

func (w *Watcher) end(cause error) {
	w.err = cause
	delete(w.view.watchers, w)
	signal(w.wake)
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
