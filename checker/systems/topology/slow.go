package topology

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/internal/lists"
)

// A slowWatch is a pair of watchers, with updates and without, that are read only now and then.
type slowWatch struct {
	view           *topology.View
	plain, updates *topology.Watcher
	// What each one's events add up to.
	plainSum, updatesSum map[string]listing
}

// A listing is what events tell of a member.
type listing struct{ addr, meta string }

func watchSlowly(view *topology.View) *slowWatch {
	return &slowWatch{view, view.Watch(), view.WatchUpdates(), map[string]listing{}, map[string]listing{}}
}

func (w *slowWatch) close() {
	w.plain.Close()
	w.updates.Close()
}

// take returns the waiting events, with their updates. Call it while the view is at rest or closed, so that they must add up to Members.
func (w *slowWatch) take() ([]topology.Event, error) {
	plain, plainErr := drain(w.plain, w.plainSum)
	events, err := drain(w.updates, w.updatesSum)
	if err := errors.Join(plainErr, err); err != nil {
		return nil, err
	}
	listed := map[string]listing{}
	for _, m := range w.view.Members() {
		listed[m.ID] = listing{m.Addr, m.Meta}
	}
	sameAddr := func(a, b listing) bool { return a.addr == b.addr }
	if !maps.Equal(w.updatesSum, listed) || !maps.EqualFunc(w.plainSum, listed, sameAddr) {
		return nil, fmt.Errorf("the members are %.20q, but two watchers' events add up to %.20q and %.20q", listed, w.plainSum, w.updatesSum)
	}
	if slices.ContainsFunc(plain, func(e topology.Event) bool { return e.Updated }) {
		return nil, fmt.Errorf("a watcher without updates heard %v", plain)
	}
	return events, nil
}

// drain takes the waiting events, each of which must change the sum.
func drain(watcher *topology.Watcher, sum map[string]listing) (events []topology.Event, err error) {
	for {
		event, err := watcher.Next(checker.NoWait())
		if errors.Is(err, context.Canceled) || errors.Is(err, topology.ErrClosed) {
			return events, nil
		} else if err != nil {
			return nil, err
		}
		events = append(events, event)
		now := listing{event.Member.Addr, event.Member.Meta}
		before, present := sum[event.Member.ID]
		fits := present != event.Up
		if event.Updated {
			fits = present && event.Up && before.addr == now.addr && before.meta != now.meta
		}
		if !fits {
			return nil, fmt.Errorf("the last of the events %v does not follow from those before it", events)
		}
		sum[event.Member.ID] = now
		if !event.Up {
			delete(sum, event.Member.ID)
		}
	}
}

func withoutUpdates(events []topology.Event) []topology.Event {
	return lists.Where(events, func(e topology.Event) bool { return !e.Updated })
}

// wordsByID spells out each member's events, as "UP DOWN LEFT UPDATE ".
func wordsByID(events []topology.Event) map[string]string {
	words := map[string]string{}
	for _, e := range events {
		word := "DOWN "
		switch {
		case e.Updated:
			word = "UPDATE "
		case e.Up:
			word = "UP "
		case e.Member.Left:
			word = "LEFT "
		}
		words[e.Member.ID] += word
	}
	return words
}
