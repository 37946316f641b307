package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

var (
	// TLC leaves out the word State under -tool, which the Toolbox and editors use.
	stateHeading = regexp.MustCompile(`(?m)^[ \t]*(?:State (\d+):|(\d+): *(?:<|Stuttering|Back to)|Back to state (\d+)).*`)
	violated     = regexp.MustCompile(`(?:Invariant|[Pp]roperty) (\w+) (?:is|was) violated`)
	unnamed      = regexp.MustCompile(`(?:Temporal properties|Invariant|[Pp]roperty) .*(?:is|was|were) violated`)

	// These match only at the start of a text.
	actionName   = regexp.MustCompile(`^<\s*(\w*)`)
	argumentLead = regexp.MustCompile(`^\s*[(,]`)
	bullet       = regexp.MustCompile(`^\s*/\\`)
	assignment   = regexp.MustCompile(`^\s*(\w+)\s*=`)
)

// tlcReader reads the first counterexample in TLC's output.
type tlcReader struct {
	text  string
	rest  string // the part of text that is still to be read
	trace *Trace
}

func readTLCText(text string) (*Trace, error) {
	t := &Trace{Property: faultIn(text), fromTLC: true}
	r := tlcReader{text: text, rest: text, trace: t}
	if _, state, found := strings.Cut(text, "is violated by the initial state:"); found {
		r.rest = state
		return t, r.addStep(hint{})
	}
	if err := r.readSteps(); err != nil {
		return nil, err
	}
	if len(t.steps) == 0 {
		return nil, errors.New(`not a trace: it is not JSON, and has no counterexample of TLC's ("State 1: ...")`)
	}
	// The server of TLC 1.7 prints only the last two states, and calls the first of them initial.
	t.mayLackStart = len(t.steps) <= 2 && t.loop == nil && strings.Contains(text, "TLC Server")
	return t, nil
}

// faultIn returns what TLC says was violated, if it says so.
func faultIn(text string) string {
	match := violated.FindStringSubmatch(text)
	switch {
	case match != nil:
		return match[1]
	case strings.Contains(text, "Deadlock reached"):
		return graph.Deadlock
	case strings.Contains(text, "The first argument of Assert evaluated to FALSE"):
		return graph.Assertion
	case unnamed.MatchString(text):
		return someProperty
	}
	return ""
}

func (r *tlcReader) readSteps() error {
	t := r.trace
	for t.loop == nil {
		place := stateHeading.FindStringIndex(r.rest)
		if place == nil {
			return nil
		}
		heading := stateHeading.FindStringSubmatch(r.rest[place[0]:place[1]])
		number, _ := strconv.Atoi(cmp.Or(heading[1], heading[2], heading[3]))
		label, _, _ := strings.Cut(heading[0], "<")
		r.rest = r.rest[place[0]+len(label):]
		back := strings.Contains(label, "Back to")
		switch {
		case back && number >= 1 && number <= len(t.steps):
			t.loop = &loop{to: number - 1, hint: r.hint()}
		case !back && number == 1 && len(t.steps) > 0:
			return nil // the next counterexample
		case back || number != len(t.steps)+1:
			return r.fault(fmt.Errorf("expected state %d", len(t.steps)+1))
		case number > 1 && strings.Contains(label, "Stuttering"):
			t.loop = &loop{to: len(t.steps) - 1}
		default:
			if err := r.addStep(r.hint()); err != nil {
				return err
			}
		}
	}
	return nil
}

// hint reads the rest of a heading, such as <Pass(n1, n2) line 5, col 3 ...>.
func (r *tlcReader) hint() hint {
	var h hint
	if name := r.take(actionName); name != nil {
		h.name = name[1]
		for r.take(argumentLead) != nil {
			arg, err := r.value()
			if err != nil {
				break // an argument that cannot be read merely gives no hint
			}
			h.args = append(h.args, arg)
		}
	}
	_, r.rest, _ = strings.Cut(r.rest, "\n")
	return h
}

// addStep reads a state: name = value, or a list of those with /\ before each.
// Under -difftrace TLC leaves variables out, even some that changed, so the model must supply them.
func (r *tlcReader) addStep(h hint) error {
	if strings.TrimSpace(r.rest) == "" {
		return r.fault(errors.New("expected a state"))
	}
	state := map[string]itf.JSON{}
	for r.take(bullet) != nil || len(state) == 0 && assignment.MatchString(r.rest) {
		name := r.take(assignment)
		if name == nil {
			return r.fault(errors.New("expected a variable and ="))
		}
		value, err := r.value()
		if err != nil {
			return r.fault(err)
		}
		state[name[1]] = value
	}
	r.trace.steps = append(r.trace.steps, step{hint: h, state: state})
	return nil
}

// take moves past a match, and returns its groups. With no match it returns nil.
func (r *tlcReader) take(pattern *regexp.Regexp) []string {
	match := pattern.FindStringSubmatch(r.rest)
	if match != nil {
		r.rest = r.rest[len(match[0]):]
	}
	return match
}

func (r *tlcReader) value() (itf.JSON, error) {
	value, rest, err := model.CutValue(r.rest)
	r.rest = rest
	if err != nil {
		return itf.JSON{}, err
	}
	return loosen(value)
}

// fault adds the place that the reader has come to.
func (r *tlcReader) fault(err error) error {
	if strings.TrimSpace(r.rest) == "" {
		return fmt.Errorf("the text is cut short: %w", err)
	}
	read := strings.TrimSuffix(r.text, r.rest)
	return fmt.Errorf("line %d: %w", 1+strings.Count(read, "\n"), err)
}
