package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

func parseText(text string) (*Config, error) {
	return Parse(&source.File{Path: "M.cfg", Text: text}, 0)
}

const everyKeyword = `\* a comment
SPECIFICATION S INIT I NEXT N SYMMETRY Y VIEW V ALIAS A _PERIODIC P _RL_REWARD R (* another *)
CONSTANTS a = -3  b = {x, {"s", TRUE}, {}}  c <- D  I!d <- [M] E
CONSTANT f(1, IN) = FALSE, g = [M] g  CASE = CASE
INVARIANT i1 INVARIANTS i2 i3 PROPERTY p1 PROPERTIES CONSTRAINT c1 CONSTRAINTS c2
ACTION_CONSTRAINT a1 ACTION_CONSTRAINTS a2 POSTCONDITION z1 POSTCONDITIONS z2 _POSSIBLE o
CHECK_DEADLOCK FALSE`

func show(values ...*ir.Expr) string {
	var shown []string
	for _, v := range values {
		shown = append(shown, map[ir.Op]string{
			ir.Int: fmt.Sprint(v.Int), ir.Bool: fmt.Sprint(v.Int == 1), ir.String: `"` + v.Text + `"`,
			ir.ModelValue: v.Text, ir.SetOf: "{" + show(v.Args...) + "}",
		}[v.Op])
	}
	return strings.Join(shown, ",")
}

func TestEveryKeyword(t *testing.T) {
	c, err := parseText(everyKeyword)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, names := range [][]syntax.Name{
		{c.Spec, c.Init, c.Next, c.Symmetry, c.View, c.Alias, c.Periodic, c.Reward},
		c.Invariants, c.Properties, c.Constraints, c.ActionConstraints, c.Postconditions, c.Possible,
	} {
		for _, name := range names {
			got.WriteString(name.Text)
		}
		got.WriteString(" ")
	}
	for _, a := range c.Assignments {
		fmt.Fprintf(&got, "%s(%s)[%s]%s", a.Name.Text, show(a.Args...), a.Module.Text, a.Replacement.Text)
		if a.Value != nil {
			got.WriteString("=" + show(a.Value))
		}
		got.WriteString(" ")
	}
	const want = `SINYVAPR i1i2i3 p1 c1c2 a1a2 z1z2 o a()[]=-3 b()[]={x,{"s",true},{}} c()[]D I!d()[M]E f(1,IN)[]=false g()[M]=g CASE()[]=CASE `
	if got.String() != want || c.CheckDeadlock {
		t.Errorf("got  %s, deadlock %v\nwant %s", &got, c.CheckDeadlock, want)
	}
	if c, err := parseText(""); err != nil || !c.CheckDeadlock {
		t.Errorf("deadlock must be checked by default: %+v, %v", c, err)
	}
}

// In each text, ‸ marks where the error must point.
func TestErrors(t *testing.T) {
	for _, c := range [][2]string{
		{"‸SPECIFICATOIN Spec", "did you mean SPECIFICATION?"},
		{"CONSTANT N = 1\n‸INVARAINT Safe", "did you mean INVARIANT?"},
		{"INIT A ‸INIT B", "INIT is given twice"},
		{"INIT ‸NEXT N", "expected a name"},
		{"INIT‸", "found the end of the file"},
		{"CHECK_DEADLOCK ‸no", "TRUE or FALSE"},
		{"CONSTANT N ‸3", `expected "=" or "<-" after N`},
		{"CONSTANT N = ‸(1)", "define it in the spec and use <-"},
		{"CONSTANT N = 1..‸M", "expected a number"},
		{"CONSTANT N = a‸..3", "the ends of a range are numbers"},
		{"CONSTANT N = <<1 ‸2>>", `expected "," or ">>"`},
		{"CONSTANT N‸=<<1>>", "put a space"},
		{"CONSTANT N = [a |-> 1, ‸a |-> 2]", "the field a is given twice"},
		{"CONSTANT N = [a |-> 1, ‸2 |-> 2]", "the name of a field"},
		{"CONSTANT N = [a |-> 1, b ‸= 2]", `expected "|->"`},
		{"CONSTANT N = [a |-> 1‸", `expected "," or "]"`},
		{"CONSTANT N = {‸[a : 1]}", "define it in the spec and use <-"},
		{"CONSTANT N = ‸[x \\in S |-> 1]", "define it in the spec and use <-"},
		{"CONSTANT Proposer(r) ‸== CHOOSE s : TRUE", "holds no definitions"},
		{"CONSTANT N = ‸INIT I", "expected a number"},
		{"CONSTANT N = {a ‸b}", `expected "," or "}"`},
		{"CONSTANT N = -‸x", "expected a number"},
		{"CONSTANT N = ‸1.5", "not an integer"},
		{"INVARIANT A\n‸====\nINVARIANT B", "expected a name"},
		{"CONSTANT N = " + strings.Repeat("{", syntax.MaxNesting+1) + "‸{", "levels deep"},
	} {
		_, err := parseText(strings.Replace(c[0], "‸", "", 1))
		fault, ok := errors.AsType[*source.Error](err)
		if !ok || !strings.Contains(fault.Message, c[1]) || int(fault.Span.Start) != strings.Index(c[0], "‸") {
			t.Errorf("%.80s: want %q, got %v", c[0], c[1], err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyKeyword)
	f.Add(`{-1, "a", b, 1..2, <<[c |-> <<>>]>>}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := parseText(text)
		_, valueErr := ParseValue(&source.File{Path: "M.cfg", Text: text})
		for _, err := range []error{err, valueErr} {
			if err != nil && !strings.HasPrefix(err.Error(), "M.cfg:") {
				t.Errorf("an error without a place: %v", err)
			}
		}
	})
}
