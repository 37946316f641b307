package reference

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// A sort is the type of an expression, in prefix form: B Boolean, I integer, W string, M model value,
// and Sx set of x, Qx sequence of x, Fx function from integers to x, Gx function from model values to x, Rx record.
var sorts = strings.Fields("I B SI I QI FI W M SM RI GI SSI SQI QSI FSI SRI RQI FFI SFI SW GRI SB")

// forms lists ways to write an expression of each sort. In a form, $x is an operand of sort x, where T is the
// element's sort and U any one sort. #x is a new name of sort x, in scope for the operands after the next one.
// Each list starts with a form that needs only operands of simpler sorts.
var forms = map[byte][]string{
	'B': {
		"TRUE", "FALSE", "$U = $U", "$U # $U", "$I < $I", "$I <= $I", "$I > $I", "$I >= $I", "~($B)", `$B /\ $B`, `$B \/ $B`,
		"$B => $B", "$B <=> $B", `$U \in $SU`, `$U \notin $SU`, `$SU \subseteq $SU`, `\A #U \in $SU : $B`, `\E #U \in $SU : $B`,
		`\A #I \in 1..2 : $B`, `\E #M \in {m1, m2} : $B`, `\E <<#I, #I>> \in $SI \X {0, 2} : $B`,
	},
	'I': {
		"1", "0", "2", "3", "-1", "70", "$I + $I", "$I - $I", "$I * $I", "-$I", `$I \div 2`, "$I % 3", "Cardinality($SU)", "Len($QU)",
		`CHOOSE #I \in $SI \cup {1} : $B`, "Sum($SI)", "f[1 + ($I % 2)]",
	},
	'W': {`"a"`, `"b"`, `""`, `"é"`},
	'M': {"m1", "m2"},
	'S': {
		"{$T}", "{}", "{$T, $T, $T}", `$ST \cup $ST`, `$ST \cap $ST`, `$ST \ $ST`, "UNION $SST", `{#T \in $ST : $B}`, "Image($SU, LAMBDA ^U : $T)",
		"Range($QT)", "Range($FT)",
	},
	'Q': {
		"<<$T>>", "<<>>", "<<$T, $T, $T>>", "Append($QT, $T)", `$QT \o $QT`, "Tail(Append($QT, $T))", "SubSeq($QT, 2, $I % 3)",
		"SelectSeq($QT, LAMBDA ^T : $B)", `[#I \in 1..($I % 4) |-> $T]`, "[$QT EXCEPT ![$I] = &T$T]",
	},
	'F': {"0 :> $T", `[#I \in $SI |-> $T]`, "$QT", "$FT @@ $FT", "$I :> $T", "[$FT EXCEPT ![$I] = &T$T, ![1] = &T$T]"},
	'G': {"(m1 :> $T) @@ (m2 :> $T)", `[#M \in {m1, m2} |-> $T]`, "[$GT EXCEPT ![$M] = &T$T]"},
	'R': {"[a |-> 1, b |-> $T]", "[b |-> $T, a |-> $I]", "[$RT EXCEPT !.a = &I$I, !.b = &T$T]", `("a" :> $I) @@ ("b" :> $T)`},
}

// Further forms for sets of one kind of element, and for every sort (which T then stands for).
var (
	setForms = map[byte][]string{
		'I': {"0..2", "$I..($I % 5)", "DOMAIN $FU", "DOMAIN $QU"},
		'B': {"BOOLEAN"},
		'W': {"DOMAIN $RU"},
		'M': {"DOMAIN $GU"},
		'S': {"SUBSET $ST"},
		'Q': {`$ST \X $ST`, "[1..2 -> $ST]"},
		'F': {"[$SI -> $ST]"},
		'G': {"[{m1, m2} -> $ST]"},
		'R': {"[a : $SI, b : $ST]"},
	}
	anyForms = []string{
		"IF $B THEN $T ELSE $T", "CASE $B -> $T [] OTHER -> $T", "LET #U == $U IN $T", "Head(Append($QT, $T))", "($FT @@ (1 :> $T))[1]",
		"$RT.b", "$GT[$M]", "Twice(LAMBDA ^T : $T, ~$T)", "<<$T, $T>>[1 + ($I % 2)]", "Delay($I % 3, $T)",
	}
)

// illForms compare the sort U with V, which is like it only in part.
var illForms = []string{
	"$U = $V", `$U \in $SV`, `$U \notin $SU \cup $SV`, `$U \in {$V, $U}`, "<<$I, $U>> # <<$I, $V>>", `$SU \subseteq $SV`, `$SU \ $SV = {}`,
	`[t |-> $W, v |-> $U] \in {[t |-> $W, v |-> $V], [t |-> $W, v |-> $U]}`, `[t |-> $I, v |-> $U] \notin [t : $SI, v : $SV]`,
	"Cardinality({$U, $V}) < 3", `$U \in DOMAIN ($V :> 1)`, "{$U, $U} = {$V}", `<<$U>> \in [1..1 -> $SV]`, `{$U} \in SUBSET $SV`,
}

type named struct{ text, sort string }

type generator struct {
	*rapid.T
	names int
}

var variables = []named{{"n", "I"}, {"s", "SI"}, {"f", "QI"}, {"f", "FI"}, {"f[1]", "I"}}

// In a form, ^x is a new name and &x is @, both in scope at once; ~$ leaves the scope of all new names.
var placeholder = regexp.MustCompile(`(~\$|[$#^&])([A-Z]+)`)

func pick[T any](g *generator, choices []T) T { return rapid.SampledFrom(choices).Draw(g.T, "choice") }

func (g *generator) expr(sort string, depth int, scope []named) string {
	inScope := keep(scope, func(n named) bool { return n.sort == sort })
	if len(inScope) > 0 && rapid.IntRange(0, max(depth, 0)+1).Draw(g.T, "leaf") < 2 {
		return inScope[len(inScope)-1-rapid.IntRange(0, len(inScope)-1).Draw(g.T, "name")].text
	}
	choices, element := forms[sort[0]], sort[1:]
	switch kind := rapid.IntRange(0, 5).Draw(g.T, "kind"); {
	case depth <= 0 && element != "":
		choices = choices[:1]
	case depth <= 0:
		choices = keep(choices, func(form string) bool { return !strings.Contains(form, "$") })
	case kind == 5:
		choices, element = []string{identityName(rapid.IntRange(0, len(identities)-1).Draw(g.T, "identity")) + "($T)"}, sort
	case kind == 4:
		choices, element = anyForms, sort
	case kind == 3 && sort[0] == 'S':
		choices, element = setForms[sort[1]], sort[2:]
	default:
		choices = slices.Clone(choices)
		slices.Reverse(choices) // rapid favours the first
	}
	return g.fill(pick(g, choices), element, depth-1, scope)
}

func (g *generator) fill(form, element string, depth int, outer []named) string {
	concrete := strings.NewReplacer("T", element, "U", pick(g, sorts))
	scope := slices.Clone(outer)
	var pending []named
	return "(" + placeholder.ReplaceAllStringFunc(form, func(match string) string {
		parts := placeholder.FindStringSubmatch(match)
		sort := concrete.Replace(parts[2])
		g.names++
		name := named{fmt.Sprint("v", g.names), sort}
		switch parts[1] {
		case "#":
			pending = append(pending, name)
			return name.text
		case "^":
			scope = append(scope, name)
			return name.text
		case "&":
			scope = append(keep(scope, func(n named) bool { return n.text != "@" }), named{"@", sort})
			return ""
		case "~$":
			return g.expr(sort, depth, outer)
		}
		operand := g.expr(sort, depth, scope)
		scope, pending = append(scope, pending...), nil
		return operand
	}) + ")"
}

// illTyped writes a comparison of values whose kinds differ at some depth.
func (g *generator) illTyped(depth int) string {
	sort := pick(g, sorts)
	other := sort[:rapid.IntRange(0, len(sort)-1).Draw(g.T, "shared")] + pick(g, []string{"I", "W", "B", "M", "SI", "QI", "RI"})
	form := placeholder.ReplaceAllStringFunc(pick(g, illForms), strings.NewReplacer("U", sort, "V", other).Replace)
	return g.fill(form, "", depth, variables)
}
