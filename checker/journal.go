package checker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/model/tla"
)

// A Journal is the lock and the clock of a record to which concurrent clients write.
// Embed it in a [Workload]'s Record. The zero Journal is ready for use.
type Journal struct {
	// Breaches are the broken promises that a client could see by itself.
	Breaches []string `json:",omitempty"`

	mu    sync.Mutex
	began time.Time
	order int
}

// A Moment is one reading of a [Journal]'s clock.
type Moment struct {
	// Order counts the readings from 1. It tells apart those of one instant, as on fake time most are.
	Order int
	// At is the time since the first reading.
	At time.Duration
}

// Note calls change under the journal's lock, with a new moment.
func (j *Journal) Note(change func(now Moment)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.began.IsZero() {
		j.began = time.Now()
	}
	j.order++
	change(Moment{j.order, time.Since(j.began)})
}

// Now returns a new moment.
func (j *Journal) Now() (moment Moment) {
	j.Note(func(now Moment) { moment = now })
	return moment
}

// Breach notes a broken promise. Do not call it from within Note.
func (j *Journal) Breach(format string, args ...any) {
	breach := fmt.Sprintf(format, args...)
	j.Note(func(now Moment) { j.Breaches = append(j.Breaches, fmt.Sprintf("at %v: %s", now.At, breach)) })
}

// Expect is Breach, unless the promise holds.
func (j *Journal) Expect(holds bool, format string, args ...any) {
	if !holds {
		j.Breach(format, args...)
	}
}

// Err returns the breaches as an error for [Workload.Judge], or nil if there are none.
func (j *Journal) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.Breaches) == 0 {
		return nil
	}
	return errors.New(strings.Join(j.Breaches, "\n"))
}

// An Operation took effect, unless it failed, at some point between two moments of one [Journal].
type Operation struct {
	From, To Moment
	// F, Key and Value are as in a history.Event. Result is the value of its completion.
	F                  string
	Key, Value, Result tla.Value
	Failed             bool
}

// HistoryOf returns the history of operations whose spans are worked out after a run, such as
// the terms of a lock. Each gets a process of its own: its index. To record calls as they are
// made, use a history.Recorder.
func HistoryOf(operations []Operation) history.History {
	type dated struct {
		order int
		event history.Event
	}
	var all []dated
	for i, op := range operations {
		call := history.Event{Process: tla.Int(i), Type: history.Invoke, F: op.F, Key: op.Key, Value: op.Value}
		end := call
		end.Type, end.Value = history.OK, op.Result
		if op.Failed {
			end.Type, end.Value = history.Fail, op.Value
		}
		all = append(all, dated{op.From.Order, call}, dated{op.To.Order, end})
	}
	slices.SortStableFunc(all, func(a, b dated) int { return cmp.Compare(a.order, b.order) })
	events := make(history.History, len(all))
	for i := range all {
		events[i] = all[i].event
	}
	return events
}
