package syncstate_test

import (
	"context"
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// A changingStore has other values at each scan.
type changingStore struct {
	syncstate.Store
	keys  int
	scans int64
}

func (*changingStore) Family() string { return "f" }

func (s *changingStore) Scan(_ context.Context, _ string, visit func(string, json.RawMessage)) (int64, error) {
	s.scans++
	value := strconv.AppendInt(nil, s.scans, 10)
	for i := range s.keys {
		visit(strconv.Itoa(i), value)
	}
	return s.scans, nil
}

func TestGetAnswersWhileAHydratesEventsAreWorkedOut(t *testing.T) {
	const keys = 50_000
	blocked := make(chan struct{})
	defer close(blocked)
	m := started(t, syncstate.Config[int]{
		Store: &changingStore{keys: keys}, BacklogBytes: 1, OnApply: func(syncstate.Event[int]) { <-blocked },
	})
	// On a loaded machine a whole hydrate can pass between two looks.
	for hydrates := uint64(2); hydrates < 100; hydrates++ {
		start := m.Stats().MergedEvents
		partway := func() bool {
			merged := m.Stats().MergedEvents - start
			return 0 < merged && merged < keys/2
		}
		m.Refresh()
		for m.Stats().MergedEvents-start < keys/2 {
			before := partway()
			m.Get("0")
			if before && partway() {
				return
			}
		}
	}
	t.Error("no Get began and ended during the comparison")
}

// BenchmarkGetDuringHydrate reports the slowest Get while a million keys all change.
func BenchmarkGetDuringHydrate(b *testing.B) {
	const keys = 1_000_000
	told := make(chan struct{}, 1)
	count := 0
	m := started(b, syncstate.Config[int]{Store: &changingStore{keys: keys}, OnApply: func(syncstate.Event[int]) {
		count++
		if count%keys == 0 {
			told <- struct{}{}
		}
	}})
	<-told
	var slowest time.Duration
	for b.Loop() {
		m.Refresh()
		for len(told) == 0 {
			start := time.Now()
			m.Get("0")
			slowest = max(slowest, time.Since(start))
			time.Sleep(100 * time.Microsecond)
		}
		<-told
	}
	b.ReportMetric(slowest.Seconds()*1000, "slowest-Get-ms")
}
