//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/textfile"
)

// row is one model and its expected results. An empty cell is not compared.
type row struct {
	spec, config                  string
	result, distinct, traceLength string
	bench                         string
}

// readTable returns the chosen rows of a tab-separated table, whose first line names the columns.
func readTable(s settings) ([]row, error) {
	data, err := os.ReadFile(s.table)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return nil, err
	}
	var header []string
	var rows []row
	for i, line := range strings.Split(string(data), "\n") {
		line = strings.TrimSuffix(line, "\r")
		if strings.TrimSpace(line) == "" {
			continue
		}
		cells := strings.Split(line, "\t")
		cell := func(column string) string {
			if i := slices.Index(header, column); i >= 0 && i < len(cells) {
				return strings.TrimSpace(cells[i])
			}
			return ""
		}
		if header == nil {
			header = cells
			continue
		}
		r := row{cell("tla"), cell("cfg"), cell("result"), cell("distinct"), cell("trace_length"), cell("bench")}
		if r.spec == "" || r.result == "" {
			return nil, fmt.Errorf("%s:%d: a row needs cells under the headings tla and result", s.table, i+1)
		}
		if r.config == "" {
			r.config = strings.TrimSuffix(r.spec, ".tla") + ".cfg"
		}
		if s.only.MatchString(line) {
			rows = append(rows, r)
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s: no row to run", s.table)
	}
	return rows, nil
}

// difference says how an outcome departs from the row, or is empty.
func (r row) difference(got outcome) string {
	if got.Result != r.result {
		cause, _, _ := strings.Cut(got.Violated+got.Error, "\n")
		return strings.TrimSuffix(fmt.Sprintf("%s, expected %s: %s", got.Result, r.result, cause), ": ")
	}
	if r.distinct != "" && r.distinct != strconv.Itoa(got.Distinct) {
		return fmt.Sprintf("%d distinct states, expected %s", got.Distinct, r.distinct)
	}
	if r.traceLength != "" && r.traceLength != strconv.Itoa(got.TraceLength) {
		return fmt.Sprintf("a trace of %d states, expected %s", got.TraceLength, r.traceLength)
	}
	return ""
}
