package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/memo"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// A viewLog records the events of one node or client, and the reads of Members made beside them.
type viewLog struct {
	Name  string      `json:"name"`
	Lines []*viewLine `json:"lines"`

	journal checker.Journal // guards Lines
	events  atomic.Uint64
	tasks   sync.WaitGroup
	err     error
	// slow is read only at the end. It began first, so it has all of the log's events.
	slow *slowWatch
	// taken counts the lines that takeDrops has been through.
	taken int
}

// A viewLine is an event, or else a read, with the moments between which it happened.
type viewLine struct {
	From, To checker.Moment
	Event    *topology.Event `json:",omitempty"`
	Number   uint64          `json:",omitempty"`
	Members  []string        `json:",omitempty"`
}

func logView(name string, view *topology.View) *viewLog {
	l := &viewLog{Name: name, slow: watchSlowly(view)}
	began := l.journal.Now()
	watcher := view.Watch()
	// Reading when an event arrives is what makes reads race with the events behind it.
	nudges := make(chan struct{}, 1)
	l.tasks.Go(func() {
		defer close(nudges)
		l.err = l.watch(watcher, began, nudges)
	})
	l.tasks.Go(func() {
		for range nudges {
			from := l.journal.Now()
			members := ids(view.Members())
			l.add(&viewLine{From: from, Members: members})
		}
	})
	return l
}

// watch dates each event from the last time that none was waiting.
func (l *viewLog) watch(watcher *topology.Watcher, empty checker.Moment, nudges chan<- struct{}) error {
	for {
		asked := l.journal.Now()
		event, err := watcher.Next(checker.NoWait())
		if errors.Is(err, context.Canceled) {
			empty = asked
			event, err = watcher.Next(context.Background())
		}
		if errors.Is(err, topology.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("watching: %w", err)
		}
		l.add(&viewLine{From: empty, Event: &event, Number: l.events.Add(1)})
		select {
		case nudges <- struct{}{}:
		default:
		}
	}
}

func (l *viewLog) add(line *viewLine) {
	l.journal.Note(func(now checker.Moment) {
		line.To = now
		l.Lines = append(l.Lines, line)
	})
}

// takeDrops returns the members that have gone down since the last call.
func (l *viewLog) takeDrops() (dropped []string) {
	l.journal.Note(func(checker.Moment) {
		for _, line := range l.Lines[l.taken:] {
			if line.Event != nil && !line.Event.Up {
				dropped = append(dropped, line.Event.Member.ID)
			}
		}
		l.taken = len(l.Lines)
	})
	return dropped
}

// wait returns once the view's closing has ended the log.
func (l *viewLog) wait() error {
	l.tasks.Wait()
	if err := cmp.Or(l.err, l.checkSlowWatch()); err != nil {
		return fmt.Errorf("%s: %w", l.Name, err)
	}
	return nil
}

// checkSlowWatch asks that a watcher which was not read has missed nothing.
func (l *viewLog) checkSlowWatch() error {
	late, err := l.slow.take()
	if err != nil {
		return err
	}
	var prompt []topology.Event
	for _, line := range l.Lines {
		if line.Event != nil {
			prompt = append(prompt, *line.Event)
		}
	}
	lateWords := wordsByID(withoutUpdates(late))
	for id, words := range wordsByID(prompt) {
		if !strings.HasSuffix(lateWords[id], words) {
			return fmt.Errorf("of %s, a prompt watcher heard %q, but a slow one %q", id, words, lateWords[id])
		}
	}
	return nil
}

// operation returns a line as one of MemberView.tla's.
func (l *viewLog) operation(line *viewLine) checker.Operation {
	op := checker.Operation{From: line.From, To: line.To, Key: tla.String(l.Name)}
	if e := line.Event; e != nil {
		op.F = "event"
		op.Value = tla.Record(tla.State{"number": tla.Int(line.Number), "up": tla.Bool(e.Up), "id": tla.String(e.Member.ID)})
	} else {
		op.F = "read"
		op.Result = tla.Set(lists.Map(line.Members, tla.String)...)
	}
	return op
}

var specs memo.Map[*history.Spec]

// checkViews asks whether each view's reads and events are linearizable.
func checkViews(env *checker.Env, logs []*viewLog) error {
	source := model.Source{FS: env.Files, Spec: "spec/tla/topology/MemberView.tla", NoConfig: true}
	spec, err := specs.Get(source.Spec, func() (*history.Spec, error) { return history.Load(context.Background(), source) })
	if err != nil {
		return err
	}
	var h history.History
	for _, l := range logs {
		h = append(h, checker.HistoryOf(lists.Map(l.Lines, l.operation))...)
	}
	if err := checker.Linearizable(env, spec, h); err != nil {
		return fmt.Errorf("checking that reads and events form one view: %w", err)
	}
	return nil
}
