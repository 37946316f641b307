package resolve

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

const soundUnits = `EXTENDS Naturals
CONSTANT N
VARIABLES x, y
RECURSIVE Sum(_)
Sum(n) == IF n = 0 THEN 0 ELSE n + Sum(n - 1)
Twice(F(_), a) == F(F(a))
I(c) == INSTANCE A WITH C <- c + 1
f[i \in 1..N] == [a |-> i, b |-> {j \in 1..i : j > 1}]
Init == /\ x = Twice(LAMBDA k : k + 1, 0)
        /\ y = CASE N = 1 -> <<1>> [] OTHER -> I(2)!Op
Next == \/ \E i \in 1..N : /\ x' = Sum(i)
                           /\ y' = LET g(k) == f[k] IN [g(i) EXCEPT !.a = @ + 1]
        \/ UNCHANGED <<x, y>>
Spec == Init /\ [][Next]_<<x, y>> /\ WF_x(Next)
ASSUME Named == N > 0
Part == Init!1`

// Whatever token is left out after the first == of a line, the rest of the module gives no further error.
func TestOneMistakeGivesOneError(t *testing.T) {
	tokens := must(syntax.Scan(&source.File{Text: soundUnits}, 0))
	refused := 0
	for _, token := range tokens[:len(tokens)-1] {
		before, after := soundUnits[:token.Span.Start], soundUnits[token.Span.End:]
		units := before + strings.Repeat(" ", len(token.Span.Text())) + after
		_, err := Load(input(units, "CONSTANT N = 1 SPECIFICATION Spec", "A", "CONSTANT C\nOp == C"))
		line := before[strings.LastIndexByte(before, '\n')+1:]
		isInBody := strings.Contains(line, "==") || strings.HasPrefix(line, " ")
		if faults := source.Faults(err); len(faults) > 1 && isInBody {
			t.Errorf("without the %s after %q:\n%v", token.Describe(), line, err)
		}
		if err != nil {
			refused++
		}
	}
	if refused < len(tokens)*9/10 {
		t.Errorf("only %d of %d omissions are refused", refused, len(tokens))
	}
}

func TestAnUnknownNameIsSoughtInTheCommunityModules(t *testing.T) {
	for units, want := range map[string]string{
		"A == SetToSeq({})":              "unknown name SetToSeq; EXTENDS SequencesExt would define it",
		"A == SimplePath(1)":             "unknown name SimplePath; EXTENDS Graphs or UndirectedGraphs would define it",
		"Ranges(f) == f\nA == Range({})": "unknown name Range (did you mean Ranges?); EXTENDS Functions would define it",
		"A == TRUE & FALSE":              `unknown name & ("and" is written /\)`,
	} {
		_, err := Load(input(units, ""))
		if faults := source.Faults(err); len(faults) != 1 || faults[0].Message != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnUnknownNamePointsAtAMistypedAlgorithm(t *testing.T) {
	const body = " A { variable x = 0; { a: x := 1 } } *)"
	for units, header := range map[string]string{
		"(* -- algorithm" + body:                       "-- algorithm",
		"(* Prose.\n--algorihtm" + body:                "--algorihtm",
		"(* -fair algorithm" + body:                    "-fair algorithm",
		"(* —Algorithm" + body:                         "—Algorithm",
		"(* algorithm" + body + "\nZero == x = 0":      "algorithm",
		"(* --algorithm variable x; *)":                "--algorithm",
		"(* Algorithm notes\n- algorithm A is slow *)": "",
		"(* -- algorithm" + body + "\nVARIABLE x":      "",
	} {
		direct := input(units, "SPECIFICATION Spec")
		extended := input("EXTENDS A", "SPECIFICATION Spec", "A", units)
		for _, in := range []Input{direct, extended} {
			_, err := Load(in)
			faults := source.Faults(err)
			if len(faults) != 1 {
				t.Fatalf("%s: got %v", units, err)
			}
			_, quoted, _ := strings.Cut(faults[0].Message, `; "`)
			if got, _, _ := strings.Cut(quoted, `"`); got != header {
				t.Errorf("%s: got %v", units, err)
			}
		}
	}
}

func TestErrorsAreCapped(t *testing.T) {
	for _, body := range []string{"unknown%d", "(%d"} {
		var units strings.Builder
		for i := range 2 * source.MaxErrors {
			fmt.Fprintf(&units, "D%d == "+body+"\n", i, i)
		}
		_, err := Load(input(units.String(), ""))
		if len(source.Faults(err)) != source.MaxErrors || !strings.HasSuffix(err.Error(), "stopped after 20 errors") {
			t.Errorf("got %v", err)
		}
	}
}
