package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/audit"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/patch"
)

func init() { register(auditCommand) }

// targetFlags are the flags of every command that builds the systems from source.
type targetFlags struct {
	*suiteFlags
	test      string
	reportDir *string
}

func addTargetFlags(cmd *cobra.Command) *targetFlags {
	f := &targetFlags{suiteFlags: addSuiteFlags(cmd), reportDir: addReportFlag(cmd)}
	cmd.Flags().StringVar(&f.test, "test", "", "take the system from your own test, which calls checktest.Verify: `PACKAGE:TEST`")
	return f
}

func (f *targetFlags) target(cmd *cobra.Command, names []string) (audit.Target, error) {
	t := audit.Target{
		Dir: systemTree().Dir, Program: program, Systems: names, Seed: checker.DefaultSeed, Progress: cmd.ErrOrStderr(),
		Real: f.backend == "real", Timeout: f.timeout, Out: f.out, Addresses: map[string]string{},
	}
	for flag, address := range f.servers {
		t.Addresses[flag] = *address
	}
	if err := f.check(cmd); err != nil || f.test == "" {
		return t, err
	}
	dir, test, _ := strings.Cut(f.test, ":")
	if !strings.HasPrefix(test, "Test") {
		return t, fmt.Errorf("--test is %q, not a package's folder and a test, such as ./counter:TestCounter", f.test)
	}
	tree, err := checker.FindTree()
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		dir, err = filepath.Rel(tree.Dir, dir)
	}
	if err == nil && !filepath.IsLocal(dir) {
		err = fmt.Errorf("--test names a package outside the module at %s", tree.Dir)
	}
	t.Dir, t.Program = tree.Dir, patch.Program{Package: "./" + filepath.ToSlash(dir), Test: test}
	return t, err
}

type auditor struct {
	*targetFlags
	cmd    *cobra.Command
	change audit.ChangeOptions
	design audit.DesignOptions
	start  time.Time
}

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [SYSTEM...]",
		Short: "Show what each safeguard secures, or what a change fixes and breaks",
		Long: `With no flags, replay each safeguard's counterexample on the code without it and
with it. With --published or --without, find which properties a design leaves broken.
With --patch or --rev, check the affected systems before and after a change, in a
temporary copy. Each needs Go and git.`,
		Example: `  lockstep audit
  lockstep audit consulview --published
  lockstep audit --patch fix.patch --trace out/topology/histories/churn/schedule.json
  lockstep audit --test ./counter:TestCounter --rev my-branch`,
		ValidArgsFunction: completeSystems,
	}
	a := &auditor{cmd: cmd, targetFlags: addTargetFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&a.change.Patch, "patch", "", "judge this `file` of git diff output, as a change to the working tree")
	flags.StringVar(&a.change.Rev, "rev", "", "judge this git `revision`, from its merge base")
	flags.StringVar(&a.change.Base, "base", "", "with --rev: the `revision` that it is to be merged into (default: HEAD, or the main branch if HEAD has it)")
	flags.StringVar(&a.change.Trace, "trace", "", "a counterexample or a saved schedule, in this `file`, that the change should fix")
	flags.StringVar(&a.change.Config, "config", "", "with --trace: the configuration that it came from, if it does not name it")
	published := flags.Bool("published", false, "audit the original design, or the published fix")
	flags.StringSliceVar(&a.design.Without, "without", nil, "audit the design that lacks these `safeguards`")
	flags.IntVar(&a.design.MaxStates, "max-states", audit.DefaultMaxStates, "give up a search of a design after about this many states")
	deep := flags.Bool("deep", false, "add the large models, and more random runs")
	seed := flags.Uint64("seed", checker.DefaultSeed, "seed of the random walks and histories")
	cmd.MarkFlagsMutuallyExclusive("patch", "rev", "published", "without")

	cmd.RunE = func(_ *cobra.Command, names []string) error {
		target, err := a.target(cmd, names)
		target.Deep, target.Seed, a.start = *deep, *seed, time.Now()
		switch {
		case err != nil:
			return err
		case a.change.Base != "" && a.change.Rev == "":
			return errors.New("--base goes with --rev")
		case a.change.Config != "" && a.change.Trace == "":
			return errors.New("--config goes with --trace")
		case flags.Changed("patch") || flags.Changed("rev"):
			return a.judgeChange(target)
		case a.change.Trace != "":
			return errors.New("--trace goes with --patch or --rev")
		case flags.Changed("without") && (len(a.design.Without) == 0 || len(names) != 1 && a.test == ""):
			return errors.New("--without needs one system, and some of its safeguards")
		case *published || flags.Changed("without"):
			return a.auditDesign(target)
		}
		return a.auditSafeguards(target)
	}
	return cmd
}

func (a *auditor) auditSafeguards(target audit.Target) error {
	out := textOut(a.cmd)
	table, err := audit.Safeguards(a.cmd.Context(), target, audit.RowWriter(out))
	if err != nil {
		return err
	}
	table.WriteSummary(out, time.Since(a.start))
	err = writeReport(a.cmd, table.Report(), *a.reportDir)
	table.DropPassingReplays()
	return cmp.Or(printJSON(a.cmd, table), err, statusOf(table.Result))
}

func (a *auditor) auditDesign(target audit.Target) error {
	findings, err := audit.Design(a.cmd.Context(), target, a.design)
	if err != nil {
		return err
	}
	findings.Write(textOut(a.cmd), func(f audit.Finding) string {
		if a.test != "" || f.Trace == "" {
			return f.Trace
		}
		return strings.TrimSuffix(fmt.Sprintf("%s replay %s --without %s", ownName(), shellquote.Join(f.Trace), strings.Join(f.Lacks, ",")), " --without ")
	})
	return cmp.Or(printJSON(a.cmd, findings), writeReport(a.cmd, findings.Report(), *a.reportDir), statusOf(findings.Result))
}

func (a *auditor) judgeChange(target audit.Target) error {
	judged, err := audit.Change(a.cmd.Context(), target, a.change)
	if err != nil {
		return err
	}
	out := textOut(a.cmd)
	if judged.Write(out); judged.Result != verdict.Pass {
		fmt.Fprintln(out, "repeat:", commandLine(a.cmd))
	}
	return cmp.Or(printJSON(a.cmd, judged), writeReport(a.cmd, judged.Report(), *a.reportDir), statusOf(judged.Result))
}
