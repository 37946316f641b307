package search

import (
	"context"
	"testing"
	"time"
)

func TestARoundIsPlannedToEndBeforeTheTimeLimit(t *testing.T) {
	var p pace
	p.learn(1_000_000, 1000*time.Second)
	if states := p.statesIn(roundTime(t.Context(), time.Hour)); states != 3_600_000 {
		t.Errorf("in an hour: got %d states", states)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
	defer cancel()
	if states := p.statesIn(roundTime(ctx, time.Hour)); states < 300_000 || states > 600_000 {
		t.Errorf("with 20 minutes left: got %d states", states)
	}
}
