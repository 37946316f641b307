package workload

import (
	"log/slog"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/systems/syncedmap/backend"
)

func testEnv(t *testing.T, server checker.Server) *checker.Env {
	return &checker.Env{Context: t.Context(), Log: slog.New(slog.DiscardHandler), Server: server}
}

var testInputs = rapid.Custom(func(t *rapid.T) Inputs { return drawInputs(t, checker.Scope{}) }).Example(1)

func TestCasesOnStandin(t *testing.T) {
	for _, c := range casesFor(false) {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if err := c.play(testEnv(t, nil), testInputs); err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestCasesOnPostgreSQL(t *testing.T) {
	server := backend.StartFor(t, false)
	for _, c := range casesFor(true) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if err := c.play(testEnv(t, server), testInputs); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAFailedCheckFailsItsCase(t *testing.T) {
	for name, check := range map[string]func(*world){
		"ok":            func(w *world) { w.ok(errInjected) },
		"no error":      func(w *world) { w.fails(nil, nil) },
		"another error": func(w *world) { w.fails(errInjected, checker.ErrDeclined) },
		"other words":   func(w *world) { w.fails(errInjected, nil, "unsaid") },
		"equal":         func(w *world) { w.equal("one", 1, 2) },
		"until":         func(w *world) { w.until("never", func() bool { return false }) },
		"warns":         func(w *world) { w.warns("unsaid") },
		"takes":         func(w *world) { w.takes(1, func() {}) },
	} {
		synctest.Test(t, func(t *testing.T) {
			if (scripted{run: check}).play(testEnv(t, nil), testInputs) == nil {
				t.Errorf("%s did not fail", name)
			}
		})
	}
}
