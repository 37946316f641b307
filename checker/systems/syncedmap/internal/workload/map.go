package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/script"
)

// A MapPlan takes one map through its calls and its troubles. A zero setting is left unset.
type MapPlan struct {
	InMemory     bool          `json:"in_memory,omitempty"`
	Tenant       string        `json:"tenant,omitempty"`
	BacklogBytes int           `json:"backlog_bytes,omitempty"`
	Reconcile    time.Duration `json:"reconcile,omitempty"`
	Timeout      time.Duration `json:"timeout,omitempty"`
	StoreTimeout time.Duration `json:"store_timeout,omitempty"`
	Steps        []script.Step `json:"steps"`
	// Closing is how long each of the last calls of OnApply takes.
	Closing time.Duration `json:"closing,omitempty"`
}

const family = "f_1"

var mapActs = script.Acts[*mapRun]{
	"write":       (*mapRun).writeSome,
	"write-too":   (*mapRun).writeSome,
	"create":      (*mapRun).create,
	"update":      (*mapRun).update,
	"race":        (*mapRun).race,
	"slow-reply":  (*mapRun).slowReply,
	"refused-row": (*mapRun).refusedRow,
	"bad-delta":   (*mapRun).badDelta,
	"aside":       (*mapRun).aside,
	"aside-too":   (*mapRun).aside,
	"bad-input":   (*mapRun).badInput,
	"flush":       (*mapRun).flushAtReply,
	"stall-hook":  (*mapRun).stallHook,
	"panic":       (*mapRun).panicInHook,
	"outage":      (*mapRun).outage,
	"cut-off":     (*mapRun).cutOff,
	"edit":        (*mapRun).editByHand,
	"bad-start":   (*mapRun).badStart,
	"late-joiner": (*mapRun).lateJoiner,
}

func drawMapPlan(t *rapid.T, scope checker.Scope) MapPlan {
	plan := MapPlan{
		InMemory:     !scope.Real && script.Choose(t, "in memory", false, false, false, true),
		BacklogBytes: script.Choose(t, "backlog", 0, 1, 700, 3000),
		Steps:        mapActs.Draw(t),
	}
	if !plan.InMemory {
		plan.Tenant = script.Choose(t, "tenant", "", "t_", "t%", "", "t", `t\`)
	}
	if !scope.Real {
		plan.Reconcile = script.Choose(t, "reconcile", -1, 0, 2*time.Minute)
		plan.Timeout = script.Choose(t, "timeout", 0, 5*time.Second, 50*time.Second)
		plan.StoreTimeout = script.Choose(t, "store timeout", 0, 3*time.Second, 40*time.Second)
		plan.Closing = script.Choose(t, "closing", 0, time.Second, 21*time.Second)
	}
	return plan
}

// A note is a value that has something to share with its reader, and something that JSON leaves out.
type note struct {
	Words   []string `json:"words"`
	private int
}

// noteTexts differ late, or not at all in their length.
var noteTexts = []string{
	"a", "b", "", "<é\u2028\x00\"\\😀\ufffd>",
	strings.Repeat("x", 300) + "a", strings.Repeat("x", 300) + "b", strings.Repeat("x", 9000) + "a", strings.Repeat("x", 9000) + "b",
}

func noteOf(text string) note { return note{Words: []string{text}} }

func (n note) text() string {
	if n.private != 0 {
		return "(a value that did not travel as JSON)"
	}
	return strings.Join(n.Words, "|")
}

// A change is an event, as the run compares them.
type change struct {
	key, text string
	deleted   bool
}

func (c change) String() string {
	return fmt.Sprintf("{%.20q %.20q deleted:%t}", c.key, c.text, c.deleted)
}

func (c change) applyTo(texts map[string]string) {
	texts[c.key] = c.text
	if c.deleted {
		delete(texts, c.key)
	}
}

type mapRun struct {
	*site
	plan   MapPlan
	line   *line
	config syncstate.Config[note]
	m      *syncstate.Map[note]
	// parent has the whole family, on another replica. In memory it is m.
	parent *syncstate.Map[note]
	prefix string // of m's keys in parent

	want  map[string]string // what m must hold
	due   []change          // for OnApply, since the last check
	exact bool              // OnApply must be told just that
	stats syncstate.Stats   // Writes, WriteErrors and HookPanics, as they must be

	valve  valve
	mu     sync.Mutex
	hook   func(change) // what OnApply does besides taking note
	told   []change
	mirror map[string]string
}

func playMap(env *checker.Env, plan MapPlan) error {
	return onSite(env, func(s *site) error {
		r := &mapRun{site: s, plan: plan, line: s.newLine(), want: map[string]string{}, mirror: map[string]string{}}
		if err := r.start(); err != nil {
			return err
		}
		leaks := script.WatchGoroutines(env, "syncedmap")
		if err := mapActs.Play(r, plan.Steps, r.settle); err != nil {
			return err
		}
		return cmp.Or(leaks(), r.close())
	})
}

// configure returns a Config for a replica of its own.
func (r *mapRun) configure(l *line, family string) (config syncstate.Config[note], err error) {
	config = syncstate.Config[note]{Logger: r.env.Log, Reconcile: -1}
	// Some steps wait for many minutes, and the heartbeat is not their subject.
	if config.Bus, err = r.openBus(l, BusSettings{Heartbeat: time.Minute}); err != nil {
		return config, err
	}
	config.Store, err = pgstore.New(r.env.Context, l, family, pgstore.Config{Timeout: r.plan.StoreTimeout})
	return config, err
}

func (r *mapRun) startMap(config syncstate.Config[note]) (*syncstate.Map[note], error) {
	m := syncstate.New(config)
	r.atEnd(m.Close)
	// The context bounds only the call.
	ctx, cancel := context.WithCancel(r.env.Context)
	defer cancel()
	return m, m.Start(ctx)
}

func (r *mapRun) start() (err error) {
	r.config.Logger = r.env.Log
	if !r.plan.InMemory {
		if err := r.startNeighbours(); err != nil {
			return err
		}
		if r.config, err = r.configure(r.line, family); err != nil {
			return err
		}
	}
	r.config.Tenant = r.plan.Tenant
	r.config.BacklogBytes = r.plan.BacklogBytes
	r.config.Reconcile = r.plan.Reconcile
	r.config.Timeout = r.plan.Timeout
	r.config.OnApply = r.onApply
	r.m, err = r.startMap(r.config)
	r.atEnd(r.valve.open)
	r.parent = cmp.Or(r.parent, r.m)
	return err
}

// startNeighbours fills the database with rows that only look like the map's: another family's, and other tenants'.
func (r *mapRun) startNeighbours() error {
	elsewhere := r.newLine()
	config, err := r.configure(elsewhere, family)
	if err != nil {
		return err
	}
	if r.parent, err = r.startMap(config); err != nil {
		return err
	}
	if r.plan.Tenant != "" {
		r.prefix = syncstate.TenantKey(r.plan.Tenant, "")
		for _, key := range []string{"tx/k", "T/k", r.plan.Tenant + "x/k", "x" + r.prefix + "k", r.plan.Tenant} {
			err = errors.Join(err, r.parent.Set(r.env.Context, key, noteOf("another tenant's")))
		}
	}
	for _, name := range []string{"fx1", family + "1"} {
		store, openErr := pgstore.New(r.env.Context, elsewhere, name, pgstore.Config{})
		if openErr != nil {
			return openErr
		}
		_, writeErr := store.Write(r.env.Context, syncstate.Change{Key: r.prefix + "k", Value: []byte(`{"words":["another family's"]}`)})
		err = errors.Join(err, writeErr)
	}
	// One row is there before the map starts.
	return errors.Join(err, r.write(r.parent, change{key: "early", text: "a"}))
}

func (r *mapRun) onApply(event syncstate.Event[note]) {
	r.valve.pass()
	c := change{event.Key, event.Value.text(), event.Deleted}
	r.mu.Lock()
	r.told = append(r.told, c)
	c.applyTo(r.mirror)
	hook := r.hook
	r.mu.Unlock()
	if hook != nil {
		hook(c)
	}
}

func (r *mapRun) setHook(hook func(change)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hook = hook
}

// keys returns some that are alike. The last is as long as a key may be.
func (r *mapRun) keys() []string {
	return []string{"k", "k1", "K", r.prefix + "k", "k%", "é \"", strings.Repeat("k", syncstate.MaxKeyBytes-len(r.prefix))}
}

// expect notes a change that has been committed.
func (r *mapRun) expect(c change) {
	if text, found := r.want[c.key]; found == c.deleted || text != c.text {
		r.due = append(r.due, c)
	}
	c.applyTo(r.want)
}

// write commits a change through the map or its parent.
func (r *mapRun) write(m *syncstate.Map[note], c change) error {
	r.expect(c)
	key := r.prefix + c.key
	if m == r.m {
		key = c.key
		r.stats.Writes++
	}
	if c.deleted {
		return m.Delete(r.env.Context, key)
	}
	value := note{Words: []string{c.text}, private: 1}
	err := m.Set(r.env.Context, key, value)
	value.Words[0] = "(changed by the caller after Set)"
	return err
}

// settle waits until the map and its hook have caught up, and asks that every call agrees.
func (r *mapRun) settle() error {
	if err := cmp.Or(r.soon(r.checkCache), r.m.Flush(r.env.Context)); err != nil {
		return err
	}
	return cmp.Or(r.checkHook(), r.soon(r.checkStats))
}

func (r *mapRun) checkCache() error {
	snapshot := r.m.Snapshot()
	if got := textsOf(snapshot); !maps.Equal(got, r.want) {
		return fmt.Errorf("the map holds %.20q, not %.20q", got, r.want)
	}
	clear(snapshot) // it is a copy
	inOrder := lists.Map(slices.Sorted(maps.Keys(r.want)), func(key string) string { return r.want[key] })
	if listed := lists.Map(r.m.List(), note.text); !slices.Equal(listed, inOrder) {
		return fmt.Errorf("the map lists %.20q, not %.20q", listed, inOrder)
	}
	for _, key := range r.keys() {
		want, wanted := r.want[key]
		if got, found := r.m.Get(key); found != wanted || got.text() != want {
			return fmt.Errorf("the map gets %.20q, %t for %.20q, not %.20q", got.text(), found, key, want)
		}
	}
	return cmp.Or(r.m.Health(), script.Expect(r.m.Revision() == r.parent.Revision(), "the map is at revision %d, and its parent at %d", r.m.Revision(), r.parent.Revision()))
}

func textsOf(notes map[string]note) map[string]string {
	texts := map[string]string{}
	for key, value := range notes {
		texts[key] = value.text()
	}
	return texts
}

// checkHook asks that the events add up to the cache. Unless they may have merged, they must be just those that are due.
func (r *mapRun) checkHook() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	told, due, exact := r.told, r.due, r.exact
	r.told, r.due, r.exact = nil, nil, true
	merged := r.m.Stats().MergedEvents - r.stats.MergedEvents
	r.stats.MergedEvents += merged
	switch {
	case !maps.Equal(r.mirror, r.want):
		return fmt.Errorf("after Flush, OnApply's events add up to %.20q, not %.20q", r.mirror, r.want)
	case merged > 0 && r.plan.BacklogBytes == 0:
		return fmt.Errorf("%d events were merged, far below the default limit", merged)
	case exact && merged == 0 && r.fits(due) && !reflect.DeepEqual(told, due):
		return fmt.Errorf("OnApply was told %v, not %v", told, due)
	case exact && (len(told)+int(merged) != len(due) || merged > 0 && r.fits(due)):
		return fmt.Errorf("of the events %v, OnApply was told %v, and %d were merged", due, told, merged)
	}
	return nil
}

// fits reports whether some events can all wait in order.
func (r *mapRun) fits(events []change) bool {
	bytes := 0
	for _, c := range events {
		bytes += 128 + len(c.key)
		if !c.deleted {
			encoded, _ := json.Marshal(noteOf(c.text)) // strings always encode
			bytes += len(encoded)
		}
	}
	return bytes <= cmp.Or(r.plan.BacklogBytes, 32<<20)
}

func (r *mapRun) checkStats() error {
	got := r.m.Stats()
	want := got
	want.Keys, want.Revision = len(r.want), r.m.Revision()
	want.Writes, want.WriteErrors, want.HookPanics = r.stats.Writes, r.stats.WriteErrors, r.stats.HookPanics
	want.Backlog, want.BacklogBytes, want.Rewinds = 0, 0, 0
	hydrated := r.plan.InMemory || got.Hydrates > 0 && !got.LastHydrate.IsZero()
	return script.Expect(got == want && hydrated, "the map's Stats are %+v, not %+v", got, want)
}
