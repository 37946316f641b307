package cli

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/model"
)

func TestProgressShowsCostAndTrend(t *testing.T) {
	before := snapshot{Progress: model.Progress{Queued: 50, Generated: 1000}, elapsed: 60 * time.Second}
	for want, progress := range map[string]model.Progress{
		"depth 7: 2,000 distinct, 60 queued (growing)":   {Depth: 7, Distinct: 2000, Queued: 60},
		"depth 7: 2,000 distinct, 50 queued (steady)":    {Depth: 7, Distinct: 2000, Queued: 50},
		"depth 7: 2,000 distinct, 40 queued (shrinking)": {Depth: 7, Distinct: 2000, Queued: 40},
		"30 walks": {Depth: 100, Walks: 30},
	} {
		progress.Generated = 6000
		got := snapshot{Progress: progress, elapsed: 65 * time.Second, memory: 300 << 20}.since(before)
		if got != "1m5s, 300 MiB, "+want+", 6,000 generated (1,000/s)" {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
