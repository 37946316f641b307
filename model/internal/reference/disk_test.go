package reference

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/search"
)

// diskSetting divides even a small search among tasks, rounds and workers, each of which has a store of its own.
func diskSetting() setting {
	s := defaultSetting()
	s.name = "on disk"
	s.workers = 2
	s.tuning.FlatItems = 1 // so that sheets have trees, and refer to earlier ones
	s.shares = &search.Shares{Partitions: 3, RoundTasks: 3, TaskStates: 9, JoinedFiles: 2}
	return s
}

// smallBatchSettings are one in memory and one on disk, whose rounds end within the other's batches.
func smallBatchSettings() []setting {
	inMemory, onDisk := defaultSetting(), diskSetting()
	onDisk.shares.TaskStates, onDisk.shares.RoundTasks = 1, 2
	inMemory.thresholds.BatchStates, onDisk.thresholds.BatchStates = 3, 3
	return []setting{inMemory, onDisk}
}

func (s setting) checkOnDisk(ctx context.Context, analysis *eval.Analysis, options search.Options) search.Outcome {
	folder := must(os.MkdirTemp("", "states"))
	defer os.RemoveAll(folder)
	options.Disk = search.Disk{Folder: folder, Every: time.Hour, Shares: *s.shares}
	return search.OnDisk(ctx, analysis, options)
}

// isRefusedOnDisk reports whether a search ended at one of the two things that the manual says it cannot do there.
func isRefusedOnDisk(got search.Outcome) bool {
	said := fmt.Sprint(got.Err)
	return got.Verdict == search.Error && strings.Contains(said, "use registers") ||
		got.Verdict == search.Incomplete && strings.Contains(said, "cannot be kept on disk")
}

// differenceOnDisk says what a search on disk found that one in memory did not, or returns "".
func differenceOnDisk(got, want search.Outcome) string {
	slices.Sort(got.Notes)
	slices.Sort(want.Notes)
	parts := []struct {
		name      string
		got, want any
	}{
		{"verdict", got.Verdict, want.Verdict},
		{"violation", got.Violated, want.Violated},
		{"error", fmt.Sprint(got.Err), fmt.Sprint(want.Err)},
		{"culprit", got.Culprit, want.Culprit},
		{"rank", got.Rank, want.Rank},
		{"trace", got.Trace, want.Trace},
		{"display", got.Display, want.Display},
		{"depth", got.Stats.Diameter, want.Stats.Diameter},
		{"counts", got.Stats, want.Stats},
		{"coverage", got.Coverage, want.Coverage},
		{"notes", got.Notes, want.Notes},
	}
	for _, part := range parts {
		if !reflect.DeepEqual(part.got, part.want) {
			return fmt.Sprintf("the %s on disk is %+v, and in memory %+v", part.name, part.got, part.want)
		}
	}
	return ""
}
