package topology

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// A viewLog records the events of one node or client, and the reads of Members made beside them.
type viewLog struct {
	Name  string      `json:"name"`
	Lines []*viewLine `json:"lines"`

	mu     sync.Mutex
	clock  atomic.Int64
	events atomic.Uint64
	tasks  sync.WaitGroup
	err    error
	// taken counts the lines that takeDrops has been through.
	taken int
}

// A viewLine is an event, or else a read, with the ticks of the log's clock between which it happened.
type viewLine struct {
	From, To int64
	Event    *topology.Event `json:",omitempty"`
	Number   uint64          `json:",omitempty"`
	Members  []string        `json:",omitempty"`
}

func logView(name string, view *topology.View) *viewLog {
	l := &viewLog{Name: name}
	began := l.clock.Add(1)
	watcher := view.Watch()
	// Reading when an event arrives is what makes reads race with the events behind it.
	nudges := make(chan struct{}, 1)
	l.tasks.Go(func() {
		defer close(nudges)
		l.err = l.watch(watcher, began, nudges)
	})
	l.tasks.Go(func() {
		for range nudges {
			from := l.clock.Add(1)
			members := ids(view.Members())
			l.add(&viewLine{From: from, Members: members})
		}
	})
	return l
}

// watch dates each event from the last time that none was waiting.
func (l *viewLog) watch(watcher *topology.Watcher, empty int64, nudges chan<- struct{}) error {
	for {
		asked := l.clock.Add(1)
		event, err := watcher.Next(expired)
		if errors.Is(err, context.Canceled) {
			empty = asked
			event, err = watcher.Next(context.Background())
		}
		if errors.Is(err, topology.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("watching %s: %w", l.Name, err)
		}
		l.add(&viewLine{From: empty, Event: &event, Number: l.events.Add(1)})
		select {
		case nudges <- struct{}{}:
		default:
		}
	}
}

func (l *viewLog) add(line *viewLine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	line.To = l.clock.Add(1)
	l.Lines = append(l.Lines, line)
}

// takeDrops returns the members that have gone down since the last call.
func (l *viewLog) takeDrops() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var dropped []string
	for _, line := range l.Lines[l.taken:] {
		if line.Event != nil && !line.Event.Up {
			dropped = append(dropped, line.Event.Member.ID)
		}
	}
	l.taken = len(l.Lines)
	return dropped
}

// wait returns once the view's closing has ended the log.
func (l *viewLog) wait() error {
	l.tasks.Wait()
	return l.err
}

func (l *viewLog) history() history.History {
	type timed struct {
		at int64
		history.Event
	}
	var all []timed
	for i, line := range l.Lines {
		call := history.Event{Process: tla.String(fmt.Sprint(l.Name, ", line ", i+1)), Type: history.Invoke, F: "read", Key: tla.String(l.Name)}
		var result tla.Value
		if e := line.Event; e != nil {
			call.F = "event"
			call.Value = tla.Record(map[string]tla.Value{"number": tla.Int(line.Number), "up": tla.Bool(e.Up), "id": tla.String(e.Member.ID)})
		} else {
			var members []tla.Value
			for _, id := range line.Members {
				members = append(members, tla.String(id))
			}
			result = tla.Set(members...)
		}
		done := call
		done.Type, done.Value = history.OK, result
		all = append(all, timed{line.From, call}, timed{line.To, done})
	}
	slices.SortStableFunc(all, func(a, b timed) int { return int(a.at - b.at) })
	h := make(history.History, len(all))
	for i, e := range all {
		h[i] = e.Event
	}
	return h
}

var viewSpec struct {
	once sync.Once
	spec *history.Spec
	err  error
}

// checkViews asks whether each view's reads and events are linearizable.
func checkViews(env *checker.Env, logs []*viewLog) error {
	viewSpec.once.Do(func() {
		viewSpec.spec, viewSpec.err = history.Load(context.Background(), model.Source{FS: env.Files, Spec: "spec/tla/topology/MemberView.tla", NoConfig: true})
	})
	if viewSpec.err != nil {
		return viewSpec.err
	}
	var h history.History
	for _, l := range logs {
		h = append(h, l.history()...)
	}
	if err := checker.Linearizable(env, viewSpec.spec, h); err != nil {
		return fmt.Errorf("checking that reads and events form one view: %w", err)
	}
	return nil
}
