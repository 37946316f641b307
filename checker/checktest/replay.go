package checktest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
)

// replayFile is the check that one file is prevented, or conforms.
func (s *session) replayFile(t *testing.T, name string) {
	t.Helper()
	r, err := s.replay(t.Context(), name)
	s.concludeFile(t, name, r, err)
}

// replayed has the tests in which some system has played the file of -lockstep.replay.
var replayed sync.Map // *testing.T

// replayAsked plays the file of -lockstep.replay. One that is for another system is left to the test's other calls, and fails the test if none takes it.
func (s *session) replayAsked(t *testing.T) {
	t.Helper()
	r, err := s.replay(t.Context(), *replayFile)
	if !errors.Is(err, catalog.ErrOtherSystem) {
		replayed.Store(t, true)
		s.concludeFile(t, *replayFile, r, err)
		return
	}
	t.Cleanup(func() {
		if _, played := replayed.Load(t); !played {
			t.Errorf("%s: %v", *replayFile, err)
		}
	})
}

func (s *session) concludeFile(t *testing.T, name string, r *verdict.Replay, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	concludeReplay(t, s.suite.System.Name, name, r, s.failed.show)
}

func concludeReplay(t *testing.T, system, name string, r *verdict.Replay, show func(*testing.T, verdict.Check)) {
	t.Helper()
	r.Trace = name
	c := r.Check(system, filepath.Base(name))
	c.Cause = fmt.Sprintf("%s: %s", r.Result, r.Cause)
	if c.Result == verdict.Pass && *replayFile != "" {
		fmt.Fprintln(t.Output(), r.Table()) // a failure has its steps anyway
	}
	conclude(t, c, show)
}

func (s *session) replay(ctx context.Context, name string) (*verdict.Replay, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	recorded, err := catalog.Read(ctx, []*catalog.Catalog{s.suite.Catalog}, data, catalog.Hints{})
	if err != nil {
		return nil, err
	}
	if recorded.Schedule != nil {
		return s.suite.ReplaySchedule(ctx, *recorded.Schedule)
	}
	return s.suite.Replay(ctx, recorded.Trace)
}
