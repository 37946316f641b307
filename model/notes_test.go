package model_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/model"
)

func TestNotesSayWhatAPassDoesNotCover(t *testing.T) {
	const ring = `VARIABLES x, y
Turn == x' = (x + 1) % 3000 /\ y' = y
Back == x = 5 /\ x' = 0 /\ y' = y
Climb == x < 9 /\ Turn
Base(A) == x = 0 /\ y = 0 /\ [][A]_<<x, y>>
Small == x < 9
V == x
P == []<>(y = 0)
S == `
	const unfair = "no behaviour satisfies"
	for _, c := range []struct{ spec, config, note string }{
		{`Base(Climb) /\ WF_x(Climb)`, "", ""},
		{`Base(Turn) /\ WF_x(Turn)`, "", ""},
		{`Base(Turn \/ Back) /\ SF_x(Turn \/ Back)`, "", ""},
		{`Base(Turn) /\ WF_y(y' = 1 /\ x' = x)`, "", unfair},
		{`Base(Climb) /\ WF_x(Turn)`, "", unfair},
		{`Base(Climb) /\ [](x = 1)`, "", unfair},
		{`Base(Turn) /\ WF_x(Turn)`, "CONSTRAINT Small", unfair},
		{`Base(Climb)`, "VIEW V", "VIEW"},
		{`x = 0 /\ y = 0 /\ [][Climb]_x`, "", "leaves out y,"},
	} {
		r := load(t, ring+c.spec, "SPECIFICATION S PROPERTY P CHECK_DEADLOCK FALSE "+c.config).Check(t.Context(), model.Options{})
		if notes := strings.Join(r.Notes, "\n"); r.Verdict != model.OK || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s %s: got %s %v with notes %q, want %q", c.spec, c.config, r.Verdict, r.Err, notes, c.note)
		}
	}
}

func TestPrepareStopsAtAnEndlessConstant(t *testing.T) {
	m := load(t, "CONSTANT N\nEndless == \\A a, b, c \\in 1..10000 : a + b + c > 0", "CONSTANT N <- Endless")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := m.Prepare(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
