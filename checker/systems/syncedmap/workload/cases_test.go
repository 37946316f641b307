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
	for _, c := range allCases() {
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
	for _, c := range allCases() {
		if c.simulated {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if err := c.play(testEnv(t, server), testInputs); err != nil {
				t.Error(err)
			}
		})
	}
}
