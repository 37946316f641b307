package checker_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/counter"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// edit replaces text in one of the toy's files.
type edit struct{ file, old, new string }

// toyTree copies the toy's files, and edits them.
func toyTree(t *testing.T, edits ...edit) checker.Tree {
	t.Helper()
	root := t.TempDir()
	must(t, os.CopyFS(filepath.Join(root, "internal/toy"), os.DirFS("../internal/toy")))
	for _, e := range edits {
		name := filepath.Join(root, toy.Dir, e.file)
		text, err := os.ReadFile(name)
		must(t, err)
		if !strings.Contains(string(text), e.old) {
			t.Fatalf("%s has no %q", e.file, e.old)
		}
		must(t, os.WriteFile(name, []byte(strings.Replace(string(text), e.old, e.new, 1)), 0o644))
	}
	return checker.TreeAt(root)
}

func open(t *testing.T, system checker.System, edits ...edit) *checker.Suite {
	t.Helper()
	s, err := checker.Open(system, checker.Options{
		Tree: toyTree(t, edits...), Seed: 1, Out: t.TempDir(), Program: patch.Program{Package: "./internal/toy/serve"},
		Repeat: func(c verdict.Check) string { return "again " + c.ID() },
	})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// check runs one check, and wants this result, with these words in its cause.
func check(t *testing.T, s *checker.Suite, name string, want verdict.Result, words ...string) verdict.Check {
	t.Helper()
	report, err := checker.Verify(t.Context(), []*checker.Suite{s}, checker.VerifyOptions{Only: []string{name}})
	must(t, err)
	c := report.Checks[0]
	if len(report.Checks) != 1 || c.Result != want || report.Result != want {
		t.Fatalf("got %d checks, the first %s: %s; want one, %s", len(report.Checks), c.Result, c.Cause, want)
	}
	contains(t, c.Cause, words...)
	if want != verdict.Pass && c.Repeat != "again toy/"+name {
		t.Errorf("the command to repeat it is %q", c.Repeat)
	}
	return c
}

func stored(t *testing.T, s *checker.Suite, name string) checker.StoredTrace {
	t.Helper()
	all := s.Manifest.StoredTraces()
	return all[slices.IndexFunc(all, func(t checker.StoredTrace) bool { return t.Name == name })]
}

func trace(t *testing.T, s *checker.Suite, name string) *itf.File {
	t.Helper()
	file, err := s.ReadTrace(stored(t, s, name))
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

func text(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	must(t, write(&out))
	return out.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(got, word) {
			t.Errorf("no %q in:\n%s", word, got)
		}
	}
}
