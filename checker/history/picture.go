package history

import (
	"errors"
	"fmt"
	"html"
	"io"

	"github.com/anishathalye/porcupine"
)

// pictured is how many completed operations before a violation the HTML view shows.
const pictured = 100

// WriteHTML writes porcupine's interactive view of the operations around a
// violation, as one page. Do not call it concurrently on one result.
func (r Result) WriteHTML(w io.Writer) error {
	s := r.failed
	if s == nil {
		return errors.New("only a violation has an HTML view")
	}
	start := s.furthest
	for start.previous != nil && start.due > s.furthest.due-pictured {
		start = start.previous
	}
	model := s.ordersFrom(start)
	_, orders := porcupine.CheckOperationsVerbose(model, s.bars(start), 0)
	return porcupine.Visualize(model, orders, w)
}

// ordersFrom returns a model that allows just the furthest orders that the search found.
// Porcupine draws only what it has checked itself, and this gives it nothing to search.
func (s *search) ordersFrom(start *order) porcupine.Model {
	type step struct {
		from *order
		op   *operation
	}
	found := map[step]*order{}
	for _, op := range s.operations {
		for o := op.furthest; o != nil && o.previous != nil && found[step{o.previous, o.last}] == nil; o = o.previous {
			found[step{o.previous, o.last}] = o
		}
	}
	return porcupine.Model{
		Init: func() any { return start },
		Step: func(state, input, _ any) (bool, any) {
			next := found[step{state.(*order), input.(*operation)}]
			return next != nil, next
		},
		DescribeOperation: func(input, _ any) string {
			op := input.(*operation)
			return fmt.Sprintf("line %d, %s", op.firstLine(), op)
		},
		// The page shows an operation as text, but a state as markup.
		DescribeState: func(state any) string { return html.EscapeString(s.stepper.describe(state.(*order).states)) },
	}
}

// bars lists the operations that start lacks, up to a little after the violation.
// Each process has a row, and a fresh one after an operation that never ends.
func (s *search) bars(start *order) []porcupine.Operation {
	horizon := s.certain[min(s.furthest.due+listed, len(s.certain))-1].end
	var bars []porcupine.Operation
	rows := map[identity]int{}
	rowCount := 0
	for _, op := range s.operations {
		if op.start > horizon || start.holds(op) {
			continue
		}
		process := identify(op.call.Process)
		if _, known := rows[process]; !known {
			rows[process] = rowCount
			rowCount++
		}
		bar := porcupine.Operation{Input: op, ClientId: rows[process], Call: int64(op.start), Return: int64(op.end)}
		if !op.certain {
			bar.Return = int64(horizon + 1)
			delete(rows, process)
		}
		bars = append(bars, bar)
	}
	return bars
}
