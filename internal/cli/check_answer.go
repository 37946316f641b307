package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

// Style is how a search's result is to be shown.
type Style struct {
	Spec, Config, TraceOut string // as the user named them

	Coverage, FullTrace bool
	Profile, Simulate   bool
	Page                bool // is wanted, for --report
}

// AddFlags adds those that every search has.
func (c *Style) AddFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.Coverage, "coverage", false, "print how often each action fired")
	cmd.Flags().BoolVar(&c.FullTrace, "full-trace", false, "print every variable of every state, not only what changed")
}

// Answer is a search's result in every form that is shown. It is plain data, so one machine can make it and another show it.
type Answer struct {
	Verdict model.Verdict
	Text    string
	Summary []byte         // JSON
	Trace   []byte         // ITF, once AddTrace has found a counterexample
	Page    *report.Report // if the Style wanted one
}

// Describe makes the answer for a result. m may be nil if the result has nothing to explain.
func (c Style) Describe(ctx context.Context, m *model.Model, result model.Result, elapsed time.Duration) *Answer {
	findings := []finding{{Result: result}}
	if m != nil {
		findings = explained(ctx, m, result)
	}
	var text strings.Builder
	c.print(&text, findings, elapsed)
	a := &Answer{Verdict: result.Verdict, Text: text.String(), Summary: encode(summarize(findings))}
	if c.Page {
		a.Page = c.page(findings, elapsed)
	}
	return a
}

func (c Style) page(findings []finding, elapsed time.Duration) *report.Report {
	var all []report.Finding
	for _, f := range findings {
		all = append(all, report.Finding{Result: f.Result, Text: verdictText(f.Result), Why: f.why})
	}
	if all[0].Trace != nil {
		all[0].File = c.TraceOut
	}
	page := report.FromSearch(strings.TrimSuffix(filepath.Base(c.Spec), ".tla"), all)
	page.Checks[0].Duration = elapsed
	if all[0].Generated > 0 {
		page.Checks[0].Detail += "\n" + c.size(all[0].Result)
	}
	return page
}

func encode(summary checkSummary) []byte {
	var text bytes.Buffer
	_ = writeJSON(&text, summary) // it is plain data
	return text.Bytes()
}

// AddTrace adds the result's counterexample, if it has one. That takes evaluating the model's constants.
func (a *Answer) AddTrace(ctx context.Context, style Style, m *model.Model, result model.Result) error {
	if result.Trace == nil || len(result.Trace.Steps) == 0 {
		return nil
	}
	if err := m.Prepare(ctx); err != nil {
		return err
	}
	meta := itf.Meta{Spec: style.Spec, Config: style.Config, Constants: m.Constants(), Property: result.Violated}
	if result.Verdict == model.Deadlock || result.Verdict == model.Assertion {
		meta.Property = string(result.Verdict) // these have no formula to name
	}
	a.Trace = itf.Marshal(&itf.File{Meta: meta, Trace: result.Trace})
	return nil
}

// Print writes the text, and the JSON if that is wanted.
func (a *Answer) Print(cmd *cobra.Command) error {
	fmt.Fprint(TextOut(cmd), a.Text)
	if !WantsJSON(cmd) {
		return nil
	}
	_, err := cmd.OutOrStdout().Write(a.Summary)
	return err
}

// Save writes the counterexample and the report, where their flags name a place.
func (a *Answer) Save(cmd *cobra.Command, traceOut, reportDir string) (err error) {
	if traceOut != "" && a.Trace != nil {
		err = os.WriteFile(traceOut, a.Trace, 0o666)
	}
	return errors.Join(err, WriteReport(cmd, a.Page, reportDir))
}

// Status is what the command returns.
func (a *Answer) Status() error {
	switch a.Verdict {
	case model.OK:
		return nil
	case model.Error:
		return BadInput
	case model.Incomplete:
		return Incomplete
	}
	return Violated
}

// Refuse is what a command returns for a spec that cannot be loaded. It writes the JSON and the report too.
func (c Style) Refuse(cmd *cobra.Command, cause error, elapsed time.Duration, reportDir string) error {
	a := c.Describe(cmd.Context(), nil, model.Result{Verdict: model.Error, Err: cause}, elapsed)
	a.Text = ""
	return errors.Join(cause, a.Print(cmd), a.Save(cmd, "", reportDir))
}

// TimeLimit is why a search that --timeout ends is incomplete.
func TimeLimit(timeout time.Duration) error {
	return fmt.Errorf("reached the time limit of %s", timeout)
}
