package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/report"
)

// writeReport writes what a search found, if --report named a folder.
func (c *checkRun) writeReport(findings []finding, elapsed time.Duration) error {
	if *c.reportDir == "" {
		return nil
	}
	var all []report.Finding
	for _, f := range findings {
		all = append(all, report.Finding{Result: f.Result, Text: verdictText(f.Result), Why: f.why})
	}
	if all[0].Trace != nil {
		all[0].File = c.traceOut
	}
	page := report.FromSearch(strings.TrimSuffix(filepath.Base(c.cmd.Flags().Arg(0)), ".tla"), all)
	page.Checks[0].Duration = elapsed
	if all[0].Generated > 0 {
		page.Checks[0].Detail += "\n" + c.size(all[0].Result)
	}
	if c.simulate {
		_ = c.cmd.Flags().Set("seed", fmt.Sprint(c.options.Seed)) // so that the command names it
	}
	return writeReport(c.cmd, page, *c.reportDir)
}
