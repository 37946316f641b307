//go:build unix

package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/model"
)

func conformance(ctx context.Context, s settings) error {
	rows, err := readTable(s)
	if err != nil {
		return err
	}
	differ := 0
	for _, r := range rows {
		got := s.runLockstep(ctx, r)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if difference := r.difference(got); difference != "" {
			differ++
			fmt.Fprintf(s.out, "DIFFERS %7.2fs  %s: %s\n", got.wall.Seconds(), r.config, difference)
		} else if s.verbose {
			fmt.Fprintf(s.out, "agrees  %7.2fs  %s\n", got.wall.Seconds(), r.config)
		}
	}
	fmt.Fprintf(s.out, "%d of %d rows agree\n", len(rows)-differ, len(rows))
	if differ > 0 {
		return fmt.Errorf("%d differ", differ)
	}
	return nil
}

// record prints a table of TLC's results for every X.tla that has an X.cfg.
// Only a complete search has a count of states that others must match.
func record(ctx context.Context, s settings) error {
	fmt.Fprintln(s.out, "tla\tcfg\tresult\tdistinct\ttrace_length\tnote")
	specs := os.DirFS(s.specs)
	return fs.WalkDir(specs, ".", func(config string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(config) != ".cfg" || !s.only.MatchString(config) {
			return err
		}
		r := row{spec: strings.TrimSuffix(config, ".cfg") + ".tla", config: config}
		if _, missing := fs.Stat(specs, r.spec); missing != nil {
			return nil
		}
		got := s.runTLC(ctx, r)
		note, _, _ := strings.Cut(got.Error, "\n")
		switch model.Verdict(got.Result) {
		case noVerdict:
			fmt.Fprintf(os.Stderr, "left out %s: %s\n", config, note)
			return ctx.Err()
		case model.OK:
			r.distinct = strconv.Itoa(got.Distinct)
		case model.Invariant, model.Deadlock:
			r.traceLength = strconv.Itoa(got.TraceLength)
		}
		fmt.Fprintln(s.out, strings.Join([]string{r.spec, r.config, got.Result, r.distinct, r.traceLength, note}, "\t"))
		return ctx.Err()
	})
}
