package checker_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker"
)

var errDown = errors.New("down")

func TestPersistGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := checker.Persist(t.Context(), time.Second, func() error { return errDown })
		if took := time.Since(began); !errors.Is(err, errDown) || took < 900*time.Millisecond || took > time.Second {
			t.Errorf("got %v after %v", err, took)
		}
		err = checker.Persist(checker.NoWait(), time.Hour, func() error { return errDown })
		if !errors.Is(err, errDown) || !errors.Is(err, context.Canceled) {
			t.Errorf("with an ended context: %v", err)
		}
	})
}

func TestTogetherLeavesNothingHurt(t *testing.T) {
	healed := 0
	unhealable := func() (func() error, error) {
		return func() error {
			healed++
			return errDown
		}, nil
	}
	impossible := func() (func() error, error) { return nil, errors.ErrUnsupported }
	_, err := checker.Together(unhealable, unhealable, impossible, unhealable)()
	if healed != 2 || !errors.Is(err, errDown) || !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("healed %d faults, and got %v", healed, err)
	}
}

func TestHurtReportsAFaultThatFails(t *testing.T) {
	env := &checker.Env{Inject: func(string) (func() error, error) { return nil, errDown }}
	if err := env.Hurt("kill", time.Hour); !errors.Is(err, errDown) {
		t.Error(err)
	}
}
