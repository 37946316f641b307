package model_test

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestPrepareStopsAtAnEndlessConstant(t *testing.T) {
	m := load(t, "CONSTANT N\nEndless == \\A a, b, c \\in 1..10000 : a + b + c > 0", "CONSTANT N <- Endless")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := m.Prepare(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
