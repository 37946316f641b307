package reference

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// assignments lists ways to give each variable a next value that keeps TypeOK.
var assignments = map[string][]string{
	"n": {"n' = $I % 3", `n' \in $SI \cap 0..2`, "Becomes‹n¦(n + 1) % 3›", "UNCHANGED n", `\E #I \in $SI : n' = $I % 3`},
	"s": {
		`s' = $SI \cap {0, 1}`, `s' \in SUBSET s`, `s' = s \cup {$I % 2}`, "UNCHANGED <<s>>", `s' \in SUBSET {0, 1} /\ n \notin s'`,
		`s' \subseteq $SI \cap {0, 1}`,
	},
	"f": {"f' = [f EXCEPT ![$I] = &I$I % 2]", "f' = <<f[2], $I % 2>>", `f' \in [1..2 -> s]`, "UNCHANGED f", `f' = [#I \in 1..2 |-> $I % 2]`},
}

// action writes an action that gives each of the variables a next value.
func (g *generator) action(unset []string, depth int, scope []named) string {
	if len(unset) == 0 {
		return "TRUE"
	}
	rest := func() string { return g.action(unset, depth-1, scope) }
	guard := func() string { return g.expr("B", 2, scope) }
	switch rapid.IntRange(0, 10*min(max(depth, 0), 1)).Draw(g.T, "shape") {
	case 1:
		return "(" + guard() + ` /\ ` + rest() + ")"
	case 2:
		return "(" + rest() + ` \/ ` + rest() + ")"
	case 3:
		return "(IF " + guard() + " THEN " + rest() + " ELSE " + rest() + ")"
	case 4:
		return "(CASE " + guard() + " -> " + rest() + " [] OTHER -> " + rest() + ")"
	case 5:
		return "Both‹" + rest() + "¦" + guard() + "›"
	case 6, 7:
		g.names++
		name, set := fmt.Sprint("v", g.names), pick(g, []string{"0..2", g.expr("SI", 2, scope)})
		return fmt.Sprintf(`(\E %s \in %s : %s)`, name, set, g.action(unset, depth-1, append(slices.Clone(scope), named{name, "I"})))
	case 8:
		return "Delay(1, " + rest() + ")"
	}
	first := g.fill(pick(g, assignments[unset[0]]), "", 1, scope)
	scope = slices.Clone(scope)
	for _, v := range variables {
		if v.text == unset[0] {
			scope = append(scope, named{v.text + "'", v.sort})
		}
	}
	return "(" + first + ` /\ ` + g.action(unset[1:], depth, scope) + ")"
}

// In these forms, ACTION and SUBSCRIPT stand for one of the lists of those names.
var (
	actions = []string{
		"A", "B(1)", "B(n)", "C", "Next", "n' = (n + 1) % 3", `n' = 1 /\ UNCHANGED f`, `f' = <<0, 1>> /\ n' = n`, `s' \subseteq {1} /\ s' # s`,
		`n' \in 0..2 /\ (Sum({n}) > 1)'`, `UNCHANGED vars /\ n > 0`, `Then‹A¦B(0)›`,
	}
	subscripts = []string{"vars", "n", "f", "<<s, f>>"}
	safeForms  = []string{
		`n < 2 \/ $B`, `s = {0, 1} => $B`, `$B /\ $B`, `ENABLED <<ACTION>>_SUBSCRIPT \/ n = 0`, `Can‹ACTION› \/ $B`, `~Can‹ACTION› \/ n < 2`,
		`Able(2) \/ n = 0`, `Able(0) => n < 2`, `Later(1, ACTION) \/ s = {}`,
	}
	steadyForms = []string{"$B", "ACTION", `(Can‹ACTION›)' \/ $B`, `Can‹ACTION› => $B`}
	liveForms   = []string{
		"Fair‹ACTION¦SUBSCRIPT›", "Strong‹ACTION¦SUBSCRIPT›", `\A p \in 0..1 : Fair‹B(p)¦SUBSCRIPT›`, "Each(1)",
		"[]<>$B", "<>[]$B", "$B ~> $B", "[]<><<ACTION>>_SUBSCRIPT", "<>[][ACTION]_SUBSCRIPT", "[]($B => []$B)", "<>[]~Can‹ACTION›",
		"Fair‹ACTION¦SUBSCRIPT› => <>$B", `Strong‹ACTION¦SUBSCRIPT› \/ <>[]$B`,
	}
	fairnessForms = []string{
		"Fair‹Next¦vars›", "TRUE", `Fair‹A¦vars› /\ Strong‹B(1)¦n›`, "Strong‹Next¦SUBSCRIPT›", "Each(1)", "Fair‹ACTION¦SUBSCRIPT›",
	}
	initForms = []string{`n = 0 /\ s = {} /\ f = <<0, 0>>`, `TypeOK /\ n = f[1] /\ s = {n}`, `s = {0} /\ (n = 0 \/ n = 2) /\ f = [k \in 1..2 |-> 1]`}
	// Each mapping keeps its variable's sort.
	mappings = map[string][]string{
		"n": {"n", "f[1]", "(n + 1) % 3", "1", "Cardinality(s)", "Delay(1, n)", "$I % 3"},
		"s": {"s", "{f[1]}", "{}", `$SI \cap {0, 1}`},
		"f": {"f", "<<n, n>>", "<<n, f[1]>>", "<<1, 0>>", `[k \in 1..2 |-> f[3 - k]]`, "<<$I % 2, n>>"},
	}
)

func (g *generator) formula(forms []string, scope []named) string {
	text := word.ReplaceAllStringFunc(pick(g, forms), func(w string) string {
		if w == "ACTION" {
			return "(" + pick(g, actions) + ")"
		}
		if before, found := strings.CutSuffix(w, "SUBSCRIPT"); found {
			return before + pick(g, subscripts)
		}
		return w
	})
	return g.fill(text, "", 1, scope)
}

// module writes the actions of a spec, and the formulas to check: Safe, Always, Steady and Live.
func (g *generator) module() string {
	action := func(scope ...named) string {
		return g.action(rapid.Permutation([]string{"n", "s", "f"}).Draw(g.T, "order"), 2, slices.Concat(variables, scope))
	}
	return strings.Join([]string{
		"A == " + action(),
		"B(p) == " + action(named{"p", "I"}),
		"C == " + pick(g, []string{`\E p \in 0..2 : IF p = 1 THEN A ELSE B(p)`, `\E p, q \in 0..1 : p # q /\ B(p + q)`, `\A p \in 0..1 : A \/ B(p)`}),
		"Next == " + pick(g, []string{`A \/ \E p \in 0..2 : B(p)`, `C \/ FALSE`, `A \/ \E p \in s : B(p)`, `<<A>>_n \/ B(n + 1)`, `C`}),
		"RECURSIVE Able(_), Later(_, _), Each(_)",
		`Able(k) == IF k < 0 THEN FALSE ELSE Can‹B(k)› \/ Able(k - 1)`,
		"Later(k, step) == IF k = 0 THEN Can‹step› ELSE Later(k - 1, step)",
		`Each(k) == IF k < 0 THEN TRUE ELSE Fair‹B(k)¦vars› /\ Each(k - 1)`,
		"Safe == " + g.formula(safeForms, variables),
		"Always == []Safe",
		"Steady == [][" + g.formula(steadyForms, append([]named{{"n'", "I"}, {"s'", "SI"}}, variables...)) + "]_<<n, f>>",
		"Live == " + g.formula(liveForms, variables),
		"",
	}, "\n")
}

// Each of these reaches the definition OP of the module Abstract, with the mapping in MN, MS and MF.
var refinementForms = []struct{ definitions, use string }{
	{"I == INSTANCE Abstract WITH n <- MN, s <- MS, f <- MF", "I!OP"},
	{"I(a, b) == INSTANCE Abstract WITH n <- a, s <- MS, f <- b", "I(MN, MF)!OP"},
	{"I == INSTANCE Middle WITH n <- MN, s <- MS, f <- MF", "I!J!OP"},
	{"I(a) == INSTANCE Middle WITH n <- MN, s <- a, f <- MF", "I(MS)!J!OP"},
	{"", "LET I == INSTANCE Abstract WITH n <- MN, s <- MS, f <- MF IN I!OP"},
	{"I == INSTANCE Abstract WITH n <- MapN, s <- MapS, f <- MapF", "I!OP"},
}

// spec is the module Root, and the formulas to check on it, which are its own or those of the module Abstract under a mapping.
type spec struct {
	modules map[string]string
	refines bool
}

var checked = []string{"Safe", "Always", "Steady", "Live"}

func drawSpec(t *rapid.T) spec {
	g := &generator{T: t}
	s := spec{modules: map[string]string{}, refines: rapid.Bool().Draw(t, "refines")}
	root := g.module() + strings.Join([]string{
		"Init == " + pick(g, initForms),
		"Fairness == " + g.formula(fairnessForms, variables),
		`Spec == Init /\ [][Next]_vars /\ Fairness`,
		"Odd == " + g.illTyped(2),
		`Padding == \A a, b, c \in 0..3 : Twice(LAMBDA k : k + a * n, b) + Sum({c, n}) >= 0`,
		"",
	}, "\n")
	use := "OP"
	if s.refines {
		s.modules["Abstract"], s.modules["Middle"] = g.module(), "J == INSTANCE Abstract"
		mapping := func(variable string) string { return g.mapping(pick(g, mappings[variable])) }
		mapped := strings.NewReplacer("MN", mapping("n"), "MS", mapping("s"), "MF", mapping("f"))
		form := pick(g, refinementForms)
		root += mapped.Replace("MapN == MN\nMapS == MS\nMapF == MF\n" + form.definitions + "\n")
		use = mapped.Replace(form.use)
	}
	for _, name := range checked {
		root += "Check" + name + " == " + strings.Replace(use, "OP", name, 1) + "\n"
	}
	s.modules["Root"] = root
	return s
}

// mapping leaves a plain name or tuple without parentheses, as a person would.
func (g *generator) mapping(form string) string {
	if !strings.Contains(form, "$") {
		return form
	}
	return g.fill(form, "", 1, variables)
}
