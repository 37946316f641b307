package campaign

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/sandbox"
)

const (
	// minSamples is the fewest from which growth can be told from noise.
	minSamples = 8
	// Pools and logs come and go by about this much.
	goroutineSlack = 4
	heapSlack      = 4 << 20

	lingerTime = 3 * time.Second // for goroutines to end once the servers have closed
)

// sample measures the process between two rounds.
func (r *runner) sample() verdict.Sample {
	runtime.GC()
	runtime.GC() // a sync.Pool outlives one collection
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	sample := verdict.Sample{
		Seconds:    time.Since(r.start).Seconds(),
		Runs:       r.figures.Runs,
		Goroutines: runtime.NumGoroutine(),
		Heap:       int(live[0].Value.Uint64()),
	}
	for _, count := range r.figures.Faults {
		sample.Faults += count
	}
	r.figures.Samples = append(r.figures.Samples, sample)
	return sample
}

// trend leaves out the first quarter, in which caches fill. It returns the most in the
// second quarter and the least in the last, so that only lasting growth sets them apart.
func (r *runner) trend(of func(verdict.Sample) int) (early, late int) {
	values := lists.Map(r.figures.Samples, of)
	quarter := len(values) / 4
	return slices.Max(values[quarter : 2*quarter]), slices.Min(values[len(values)-quarter:])
}

// checkHealth adds the checks of the process itself. present names the goroutines that were there before the campaign.
func (r *runner) checkHealth(present sandbox.Census) {
	goroutines := verdict.Check{Stage: verdict.StageHealth, Name: "goroutines"}
	err := r.checkGoroutines(&goroutines, present)
	r.add(goroutines, err)
	if len(r.figures.Samples) < minSamples {
		r.figures.Notes = append(r.figures.Notes, "the campaign was too short to judge the growth of memory")
		return
	}
	heap := verdict.Check{Stage: verdict.StageHealth, Name: "heap"}
	err = r.checkHeap(&heap)
	r.add(heap, err)
}

func (r *runner) checkGoroutines(c *verdict.Check, present sandbox.Census) error {
	deadline := time.Now().Add(lingerTime)
	left := present.Newcomers()
	for left != "" && time.Now().Before(deadline) {
		time.Sleep(lingerTime / 100)
		left = present.Newcomers()
	}
	if left != "" {
		c.Summary = "some outlived the campaign"
		return errors.New(left)
	}
	c.Summary = "none left at the end"
	if len(r.figures.Samples) < minSamples {
		return nil
	}
	early, late := r.trend(func(s verdict.Sample) int { return s.Goroutines })
	c.Summary = fmt.Sprintf("%d early, %d late, %s", early, late, c.Summary)
	if late > early+goroutineSlack {
		return fmt.Errorf("the goroutines between runs grew from %d to %d", early, late)
	}
	return nil
}

func (r *runner) checkHeap(c *verdict.Check) error {
	size := func(bytes int) string { return humanize.IBytes(uint64(bytes)) }
	early, late := r.trend(func(s verdict.Sample) int { return s.Heap })
	c.Summary = fmt.Sprintf("%s early, %s late", size(early), size(late))
	if late > early+early/10+heapSlack {
		return fmt.Errorf("the live heap between runs grew from %s to %s", size(early), size(late))
	}
	return nil
}
