package reference

import (
	"regexp"
	"strings"
	"testing/fstest"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/resolve"
)

// base holds the operators that generated text may use.
const base = `EXTENDS Integers, Sequences, FiniteSets, TLC
Range(g) == {g[k] : k \in DOMAIN g}
Image(set, Of(_)) == {Of(k) : k \in set}
Twice(Op(_), start) == Op(Op(start))
RECURSIVE Sum(_), Last(_), Keep(_, _, _), Delay(_, _)
Sum(set) == IF set = {} THEN 0 ELSE LET k == CHOOSE j \in set : TRUE IN k + Sum(set \ {k})
Last(q) == IF Len(q) = 1 THEN q[1] ELSE Last(Tail(q))
Keep(k, kept, unused) == IF k = 0 THEN kept ELSE Keep(k - 1, kept, unused)
Delay(k, kept) == IF k = 0 THEN kept ELSE Delay(k - 1, kept)
`

// Each of these gives its argument, by way of something that has no value or cannot be listed, but is
// never needed. The reference evaluator takes that on trust, so it does not have to be lazy itself.
var identities = []string{
	`[a |-> x, b |-> 1 \div 0].a`,
	`<<Head(<<>>), x, SUBSET Nat>>[2]`,
	`Keep(2, x, Last(<<>>))`,
	`(IF x = x THEN [k \in Nat |-> x] ELSE <<>>)[3]`,
	`Head(<<[k \in Int |-> <<k, x>>]>>)[-1][2]`,
	`[[k \in 0..2 |-> 1 \div k] EXCEPT ![1] = x][1]`,
	`LET t[i \in 0..1] == [j \in 0..1 |-> IF j = 1 THEN t[i][0] ELSE IF i = 1 THEN t[0][1] ELSE x] IN t[1][1]`,
	`Delay(1, [k \in {1, 2} |-> IF k = 1 THEN x ELSE Last(<<>>)])[1]`,
	`IF 2 \in DOMAIN <<1 \div 0, x>> \cup Last(<<>>) THEN x ELSE 1 \div 0`,
}

const identityPrefix = "Identity"

func identityName(i int) string { return identityPrefix + string(rune('A'+i)) }

// macro is a definition that a spec can be written with or without. A use of it is Name‹first¦second›.
type macro struct{ name, params, body string }

var macros = []macro{
	{"Fair", "act, sub", "WF_<<sub>>(act)"},
	{"Strong", "act, sub", "SF_<<sub>>(act)"},
	{"Can", "act", "ENABLED (act)"},
	{"Then", "first, second", `(first) \cdot (second)`},
	{"Becomes", "variable, val", "(variable)' = (val)"},
	{"Both", "first, second", `(first) /\ (second)`},
}

// style is one way to write a spec. All mean the same.
type style struct {
	name string
	// where says where the macros are defined: in the module itself, in a helper that it extends or instantiates, or nowhere.
	where string
	// padded adds an invariant that always holds, and that makes many terms.
	padded bool
	// strict defines each identity as its argument, for TLC.
	strict bool
}

var styles = []style{
	{name: "with its own definitions", where: "itself"},
	{name: "with the definitions inlined"},
	{name: "with a helper module", where: "extends"},
	{name: "with an instance of a helper module", where: "instance"},
	{name: "with an unrelated invariant", where: "itself", padded: true},
}

var (
	macroUse = regexp.MustCompile(`(\w+)‹([^‹›]*)›`)
	word     = regexp.MustCompile(`\w+`)
)

func (s style) expand(text string) string {
	for macroUse.MatchString(text) {
		text = macroUse.ReplaceAllStringFunc(text, func(use string) string {
			parts := macroUse.FindStringSubmatch(use)
			return s.use(parts[1], strings.Split(parts[2], "¦"))
		})
	}
	return text
}

func (s style) use(name string, args []string) string {
	switch s.where {
	case "itself", "extends":
		return name + "(" + strings.Join(args, ", ") + ")"
	case "instance":
		return "H!" + name + "(" + strings.Join(args, ", ") + ")"
	}
	m := keep(macros, func(m macro) bool { return m.name == name })[0]
	return "(" + word.ReplaceAllStringFunc(m.body, func(w string) string {
		for i, param := range strings.Split(m.params, ", ") {
			if w == param {
				return args[i]
			}
		}
		return w
	}) + ")"
}

func macroDefinitions() (text string) {
	for _, m := range macros {
		text += m.name + "(" + m.params + ") == " + m.body + "\n"
	}
	return text
}

func moduleFile(name, body string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte("---- MODULE " + name + " ----\n" + body + "\n====\n")}
}

// files writes modules that each have the constants m1 and m2 and the variables n, s and f.
func (s style) files(definitions map[string]string) fstest.MapFS {
	library := base
	for i, body := range identities {
		if s.strict {
			body = "x"
		}
		library += identityName(i) + "(x) == " + body + "\n"
	}
	files := fstest.MapFS{"Base.tla": moduleFile("Base", library), "Helper.tla": moduleFile("Helper", macroDefinitions())}
	head := map[string]string{
		"":         "EXTENDS Base\n",
		"itself":   "EXTENDS Base\n" + macroDefinitions(),
		"extends":  "EXTENDS Base, Helper\n",
		"instance": "EXTENDS Base\nH == INSTANCE Helper\n",
	}[s.where]
	for name, text := range definitions {
		files[name+".tla"] = moduleFile(name, head+declarations+s.expand(text))
	}
	return files
}

const declarations = `CONSTANTS m1, m2
VARIABLES n, s, f
vars == <<n, s, f>>
TypeOK == n \in 0..2 /\ s \in SUBSET {0, 1} /\ f \in [1..2 -> 0..1]
`

const constants = "CONSTANTS m1 = m1 m2 = m2 "

// load resolves a module for the engine and for the reference evaluator alike.
func load(files fstest.MapFS, module, config string) *ir.Program {
	isStandard := func(name string) bool {
		module, _, _ := strings.Cut(name, "!")
		return files[module+".tla"] == nil
	}
	return must(resolve.Load(resolve.Input{FS: files, Spec: module + ".tla", ConfigText: constants + config, IsNative: isStandard}))
}

func bodyOf(program *ir.Program, name string) *ir.Expr { return must(program.Lookup(name)).Body }
