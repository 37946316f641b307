package consulview

import (
	"context"
	"iter"
)

// Event tells of a term's beginning or end.
type Event struct {
	Leading bool // true for a gain, false for a loss
	Term    *Term
}

// Listener hands out a view's events in order: a gain, that term's loss, and so on,
// across stops and restarts. It is for one goroutine, which may call any method of the
// view, Stop included. It holds no resources and never delays the view.
//
// A gain is handed out only while its term lasts, so never after Stop has returned.
// A term that has ended by the time the listener asks is skipped whole.
type Listener struct {
	view   *View
	gained *Term // handed out as a gain, and not yet as a loss
}

// Listen returns a new listener. If the view leads, its first event is that term's gain.
func (v *View) Listen() *Listener { return &Listener{view: v} }

// Next waits for the next event. It returns ctx's error only if no event is due,
// so with a cancelled context it polls.
func (l *Listener) Next(ctx context.Context) (Event, error) {
	for {
		event, due, changed := l.poll()
		if due {
			return event, nil
		}
		if err := ctx.Err(); err != nil {
			return Event{}, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (l *Listener) poll() (event Event, due bool, changed <-chan struct{}) {
	v := l.view
	v.mu.Lock()
	defer v.mu.Unlock()
	live := v.liveTerm()
	switch {
	case l.gained == nil && live == nil:
		return Event{}, false, v.nextTerm
	case l.gained == nil:
		l.gained = live
		return Event{Leading: true, Term: l.gained}, true, nil
	case l.gained == live:
		return Event{}, false, live.ctx.Done()
	}
	event, l.gained = Event{Term: l.gained}, nil
	return event, true, nil
}

// Events yields a new listener's events until ctx is done.
func (v *View) Events(ctx context.Context) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for listener := v.Listen(); ctx.Err() == nil; {
			if event, err := listener.Next(ctx); err != nil || !yield(event) {
				return
			}
		}
	}
}
