package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

func (r *Report) page() ([]byte, error) {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"round": func(d time.Duration) time.Duration { return d.Round(time.Millisecond) },
	}).Parse(pageHTML)
	if err != nil {
		return nil, err
	}
	script := strings.ReplaceAll(pageJS, "\r", "") // a browser hashes the script without them
	hash := sha256.Sum256([]byte(script))
	var out bytes.Buffer
	err = layout.Execute(&out, struct {
		*Report
		Counts     counts
		Problems   []Check
		Tables     []coverageTable
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{
		Report:     r,
		Counts:     count(r.allChecks()),
		Problems:   slices.DeleteFunc(r.allChecks(), func(c Check) bool { return c.Result == verdict.Pass }),
		Tables:     coverageTables(r.Coverage),
		Style:      template.CSS(pageCSS),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	})
	return out.Bytes(), err
}

type coverageTable struct {
	System  string
	Sources []string
	Rows    []coverageRow
}

type coverageRow struct {
	Action string
	Cells  []coverageCell // one for each source
}

type coverageCell struct {
	Counted     bool
	Steps, Most int // Most is the largest in the column
}

func coverageTables(all []Coverage) (tables []coverageTable) {
	for _, system := range namesIn(all, func(c Coverage) string { return c.System }) {
		own := lists.Where(all, func(c Coverage) bool { return c.System == system })
		sourceOf := func(c Coverage) string { return cmp.Or(c.Source, "steps") }
		table := coverageTable{System: system, Sources: namesIn(own, sourceOf)}
		actions := namesIn(own, func(c Coverage) string { return c.Action })
		for _, action := range actions {
			table.Rows = append(table.Rows, coverageRow{action, make([]coverageCell, len(table.Sources))})
		}
		most := make([]int, len(table.Sources))
		for _, c := range own {
			column := slices.Index(table.Sources, sourceOf(c))
			cell := &table.Rows[slices.Index(actions, c.Action)].Cells[column]
			cell.Counted = true
			cell.Steps += c.Steps
			most[column] = max(most[column], cell.Steps)
		}
		for _, row := range table.Rows {
			for column := range row.Cells {
				row.Cells[column].Most = most[column]
			}
		}
		tables = append(tables, table)
	}
	return tables
}
