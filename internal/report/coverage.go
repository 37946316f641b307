package report

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/suite"
)

// Coverage says how often an action was taken. Rows with the same names add up.
type Coverage struct {
	System string `json:"system"`
	Source string `json:"source"` // the column: "model", "conformance", "log", ...
	Action string `json:"action"`
	Steps  int    `json:"steps"`
	// Exact says that every step was counted. Without it there may have been more.
	Exact bool `json:"exact,omitempty"`
}

// coverageOf returns a check's counts. A walk that failed is not among those, so its steps are counted here.
func coverageOf(c verdict.Check) (all []Coverage) {
	shown := map[string]int{}
	if c.Replay != nil {
		for _, step := range c.Replay.Steps {
			endedWrongly := step.Status == verdict.StepDiverged && step.Mismatches != nil
			if step.Status == verdict.StepFollowed || endedWrongly {
				shown[actionName(step.Action)]++
			}
		}
	}
	for _, count := range c.Coverage {
		row := Coverage{System: c.System, Source: string(c.Stage), Action: count.Action}
		if !count.Unseen {
			row.Steps = max(count.Steps, shown[count.Action])
			row.Exact = !count.Partial
		}
		all = append(all, row)
	}
	return all
}

type coverageTable struct {
	System  string
	Sources []string
	Rows    []coverageRow
}

type coverageRow struct {
	Action string
	Cells  []coverageCell // one for each source
	Shown  bool           // some trace of the report takes it
}

type coverageCell struct {
	Counted     bool
	AtLeast     bool // there may have been more
	Steps, Most int  // Most is the largest in the column
}

// isNeverTaken reports whether it is certain that nothing in the report takes the action.
func (row coverageRow) isNeverTaken() bool {
	return !row.Shown && !slices.ContainsFunc(row.Cells, func(c coverageCell) bool { return c.Steps > 0 || c.AtLeast })
}

func (r *Report) coverageTables() []coverageTable {
	return lists.Map(namesIn(r.Coverage, func(c Coverage) string { return c.System }), r.coverageTable)
}

func (r *Report) coverageTable(system string) coverageTable {
	own := lists.Where(r.Coverage, func(c Coverage) bool { return c.System == system })
	sourceOf := func(c Coverage) string { return cmp.Or(c.Source, "steps") }
	table := coverageTable{System: system, Sources: namesIn(own, sourceOf)}
	actions := namesIn(own, func(c Coverage) string { return c.Action })
	shown := r.actionsShown(system)
	for _, action := range actions {
		table.Rows = append(table.Rows, coverageRow{Action: action, Cells: make([]coverageCell, len(table.Sources)), Shown: shown[action]})
	}
	for column, source := range table.Sources {
		// A check that crashed or gave up has left no counts at all.
		unfinished := slices.ContainsFunc(r.Checks, func(c Check) bool {
			return c.System == system && string(c.Stage) == source && c.Result != verdict.Pass && c.Name != suite.EveryAction
		})
		most := 0
		for _, c := range lists.Where(own, func(c Coverage) bool { return sourceOf(c) == source }) {
			cell := &table.Rows[slices.Index(actions, c.Action)].Cells[column]
			cell.Counted = true
			cell.AtLeast = cell.AtLeast || unfinished || !c.Exact
			cell.Steps += c.Steps
			most = max(most, cell.Steps)
		}
		for _, row := range table.Rows {
			row.Cells[column].Most = most
		}
	}
	return table
}

func (r *Report) actionsShown(system string) map[string]bool {
	shown := map[string]bool{}
	for _, t := range r.Traces {
		for _, step := range t.Steps {
			if t.System == system && !step.Skipped {
				shown[actionName(step.Action)] = true
			}
		}
	}
	return shown
}
