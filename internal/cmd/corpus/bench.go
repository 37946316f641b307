//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
)

// ratios holds TLC's cost over ours, for each model of a group.
type ratios struct{ time, memory []float64 }

func bench(ctx context.Context, s settings) error {
	rows, err := readTable(s)
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.bench == "" })
	if len(rows) == 0 {
		return errors.New("no row has a group, such as big or small, under the heading bench")
	}
	groups := map[string]ratios{}
	wrong := 0
	fmt.Fprintf(s.out, "%-28s %-6s %9s %9s %7s %9s %9s\n", "model", "group", "seconds", "TLC", "speed", "MiB", "TLC")
	for _, r := range rows {
		name := strings.TrimSuffix(path.Base(r.config), ".cfg")
		ours, theirs, err := s.takeTurns(ctx, r)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			wrong++
			fmt.Fprintf(s.out, "%-28s %-6s not counted: %v\n", name, r.bench, err)
			continue
		}
		speed := theirs.wall.Seconds() / ours.wall.Seconds()
		g := groups[r.bench]
		groups[r.bench] = ratios{append(g.time, speed), append(g.memory, float64(theirs.peak)/float64(ours.peak))}
		fmt.Fprintf(s.out, "%-28s %-6s %9.3f %9.3f %6.1fx %9d %9d\n", name, r.bench, ours.wall.Seconds(), theirs.wall.Seconds(), speed, ours.peak>>20, theirs.peak>>20)
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		g := groups[name]
		fmt.Fprintf(s.out, "%s: %d models, %d workers: %.1fx as fast as TLC (geometric mean; worst %.1fx), in 1/%.1f of its memory\n",
			name, len(g.time), s.workers, geometricMean(g.time), slices.Min(g.time), geometricMean(g.memory))
	}
	if wrong > 0 {
		return fmt.Errorf("%d of %d models were not counted", wrong, len(rows))
	}
	return nil
}

// takeTurns returns each checker's median run, if every run was right.
func (s settings) takeTurns(ctx context.Context, r row) (ours, theirs outcome, err error) {
	r.traceLength = "" // with several workers, TLC's trace may not be a shortest one
	var runs [2][]outcome
	for range s.rounds {
		for i, checker := range []func(context.Context, row) outcome{s.runLockstep, s.runTLC} {
			got := checker(ctx, r)
			if difference := r.difference(got); difference != "" {
				return ours, theirs, fmt.Errorf("%s gave %s", [...]string{"lockstep", "TLC"}[i], difference)
			}
			runs[i] = append(runs[i], got)
		}
	}
	return median(runs[0]), median(runs[1]), nil
}

func median(runs []outcome) outcome {
	slices.SortFunc(runs, func(a, b outcome) int { return cmp.Compare(a.wall, b.wall) })
	return runs[len(runs)/2]
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
