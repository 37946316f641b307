package memory

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func gcPercent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestOnlyTheFirstCollectionIsLate(t *testing.T) {
	usual := gcPercent()
	runtime.GC()
	CollectLate()
	if gcPercent() <= usual {
		t.Fatalf("GOGC is still %d", gcPercent())
	}
	for start := time.Now(); gcPercent() != usual; runtime.GC() {
		if time.Since(start) > time.Minute {
			t.Fatalf("GOGC stayed at %d", gcPercent())
		}
	}
}
