package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/foreign"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/process"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/workload"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

// replayRun is one run of `lockstep replay`.
type replayRun struct {
	cmd     *cobra.Command
	flags   *targetFlags
	without []string
	spec    *cli.SpecFlags
	driver  process.Options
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
  diverged    the code did something that neither model allows        (status 1)
  incomplete  there is no verdict, and the output says why            (status 3)`,
		Example: `  lockstep replay traces/consulview/BestEffortStop.itf.json
  lockstep replay traces/consulview/BestEffortStop.itf.json --without BestEffortStop
  lockstep replay out/counter/conformance/Counter/trace.itf.json --test ./counter:TestCounter
  lockstep replay tlc.out --spec Counter.tla --driver 'python3 driver.py'`,
		Args: cobra.ExactArgs(1),
	}
	r := &replayRun{cmd: cmd, flags: addTargetFlags(cmd), spec: cli.AddSpecFlags(cmd)}
	r.flags.addExploreFlag(false)
	flags := cmd.Flags()
	flags.StringSliceVar(&r.without, "without", nil, "build the code without these `safeguards` (needs Go and git)")
	flags.StringVar(&r.spec.Spec, "spec", "", "with --driver: the trace's spec `file`, if the trace does not name it")
	addDriverFlags(cmd, &r.driver)
	cmd.MarkFlagsMutuallyExclusive("driver", "without")
	cmd.MarkFlagsMutuallyExclusive("driver", "test")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		replay, err := r.play(cmd.Context(), args[0])
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		replay.Trace = args[0]
		return r.finish(replay)
	}
	return cmd
}

// readTraceFile also finds a stored trace by its path from its module's root, as list prints it. An installed binary has its own embedded.
func readTraceFile(name string, tree module.Tree) ([]byte, error) {
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		if stored, err := fs.ReadFile(tree.FS, filepath.ToSlash(filepath.Clean(name))); err == nil {
			return stored, nil
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the caller names the file
	}
	return data, err
}

func (r *replayRun) play(ctx context.Context, name string) (*verdict.Replay, error) {
	target, err := r.flags.target(nil)
	if err != nil {
		return nil, err
	}
	tree := systemTree()
	if target.Test != "" {
		tree = module.At(target.Dir)
	}
	data, err := readTraceFile(name, tree)
	if err != nil {
		return nil, err
	}
	if r.driver.Command != "" {
		return r.playOnDriver(ctx, data)
	}
	if slices.ContainsFunc([]string{"spec", "lib", "const", "internal", "answer-timeout"}, r.cmd.Flags().Changed) {
		return nil, errors.New("--spec, --lib, --const, --internal and --answer-timeout go with --driver")
	}
	if schedule, _ := workload.ReadSchedule(data); schedule != nil && schedule.Goroutines != nil { // a bad one is refused below
		target.Explore = true
	}
	code, err := openCode(r.cmd, target)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	recorded, err := catalog.Read(ctx, code.catalogs, data, catalog.Hints{Config: r.spec.Config, Off: r.without})
	if errors.Is(err, catalog.ErrUnidentified) {
		return nil, fmt.Errorf("%w\nfor a configuration of your own, give --config; for a spec of your own, --test, or --spec and --driver", err)
	}
	if errors.Is(err, catalog.ErrOtherSystem) && target.Test == "" {
		return nil, withTestHint(err)
	}
	if err != nil {
		return nil, err
	}
	if _, err := r.flags.target([]string{recorded.Catalog.System()}); err != nil {
		return nil, err // an address is for another system's server
	}
	without := recorded.WithMaskers(r.without)
	if maskers := without[len(r.without):]; len(maskers) > 0 {
		fmt.Fprintf(cli.TextOut(r.cmd), "also without %s, which would mask the fault\n", lists.Join(maskers))
	}
	if len(without) == 0 {
		return code.program.Replay(ctx, recorded)
	}
	patched, err := code.BuildWithout(ctx, program.Source{}, recorded.Catalog, without)
	if err != nil {
		return nil, err
	}
	return patched.Replay(ctx, recorded)
}

func (r *replayRun) playOnDriver(ctx context.Context, data []byte) (*verdict.Replay, error) {
	trace, err := foreign.Read(data)
	if err != nil {
		return nil, err
	}
	m, err := r.modelOf(ctx, data)
	if err != nil {
		return nil, err
	}
	return process.Play(ctx, m, trace, r.driver)
}

// modelOf loads the model that the flags name, or else the one that the trace does, with the constants that it had.
func (r *replayRun) modelOf(ctx context.Context, data []byte) (*model.Model, error) {
	if r.spec.Spec != "" {
		return r.spec.Prepare(ctx, r.spec.Spec)
	}
	file, err := itf.Read(data)
	if err != nil || file.Spec == "" {
		return nil, errors.New("the trace does not name its spec: give --spec")
	}
	configured := r.spec.Config != "" || len(r.spec.Settings) > 0
	r.spec.Config = cmp.Or(r.spec.Config, file.Config)
	m, err := r.spec.Prepare(ctx, file.Spec)
	if err != nil || configured {
		return m, err
	}
	for name, value := range m.Constants() {
		if was, ok := file.Constants[name]; ok && !was.Equal(value) {
			r.spec.Settings = append(r.spec.Settings, name+"="+was.String())
		}
	}
	return r.spec.Prepare(ctx, file.Spec)
}

func (r *replayRun) finish(replay *verdict.Replay) error {
	out := cli.TextOut(r.cmd)
	if len(replay.Off) > 0 {
		fmt.Fprintf(out, "the trace's model lacks: %s\n", lists.Join(replay.Off))
	}
	if len(replay.Off)+len(replay.Without) > 0 {
		fmt.Fprintf(out, "the code lacks: %s\n\n", cmp.Or(lists.Join(replay.Without), "nothing"))
	}
	fmt.Fprintf(out, "%s\n%s: %s\n%s", replay.Table(), replay.Result, clip.Printable(replay.Cause), replay.Reasons())
	for _, note := range replay.Notes {
		fmt.Fprintln(out, "note:", note)
	}
	if folder := r.flags.settings.Out; replay.Result == verdict.Diverged && replay.Log != "" && folder != "" {
		name := filepath.Join(folder, "replay.log")
		if err := save.File(name, []byte(replay.Log)); err != nil {
			return err
		}
		fmt.Fprintln(out, "log:", name)
	}
	c := replay.Check(cmp.Or(replay.System, "driver"), filepath.Base(replay.Trace))
	return finish(r.cmd, replay, report.OfChecks(c), *r.flags.reportDir, c.Result)
}

func addDriverFlags(cmd *cobra.Command, o *process.Options) {
	flags := cmd.Flags()
	flags.StringVar(&o.Command, "driver", "", "the shell `command` that starts the driver")
	flags.StringSliceVar(&o.Internal, "internal", nil, "`actions` that the code takes by itself, so the driver is not asked")
	flags.DurationVar(&o.Timeout, "answer-timeout", process.DefaultTimeout, "how long the driver may take over one answer")
}
