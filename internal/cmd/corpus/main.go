//go:build unix

// Corpus runs `lockstep check` on a folder of outside specs.
//
//	corpus conformance   compare the results with a table
//	corpus bench         time the table's benchmark rows beside TLC
//	corpus record        write such a table from TLC's results
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

type settings struct {
	lockstep, tlc, specs, table string
	lib                         []string
	only                        *regexp.Regexp
	workers, rounds             int
	timeout                     time.Duration
	verbose                     bool
	out                         io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "corpus:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	jobs := map[string]func(context.Context, settings) error{"conformance": conformance, "bench": bench, "record": record}
	if len(args) == 0 || jobs[args[0]] == nil {
		return errors.New("usage: corpus conformance|bench|record [flags]")
	}
	s := settings{out: out}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	flags.StringVar(&s.lockstep, "lockstep", "bin/lockstep", "the program under test")
	flags.StringVar(&s.tlc, "tlc", "", "a shell command that starts TLC")
	flags.StringVar(&s.specs, "specs", "", "the folder that the table's paths start from")
	flags.StringVar(&s.table, "table", "", "the table of expected results (default: expected.tsv in that folder)")
	lib := flags.String("lib", "", "folders of library modules, apart by colons or spaces")
	only := flags.String("only", "", "run only the rows that match this regular expression")
	flags.IntVar(&s.workers, "workers", 2, "workers for each checker")
	flags.IntVar(&s.rounds, "rounds", 1, "runs of each benchmark, of which the median counts")
	flags.DurationVar(&s.timeout, "timeout", 10*time.Minute, "time limit for each run")
	flags.BoolVar(&s.verbose, "v", false, "print the rows that agree too")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	switch {
	case s.specs == "":
		return errors.New("name the folder of specs: SPECS=folder")
	case s.tlc == "" && args[0] != "conformance":
		return errors.New(`name the command that starts TLC: TLC="java -cp /path/to/tla2tools.jar tlc2.TLC"`)
	case s.rounds < 1:
		return errors.New("rounds must be at least 1")
	case s.table == "":
		s.table = filepath.Join(s.specs, "expected.tsv")
	}
	if s.only, err = regexp.Compile(*only); err != nil {
		return err
	}
	// Each run starts in its spec's folder, where the spec expects its data files.
	paths := append(strings.FieldsFunc(*lib, func(r rune) bool { return r == ':' || r == ' ' }), s.lockstep)
	for i := range paths {
		if paths[i], err = filepath.Abs(paths[i]); err != nil {
			return err
		}
	}
	s.lib, s.lockstep = paths[:len(paths)-1], paths[len(paths)-1]
	return jobs[args[0]](ctx, s)
}
