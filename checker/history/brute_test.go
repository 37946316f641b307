package history

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/tla"
)

// machine is a spec by its table: the states that an operation with a value and a result may lead to.
type machine [machineValues][machineResults][machineStates][]int

const machineValues, machineResults, machineStates = 4, 2, 4

func drawMachine(random *rand.Rand) (m machine) {
	for value := range m {
		for result := range m[value] {
			for from := range m[value][result] {
				for range []int{0, 0, 1, 1, 1, 2}[random.IntN(6)] {
					m[value][result][from] = append(m[value][result][from], random.IntN(machineStates))
				}
			}
		}
	}
	return m
}

func (m machine) text() string {
	var rows []string
	for value := range m {
		for result := range m[value] {
			for from, targets := range m[value][result] {
				for _, to := range targets {
					rows = append(rows, fmt.Sprintf("<<%d, %d, %d, %d>>", value, result, from, to))
				}
			}
		}
	}
	return fmt.Sprintf(`---- MODULE Table ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Do(value, result) == \E row \in {%s} : row[1] = value /\ row[2] = result /\ row[3] = x /\ x' = row[4]
DoUnknown(value) == \E result \in 0..%d : Do(value, result)
====`, strings.Join(rows, ", "), machineResults-1)
}

func drawCalls(random *rand.Rand) History {
	var recorder Recorder
	open := make([]*Call, 1+random.IntN(4))
	lost := random.Float64() * 0.7
	for range 24 {
		process := random.IntN(len(open))
		call := open[process]
		open[process] = nil
		switch {
		case call == nil:
			open[process] = new(recorder.Invoke(process, "do", Null, tla.Int(random.IntN(machineValues))))
		case random.Float64() < lost:
			call.Info()
		default:
			call.OK(tla.Int(random.IntN(machineResults)))
		}
	}
	return recorder.History()
}

// blames tries every order. It returns the line of the first completion that none gets past, or 0.
func (m machine) blames(operations []operation) (line int) {
	const never = 1 << 30
	visited := map[[2]int]bool{}
	var visit func(held, state int)
	visit = func(held, state int) {
		if visited[[2]int{held, state}] {
			return
		}
		visited[[2]int{held, state}] = true
		due := never
		for i, op := range operations {
			if op.certain && held>>i&1 == 0 {
				due = min(due, op.lastLine())
			}
		}
		line = max(line, due)
		for i, op := range operations {
			if held>>i&1 == 1 || op.firstLine() > due {
				continue
			}
			for result, targets := range m[op.call.Value.Int()] {
				if !op.certain || op.completion.Value.Int() == result {
					for _, to := range targets[state] {
						visit(held|1<<i, to)
					}
				}
			}
		}
	}
	visit(0, 0)
	return line % never
}

// The built-in specs are deterministic, and most of their operations hide what came before.
func TestEachAttemptAgreesWithBruteForceOnAnySpec(t *testing.T) {
	verdicts := map[bool]int{}
	rapid.Check(t, func(draws *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(draws, "seed"), 0))
		m := drawMachine(random)
		spec := load(t, fstest.MapFS{"Table.tla": {Data: []byte(m.text())}}, "Table.tla")
		for range 20 {
			h := drawCalls(random)
			operations, err := h.operations()
			if err != nil {
				draws.Fatal(err)
			}
			whole := check(draws, spec, h, Options{})
			if whole.Empty {
				continue
			}
			want := m.blames(operations)
			verdicts[want == 0]++
			sparing, eager := blamedBy(draws, spec, h, false), blamedBy(draws, spec, h, true)
			if sparing != want || eager != want || whole.Line != want {
				draws.Fatalf("got the lines %d, %d and %d, want %d, for %s of\n%s", sparing, eager, whole.Line, want, summary(h), m.text())
			}
		}
	})
	if len(verdicts) < 2 {
		t.Errorf("the histories all have one verdict: %v", verdicts)
	}
}
