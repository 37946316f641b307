package foreign

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/tlatext"
	"github.com/lockstep/lockstep/model/itf"
)

// TLC leaves out the word State under -tool, which the Toolbox and editors use.
var (
	stateHeading  = regexp.MustCompile(`(?m)^[ \t]*(?:State (\d+):|(\d+): *(?:<|Stuttering|Back to)|Back to state (\d+)).*`)
	initialState  = regexp.MustCompile(`is violated by the initial state:`)
	violated      = regexp.MustCompile(`(?:Invariant|[Pp]roperty) (\w+) (?:is|was) violated`)
	unnamed       = regexp.MustCompile(`(?:Temporal properties|Invariant|[Pp]roperty) .*(?:is|was|were) violated`)
	firstConjunct = regexp.MustCompile(`^\s*\w+\s*=`)
)

type parser struct{ tlatext.Parser }

// readTLCText reads the first counterexample in TLC's output.
func readTLCText(text string) (*Trace, error) {
	t, p := &Trace{Property: faultIn(text)}, &parser{tlatext.Parser{Text: text}}
	if match := initialState.FindStringIndex(text); match != nil {
		p.At = match[1]
		t.steps = []step{{state: p.state()}}
		return t, p.Err
	}
	for p.Err == nil && t.loop == nil {
		rest := text[p.At:]
		match := stateHeading.FindStringIndex(rest)
		if match == nil {
			break
		}
		heading := rest[match[0]:match[1]]
		groups := stateHeading.FindStringSubmatch(heading)
		number, _ := strconv.Atoi(cmp.Or(groups[1], groups[2], groups[3]))
		label, _, _ := strings.Cut(heading, "<")
		p.At += match[0] + len(label)
		switch back := strings.Contains(label, "Back to"); {
		case back && number >= 1 && number <= len(t.steps):
			t.loop = &loop{to: number - 1, hint: p.hint()}
		case !back && number == 1 && len(t.steps) > 0:
			return t, nil
		case back || number != len(t.steps)+1:
			p.Fail("state " + strconv.Itoa(len(t.steps)+1))
		case number > 1 && strings.Contains(label, "Stuttering"):
			t.loop = &loop{to: len(t.steps) - 1}
		default:
			t.steps = append(t.steps, step{p.hint(), p.state()})
		}
	}
	if p.Err == nil && len(t.steps) == 0 {
		return nil, errors.New(`not a trace: it is not JSON, and has no counterexample of TLC's ("State 1: ...")`)
	}
	// The server of TLC 1.7 prints only the last two states, and calls the first of them initial.
	t.mayLackStart = len(t.steps) <= 2 && t.loop == nil && strings.Contains(text, "TLC Server")
	return t, p.Err
}

// faultIn returns what TLC says was violated, if it says so.
func faultIn(text string) string {
	match := violated.FindStringSubmatch(text)
	switch {
	case match != nil:
		return match[1]
	case strings.Contains(text, "Deadlock reached"):
		return Deadlock
	case strings.Contains(text, "The first argument of Assert evaluated to FALSE"):
		return Assertion
	case unnamed.MatchString(text):
		return someProperty
	}
	return ""
}

// hint = [ "<" name [ "(" value { "," value } ")" ] ... ] end of line
func (p *parser) hint() (h hint) {
	if strings.HasPrefix(p.Text[p.At:], "<") {
		p.At++
		h.name = p.Word()
		if args := *p; args.Take("(") {
			for _, arg := range args.List(")") {
				loose, _ := loosen(arg) // an argument that cannot be read merely gives no hint
				h.args = append(h.args, loose)
			}
			if args.Err == nil {
				p.At = args.At
			}
		}
	}
	line, _, _ := strings.Cut(p.Text[p.At:], "\n")
	p.At += len(line)
	return h
}

// state = name "=" value | { "/\" name "=" value }
//
// Under -difftrace TLC leaves variables out, even some that changed, so the model must supply them.
func (p *parser) state() map[string]itf.JSON {
	state := map[string]itf.JSON{}
	for more := firstConjunct.MatchString(p.Text[p.At:]) || p.Take(`/\`); more && p.Err == nil; more = p.Take(`/\`) {
		name := p.Word()
		p.Expect("=")
		value, err := loosen(p.Value())
		state[name], p.Err = value, cmp.Or(p.Err, err)
	}
	if len(state) == 0 && strings.TrimSpace(p.Text[p.At:]) == "" {
		p.Fail("a state")
	}
	return state
}
