package suite_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/suite"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/counter"
	"github.com/lockstep/lockstep/internal/toy/toytest"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

type edit = toytest.Edit

func open(t *testing.T, system checker.System, edits ...edit) *suite.Suite {
	t.Helper()
	s, err := suite.Open(system, suite.Options{Tree: module.At(toytest.Copy(t, edits...)), Seed: 1, InChild: true}) // no test here uses rapid's flags itself
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// check runs one check and keeps its failure. It wants this result, with these words in its cause.
func check(t *testing.T, s *suite.Suite, name string, want verdict.Result, words ...string) verdict.Check {
	t.Helper()
	c, err := s.Run(t.Context(), "toy/"+name)
	must(t, err)
	if c.Result != want {
		t.Fatalf("got %s: %s; want %s", c.Result, c.Cause, want)
	}
	toytest.Contains(t, c.Cause, words...)
	failures := save.Failures{Out: t.TempDir(), Seed: 1, Repeat: func(c verdict.Check) string { return "again " + c.ID() }}
	failures.Keep(&c, s.Options.Backend())
	if want != verdict.Pass && c.Repeat != "again toy/"+name {
		t.Errorf("the command to repeat it is %q", c.Repeat)
	}
	return c
}

func stored(t *testing.T, s *suite.Suite, name string) manifest.StoredTrace {
	t.Helper()
	all := s.Catalog.Manifest.StoredTraces()
	return all[slices.IndexFunc(all, func(t manifest.StoredTrace) bool { return t.Name == name })]
}

func trace(t *testing.T, s *suite.Suite, name string) *itf.File {
	t.Helper()
	file, err := s.Catalog.ReadTrace(stored(t, s, name))
	must(t, err)
	return file
}

func saved(t *testing.T, c verdict.Check, name string) []byte {
	t.Helper()
	i := slices.IndexFunc(c.Saved, func(path string) bool { return filepath.Base(path) == name })
	if i < 0 {
		t.Fatalf("%s is not among %v", name, c.Saved)
	}
	data, err := os.ReadFile(c.Saved[i])
	must(t, err)
	return data
}

// plain increments with no lock and no comparison.
func plain(ctx context.Context, store counter.Store) error { return add(ctx, store, 1) }

func add(ctx context.Context, store counter.Store, n int) error {
	seen, err := store.Read(ctx)
	if err == nil {
		store.Write(ctx, seen+n, func(int) bool { return true })
	}
	return err
}

func withCode(code toy.Increment) checker.System {
	return toy.With(func() toy.Increment { return code })
}

// withLocked runs code under a lock, which an error releases only if release is set.
func withLocked(release bool, code toy.Increment) checker.System {
	return toy.With(func() toy.Increment {
		lock := make(chan struct{}, 1)
		return func(ctx context.Context, store counter.Store) error {
			select {
			case lock <- struct{}{}:
			case <-ctx.Done():
				return ctx.Err()
			}
			err := code(ctx, store)
			if err == nil || release {
				<-lock
			}
			return err
		}
	})
}

// tampered is the toy's driver, with hooks.
type tampered struct {
	*toy.Driver
	do      func(tla.Action) error // in place of the step, if it returns an error
	observe func(tla.State)
	held    func([]tla.Action) []tla.Action
}

var _ checker.Holder = tampered{}

func (d tampered) Do(action tla.Action) error {
	if d.do != nil {
		if err := d.do(action); err != nil {
			return err
		}
	}
	return d.Driver.Do(action)
}

func (d tampered) Observe() (tla.State, error) {
	state, err := d.Driver.Observe()
	if d.observe != nil {
		d.observe(state)
	}
	return state, err
}

func (d tampered) Held() []tla.Action {
	if d.held != nil {
		return d.held(d.Driver.Held())
	}
	return d.Driver.Held()
}

func tamper(system checker.System, hooks tampered) checker.System {
	drive := system.Drive
	system.Drive = func(env *checker.Env) (checker.Driver, error) {
		inner, err := drive(env)
		d := hooks
		d.Driver = inner.(*toy.Driver)
		return d, err
	}
	return system
}

func at(name string, f func() error) func(tla.Action) error {
	return func(action tla.Action) error {
		if action.Name != name {
			return nil
		}
		return f()
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
