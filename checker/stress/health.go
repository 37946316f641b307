package stress

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/goleak"

	"github.com/lockstep/lockstep/checker/verdict"
)

const (
	// minSamples is the fewest from which growth can be told from noise.
	minSamples = 8
	// Pools and logs come and go by about this much.
	goroutineSlack = 4
	heapSlack      = 4 << 20

	lingerTime = 3 * time.Second // for goroutines to end once the servers have closed
	maxStacks  = 4000
)

// Sample is the process between two rounds, when no run is going on.
type Sample struct {
	Seconds    float64 `json:"seconds"`
	Runs       int     `json:"runs"`
	Faults     int     `json:"faults"`
	Goroutines int     `json:"goroutines"`
	Heap       int     `json:"heap"` // live bytes
}

func (s Sample) String() string {
	return fmt.Sprintf("%7s  %9s runs  %5d faults  %4d goroutines  %8s heap",
		time.Duration(s.Seconds*float64(time.Second)).Round(time.Second), humanize.Comma(int64(s.Runs)), s.Faults, s.Goroutines, size(s.Heap))
}

func size(bytes int) string { return humanize.IBytes(uint64(bytes)) }

func measure() Sample {
	runtime.GC()
	runtime.GC() // a sync.Pool outlives one collection
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return Sample{Goroutines: runtime.NumGoroutine(), Heap: int(live[0].Value.Uint64())}
}

// trend leaves out the first quarter, in which caches fill. It returns the most in the
// second quarter and the least in the last, so that only lasting growth sets them apart.
func trend(samples []Sample, of func(Sample) int) (early, late int) {
	values := make([]int, len(samples))
	for i, sample := range samples {
		values[i] = of(sample)
	}
	quarter := len(values) / 4
	return slices.Max(values[quarter : 2*quarter]), slices.Min(values[len(values)-quarter:])
}

func (r *runner) judgeHealth(present goleak.Option) {
	goroutines := verdict.Check{Stage: StageHealth, Name: "goroutines", Result: verdict.Pass, Summary: "none left at the end"}
	leak := goleak.Find(present)
	for start := time.Now(); leak != nil && time.Since(start) < lingerTime; {
		leak = goleak.Find(present)
	}
	if leak != nil {
		stacks := leak.Error()
		goroutines.Result, goroutines.Summary, goroutines.Cause = verdict.Fail, "some outlived the campaign", stacks[:min(len(stacks), maxStacks)]
	}
	if len(r.Samples) < minSamples {
		r.Notes = append(r.Notes, "the campaign was too short to judge the growth of memory")
		r.add(goroutines)
		return
	}

	if early, late := trend(r.Samples, func(s Sample) int { return s.Goroutines }); leak == nil {
		if goroutines.Summary = fmt.Sprintf("%d early, %d late, none left at the end", early, late); late > early+goroutineSlack {
			goroutines.Result, goroutines.Cause = verdict.Fail, fmt.Sprintf("the goroutines between runs grew from %d to %d", early, late)
		}
	}
	r.add(goroutines)

	early, late := trend(r.Samples, func(s Sample) int { return s.Heap })
	heap := verdict.Check{Stage: StageHealth, Name: "heap", Result: verdict.Pass, Summary: fmt.Sprintf("%s early, %s late", size(early), size(late))}
	if late > early+early/10+heapSlack {
		heap.Result, heap.Cause = verdict.Fail, fmt.Sprintf("the live heap between runs grew from %s to %s", size(early), size(late))
	}
	r.add(heap)
}
