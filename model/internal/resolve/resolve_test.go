package resolve

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/modules"
)

func moduleText(name, units string) string {
	return "---- MODULE " + name + " ----\n" + units + "\n====\n"
}

// input makes a model of a root module M, its configuration, and pairs of names and units for other modules.
func input(units, cfg string, others ...string) Input {
	files := fstest.MapFS{"M.tla": {Data: []byte(moduleText("M", units))}, "M.cfg": {Data: []byte(cfg)}}
	for pair := range slices.Chunk(others, 2) {
		files[pair[0]+".tla"] = &fstest.MapFile{Data: []byte(moduleText(pair[0], pair[1]))}
	}
	return Input{FS: files, Spec: "M.tla", IsNative: func(name string) bool {
		return strings.HasPrefix(name, "Naturals!") || name == "Sequences!Len" || name == "Extras!Fast"
	}}
}

func load(t *testing.T, in Input) *ir.Program {
	t.Helper()
	p, err := Load(in)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// show writes an expression with its calls expanded. It names only the forms that these tests use.
func show(p *ir.Program, e *ir.Expr, env map[*ir.Local]string) string {
	var args []string
	for _, arg := range e.Args {
		args = append(args, show(p, arg, env))
	}
	switch e.Op {
	case ir.Int:
		return fmt.Sprint(e.Int)
	case ir.Bool:
		return fmt.Sprint(e.Int == 1)
	case ir.ModelValue, ir.String, ir.Invalid:
		return e.Text
	case ir.Variable:
		return p.Variables[e.Int]
	case ir.LocalRef:
		return env[e.Local]
	case ir.Call:
		for i, param := range e.Def.Params {
			env[param] = args[i]
		}
		return show(p, e.Def.Body, env)
	}
	head := map[ir.Op]string{ir.Native: e.Text, ir.Tuple: "", ir.Prime: "'", ir.SetOf: "set"}[e.Op]
	return head + "(" + strings.Join(args, " ") + ")"
}

func TestWhatNamesStandFor(t *testing.T) {
	const inner = "CONSTANT C\nVARIABLE v\nOp == <<C, v'>>\nBoth == <<Op, 0>>"
	for _, c := range []struct{ name, units, cfg, want string }{
		{"constant", "CONSTANT N\nE == N", "CONSTANT N = {a, -1}", "set(a -1)"},
		{"last value wins", "CONSTANT N\nE == N", "CONSTANT N = 1 N = 2", "2"},
		{"model value", "None == CHOOSE x : FALSE\nE == None", "CONSTANT None = None", "None"},
		{"operator constant", "CONSTANT F(_)\nG(a) == <<a>>\nE == F(1)", "CONSTANT F <- G", "(1)"},
		{"switched off", "F(a, b) == a\nE == F(1, 2)", "CONSTANT F <- FALSE", "false"},
		{"chain", "CONSTANT A, B\nC == 1\nE == A", "CONSTANT A <- B B <- C", "1"},
		{"native", "EXTENDS Naturals\nE == 1 \\leq 2", "", "Naturals!<=(1 2)"},
		{"no native", "EXTENDS Reals\nE == Real", "", "Real of module Reals cannot be evaluated"},
		{"native replaced", "EXTENDS Naturals\nFew == {1}\nE == Nat", "CONSTANT Nat <- Few", "set(1)"},
		{"with", "VARIABLE x\nI == INSTANCE A WITH C <- 1, v <- <<x>>\nE == I!Op", "", "(1 '((x)))"},
		{"implicit", "VARIABLE v\nC == 2\nINSTANCE A\nE == Op", "", "(2 '(v))"},
		{"two instances", "VARIABLE x, y\nI(c, w) == INSTANCE A WITH C <- <<c>>, v <- w\nE == <<I(1, x)!Op, I(2, y)!Op>>", "", "(((1) '(x)) ((2) '(y)))"},
		{"instance in LET", "VARIABLE v\nF(a) == LET b == <<a>> I == INSTANCE A WITH C <- b IN I!Both\nE == F(3)", "", "(((3) '(v)) 0)"},
		{"nested module", "CONSTANT N\n---- MODULE In ----\nCONSTANT K\nOp == <<N, K>>\n====\nI(k) == INSTANCE In WITH K <- k\nE == I(2)!Op", "CONSTANT N = 1", "(1 2)"},
		{"module-scoped", "VARIABLE v\nI == INSTANCE A WITH C <- 1\nNew == 9\nE == I!Both", "CONSTANT Op <- [A]New", "(9 0)"},
		{"prefixed", "VARIABLE v\nI == INSTANCE A WITH C <- 1\nE == I!Op", "CONSTANT I!Op = 5", "5"},
		{"replacement wraps the original", "EXTENDS A\nI == INSTANCE A\nNew == <<I!Op>>\nE == Op", "CONSTANT C = 1 Op <- New", "((1 '(v)))"},
		{"operands", "F(a) == <<1, <<a, 3>>>>\nE == <<F(2)!2!<<, F(2)!>>!2>>", "", "(2 3)"},
		{"fields", "F == [a |-> 1, b |-> 2]\nE == F!2", "", "2"},
		{"labels", "F == \\A x \\in {7} : <<lab(x) :: <<x>>>>\nE == <<F!lab(1), F!(2), F!1>>", "", "((1) ((2)) set(7))"},
		{"LET parts", "F(a) == LET G(b) == <<a, b>> IN G(0)\nE == <<F(1)!G(2), F(3)!1>>", "", "((1 2) (3 0))"},
		{"theorem", "THEOREM T == <<1>> OBVIOUS\nE == T!:", "", "(1)"},
		{"second module in the file", "EXTENDS B\nE == Op\n====\n---- MODULE B ----\nOp == 4", "", "4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := load(t, input(c.units, c.cfg, "A", inner))
			def, err := p.Lookup("E")
			if err != nil {
				t.Fatal(err)
			}
			if got := show(p, def.Body, map[*ir.Local]string{}); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestInstancesThatDoubleAreRefused(t *testing.T) {
	others := []string{"L40", "CONSTANT C\nOp == C"}
	for i := range 40 {
		others = append(others, fmt.Sprint("L", i), fmt.Sprintf("CONSTANT C\nI == INSTANCE L%d\nJ == INSTANCE L%[1]d\nOp == <<I!Op, J!Op>>", i+1))
	}
	if _, err := Load(input("EXTENDS L0", "CONSTANT C = 1", others...)); err == nil || !strings.Contains(err.Error(), "copies of modules") {
		t.Errorf("got %v", err)
	}
}

func TestEnabledLowersTheLevel(t *testing.T) {
	load(t, input("VARIABLE x\nCan(A) == ENABLED A\nE == Can(x' = 1)\nF == E'", "INVARIANT E"))
}

func TestOnlyTheRealModuleIsNative(t *testing.T) {
	lib := t.TempDir()
	if err := os.WriteFile(filepath.Join(lib, "Extras.tla"), []byte(moduleText("Extras", "Fast == 1")), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		units  string
		beside []string
		want   string
	}{
		{"EXTENDS Extras\nE == Fast", nil, "Extras!Fast()"},
		{"EXTENDS Extras\nE == Fast", []string{"Extras", "Fast ==\r\n 1"}, "Extras!Fast()"},
		{"EXTENDS Extras\nE == Fast", []string{"Extras", "Fast == 2"}, "2"},
		{"EXTENDS Sequences\nE == Len(1)", []string{"Sequences", "Len(s) == 2"}, "2"},
		{"EXTENDS Sequences\nE == Len(1)", []string{"Sequences", "Len(s) == 2 Seq(S) == 0 Head(s) == 0 Tail(s) == 0 Append(s, e) == 0"}, "Sequences!Len(1)"},
	} {
		in := input(c.units, "INVARIANT E", c.beside...)
		in.Lib = []string{lib}
		p := load(t, in)
		if got := show(p, p.Invariants[0].Expr, map[*ir.Local]string{}); got != c.want {
			t.Errorf("%q: got %s, want %s", c.beside, got, c.want)
		}
	}
}

func TestAssumptionsAreThoseOfExtendedModules(t *testing.T) {
	p := load(t, input("EXTENDS A, B\nINSTANCE C\nAXIOM FALSE\nASSUME TRUE", "", "A", "ASSUME Base == TRUE", "B", "EXTENDS A", "C", "ASSUME FALSE"))
	if len(p.Assumptions) != 2 || p.Assumptions[0].Name != "Base" || p.Assumptions[1].Name != "M.tla:5:8" {
		t.Errorf("got %v", p.Assumptions)
	}
}

func TestWordsAreInTLCsOrder(t *testing.T) {
	p := load(t, input(`EXTENDS A, Naturals CONSTANT K E == <<"root", "base", "b", [field |-> 1]>>`, `CONSTANT K = {z, "cfg", y}`, "A", `F == "base"`))
	want := []string{"z", "cfg", "y", "field", "b", "base", "root"}
	got := slices.DeleteFunc(p.Words, func(word string) bool { return !slices.Contains(want, word) })
	if !slices.Equal(got, want) || !slices.Equal(p.ModelValues, []string{"z", "y"}) {
		t.Errorf("got %v and %v", got, p.ModelValues)
	}
}

func TestConstantsGivenApart(t *testing.T) {
	in := input("CONSTANT Size", "CONSTANT Size = 1")
	in.Constants = map[string]string{"Size": "{a}"}
	if p := load(t, in); show(p, p.Constants[0].Body, nil) != "set(a)" {
		t.Errorf("got %s", show(p, p.Constants[0].Body, nil))
	}
	in.Constants = map[string]string{"Sise": "2"}
	if _, err := Load(in); err == nil || !strings.Contains(err.Error(), "did you mean Size?") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for name, change := range map[string]func(string) string{
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"tabs":             strings.NewReplacer(" ", "\t").Replace,
		"no-break spaces":  strings.NewReplacer("N ", "N\u00a0").Replace,
		"byte-order mark":  func(text string) string { return "\uFEFF" + text },
		"no final newline": strings.TrimSpace,
		"UTF-16":           func(text string) string { return must(utf16.String(text)) },
	} {
		in := input("CONSTANT N \\* size\nE == <<N, \"é\">>", "CONSTANT N = 1 \\* size\nINVARIANT E\n")
		for _, file := range in.FS.(fstest.MapFS) {
			file.Data = []byte(change(string(file.Data)))
		}
		if p := load(t, in); show(p, p.Invariants[0].Expr, nil) != "(1 é)" {
			t.Errorf("%s: got %s", name, show(p, p.Invariants[0].Expr, nil))
		}
	}
}

func TestStandardModulesLoadTogether(t *testing.T) {
	p := load(t, input("EXTENDS "+strings.Join(modules.Standard.Names(), ", "), ""))
	var lookups sync.WaitGroup
	for _, name := range []string{"SubBag", "BagUnion", "+", "TLCGetAndSet"} {
		lookups.Go(func() {
			if def, err := p.Lookup(name); err != nil || def.Name != name {
				t.Errorf("%s: got %v, %v", name, def, err)
			}
		})
	}
	lookups.Wait()
}

func TestEachCommunityModuleLoads(t *testing.T) {
	for _, name := range modules.Community.Names() {
		load(t, input("EXTENDS "+name, ""))
		if identifiers, _ := modules.InTLC(name); !slices.Contains(identifiers, name) {
			t.Errorf("%s has no line in identifiers.txt", name)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("VARIABLE x\nI(c) == INSTANCE A WITH C <- c, F <- LAMBDA a : x\nE == LET J == INSTANCE A WITH C <- 1, F <- I!Op IN J!Op!1", "INVARIANT E")
	f.Add("CONSTANT K(_)\nRECURSIVE R(_)\nR(n) == \\A y \\in {n} : l(y) :: LET z == R(y) IN [z EXCEPT ![1] = @]\nE == R(1)!l(2)!z", "CONSTANT K(1) = 2 R <- K")
	f.Fuzz(func(t *testing.T, units, cfg string) {
		if _, err := Load(input(units, cfg, "A", "CONSTANT C, F(_)\nOp == <<F(C)>>")); err != nil && err.Error() == "" {
			t.Error("an error without a message")
		}
	})
}
