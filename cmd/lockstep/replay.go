package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/foreign"
	"github.com/lockstep/lockstep/internal/process"
	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

func init() { register(replayCommand) }

type replayer struct {
	*suiteFlags
	cmd       *cobra.Command
	without   []string
	spec      *specFlags
	driver    process.Options
	reportDir *string
}

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay TRACE",
		Short: "Play one trace on the real code, step by step",
		Long: `Play a stored or saved trace, a saved schedule, or a counterexample from TLC,
Apalache or Quint on the real code. The result is one of:

  conforms    the trace breaks no property, and the code followed it  (status 0)
  prevented   the code left the counterexample, as its model does     (status 0)
  reproduced  the code followed the counterexample to its end         (status 1)
  diverged    the code did something that neither model allows        (status 1)`,
		Example: `  lockstep replay traces/consulview/BestEffortStop.itf.json
  lockstep replay traces/consulview/BestEffortStop.itf.json --without BestEffortStop
  lockstep replay tlc.out --spec Counter.tla --driver 'python3 driver.py'`,
		Args: cobra.ExactArgs(1),
	}
	r := &replayer{cmd: cmd, suiteFlags: addSuiteFlags(cmd), reportDir: addReportFlag(cmd)}
	flags := cmd.Flags()
	flags.StringSliceVar(&r.without, "without", nil, "build the code without these `safeguards` (needs Go and git)")
	r.spec = addSpecFlags(cmd)
	flags.StringVar(&r.spec.Spec, "spec", "", "with --driver: the trace's spec `file`, if the trace does not name it")
	addDriverFlags(cmd, &r.driver)
	cmd.MarkFlagsMutuallyExclusive("driver", "without")
	cmd.RunE = supervised(func(_ *cobra.Command, args []string) error {
		replay, err := r.play(args[0])
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		replay.Trace = args[0]
		return r.finish(replay)
	}, func(_ *cobra.Command, c crash) error {
		if c.killed {
			return r.finish(&verdict.Replay{Result: verdict.Undecided, Cause: c.cause})
		}
		return r.finish(&verdict.Replay{Result: verdict.Diverged, Cause: c.cause})
	})
	return cmd
}

// readTraceFile also finds the stored traces, which an installed binary has embedded.
func readTraceFile(name string) ([]byte, error) {
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		if stored, err := fs.ReadFile(systemTree().FS, filepath.ToSlash(filepath.Clean(name))); err == nil {
			return stored, nil
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return data, err
}

func (r *replayer) play(name string) (*verdict.Replay, error) {
	data, err := readTraceFile(name)
	if err != nil {
		return nil, err
	}
	if r.driver.Command != "" {
		return r.playOnProgram(data)
	}
	if slices.ContainsFunc([]string{"spec", "lib", "const", "internal", "answer-timeout"}, r.cmd.Flags().Changed) {
		return nil, errors.New("--spec, --lib, --const, --internal and --answer-timeout go with --driver")
	}
	if schedule, err := checker.ReadSchedule(data); err != nil {
		return nil, err
	} else if schedule != nil {
		return r.playSchedule(schedule)
	}
	suites, err := r.open(r.cmd, nil, checker.Options{})
	if err != nil {
		return nil, err
	}
	defer closeSuites(r.cmd, suites)
	s, file, err := checker.Identify(r.cmd.Context(), suites, data, checker.Hints{Config: r.spec.Config, Off: r.without})
	if errors.Is(err, checker.ErrUnidentified) {
		return nil, fmt.Errorf("%w\nfor a configuration of your own, give --config; for a spec of your own, --spec and --driver", err)
	} else if err != nil {
		return nil, err
	}
	if len(r.without) == 0 {
		return s.Replay(r.cmd.Context(), file)
	}
	without := checker.WithMaskers(file, r.without)
	if maskers := without[len(r.without):]; len(maskers) > 0 {
		fmt.Fprintf(textOut(r.cmd), "also without %s, which would mask the fault\n", strings.Join(maskers, ", "))
	}
	build, err := s.BuildWithout(r.cmd.Context(), without)
	if err != nil {
		return nil, err
	}
	return build.Replay(r.cmd.Context(), file)
}

func (r *replayer) playSchedule(schedule *checker.Schedule) (*verdict.Replay, error) {
	options := checker.Options{Real: schedule.Scope.Real, Stress: len(schedule.Scope.Faults) > 0}
	suites, err := r.open(r.cmd, []string{schedule.System}, options)
	if err != nil {
		return nil, err
	}
	defer closeSuites(r.cmd, suites)
	if len(r.without) == 0 {
		return suites[0].ReplaySchedule(r.cmd.Context(), schedule)
	}
	build, err := suites[0].BuildWithout(r.cmd.Context(), r.without)
	if err != nil {
		return nil, err
	}
	return build.ReplaySchedule(r.cmd.Context(), schedule)
}

func (r *replayer) playOnProgram(data []byte) (*verdict.Replay, error) {
	trace, err := foreign.Read(data)
	if err != nil {
		return nil, err
	}
	m, err := r.modelOf(data)
	if err != nil {
		return nil, err
	}
	behaviour, err := trace.FitWithin(r.cmd.Context(), m, foreign.MaxSearch)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", checker.ErrStale, err)
	}
	r.driver.Deadlock = trace.MayBeDeadlock(m)
	replay, err := process.Play(r.cmd.Context(), m, behaviour, r.driver)
	if err == nil && replay.Result == verdict.Conforms && trace.Property != "" {
		return nil, fmt.Errorf("the trace is said to break %s, but breaks nothing here: it is cut short, or the configuration differs", trace.Property)
	}
	return replay, err
}

// modelOf loads the model that the flags name, or else the one that the trace does, with the constants that it had.
func (r *replayer) modelOf(data []byte) (*model.Model, error) {
	if r.spec.Spec != "" {
		return r.spec.prepare(r.cmd.Context(), r.spec.Spec)
	}
	file, err := itf.Read(data)
	if err != nil || file.Spec == "" {
		return nil, errors.New("the trace does not name its spec: give --spec")
	}
	if r.spec.Config != "" || len(r.spec.settings) > 0 {
		r.spec.Config = cmp.Or(r.spec.Config, file.Config)
		return r.spec.prepare(r.cmd.Context(), file.Spec)
	}
	r.spec.Config = file.Config
	m, err := r.spec.prepare(r.cmd.Context(), file.Spec)
	if err != nil {
		return nil, err
	}
	for name, value := range m.Constants() {
		if was, ok := file.Constants[name]; ok && !was.Equal(value) {
			r.spec.settings = append(r.spec.settings, name+"="+was.String())
		}
	}
	return r.spec.prepare(r.cmd.Context(), file.Spec)
}

func (r *replayer) finish(replay *verdict.Replay) error {
	out := textOut(r.cmd)
	if len(replay.Off) > 0 {
		fmt.Fprintf(out, "the trace's model lacks: %s\n", strings.Join(replay.Off, ", "))
	}
	if len(replay.Off)+len(replay.Without) > 0 {
		fmt.Fprintf(out, "the code lacks: %s\n\n", cmp.Or(strings.Join(replay.Without, ", "), "nothing"))
	}
	if err := replay.WriteTable(out); err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%s: %s\n", replay.Result, replay.Cause)
	for _, note := range replay.Notes {
		fmt.Fprintln(out, "note:", note)
	}
	if replay.Result == verdict.Diverged && replay.Log != "" && r.out != "" {
		name := filepath.Join(r.out, "replay.log")
		if err := cmp.Or(os.MkdirAll(r.out, 0o755), os.WriteFile(name, []byte(replay.Log), 0o644)); err != nil {
			return err
		}
		fmt.Fprintln(out, "log:", name)
	}
	result := replay.Result.Result()
	page := report.FromChecks(&verdict.Report{Result: result, Checks: []verdict.Check{{
		System: cmp.Or(replay.System, "driver"), Stage: "replay", Name: filepath.Base(replay.Trace),
		Result: result, Summary: string(replay.Result), Cause: replay.Cause, Replay: replay,
	}}})
	return cmp.Or(printJSON(r.cmd, replay), writeReport(r.cmd, page, *r.reportDir), statusOf(result))
}

func addDriverFlags(cmd *cobra.Command, o *process.Options) {
	flags := cmd.Flags()
	flags.StringVar(&o.Command, "driver", "", "the shell `command` that starts the driver")
	_ = flags.SetAnnotation("driver", secret, []string{"true"})
	flags.StringSliceVar(&o.Internal, "internal", nil, "`actions` that the code takes by itself, so the driver is not asked")
	flags.DurationVar(&o.Timeout, "answer-timeout", process.DefaultTimeout, "how long the driver may take over one answer")
}
