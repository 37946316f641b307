package weakening_test

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/toytest"
	"github.com/lockstep/lockstep/internal/weakening"
)

type edit = toytest.Edit

const (
	spec         = toytest.Spec
	config       = toytest.Config
	manifestFile = toytest.Manifest
)

func compare(t *testing.T, base, change []edit) *weakening.Comparison {
	open := func(edits []edit) *catalog.Catalog {
		c, err := catalog.Open(module.At(toytest.Copy(t, edits...)), "toy", manifestFile)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	return &weakening.Comparison{Base: open(base), Changed: open(slices.Concat(base, change))}
}

// expect wants an objection with these words or, if there are none, no objection.
func expect(t *testing.T, c *weakening.Comparison, words string) {
	t.Helper()
	objections := append(c.Checks.With(verdict.Fail), c.Checks.With(verdict.Incomplete)...)
	causes := lists.Map(objections, func(objection verdict.Check) string { return objection.Cause })
	if words == "" && len(causes) > 0 {
		t.Error(causes)
	}
	toytest.Contains(t, strings.Join(causes, "\n"), words)
}

func TestAWeakerJudgeIsNamed(t *testing.T) {
	const property = `NoLostUpdate == value = Cardinality(In({"done"}))`
	bounded := []edit{{spec, property, "Most == 2\nSmall == value <= Most\n" + property}, {config, "INVARIANT", "CONSTRAINT Small\nINVARIANT"}}
	instanced := []edit{
		{toy.Dir + "/Limits.tla", "", "---- MODULE Limits ----\nEXTENDS Naturals\nLow(n) == n < 3\n====\n"},
		{toy.Dir + "/Gauge.tla", "", "---- MODULE Gauge ----\nEXTENDS Naturals, Limits\nVARIABLE level\nSafe == Low(level)\n====\n"},
		{spec, property, "level == value\nG == INSTANCE Gauge\nNoLostUpdate == G!Safe"},
	}
	unicode := []edit{{spec, property, "Low(n) ≜ n ≤ 2\nNoLostUpdate ≜ Low(value)"}}
	stepwise := []edit{{spec, "<>[]Quiet", "[][value' >= value]_vars"}, {spec, "[Next]_vars", "[Next]_<<pc, seen, value, locked>>"}}
	ownNext := []edit{{spec, "Next ==", "Step =="}, {spec, "[Next]_vars", "[Step]_vars"}, {spec, "Finishes == <>[]Quiet", "Next == value' >= value\nFinishes == [][Next]_vars"}}
	refining := []edit{
		{toy.Dir + "/Rising.tla", "", "---- MODULE Rising ----\nEXTENDS Naturals\nVARIABLE level\nNext == level' = level + 1\nSpec == [][Next]_level\n====\n"},
		{spec, property, "R == INSTANCE Rising WITH level <- value\nRises == R!Spec\n" + property},
		{config, "INVARIANT", "PROPERTY Rises INVARIANT"},
	}
	limited := func(definitions, settings string) []edit {
		return []edit{{spec, "CONSTANTS", "CONSTANTS Limit,"}, {spec, property, definitions}, {config, "CONSTANTS", "CONSTANTS " + settings}}
	}
	asserting := []edit{{spec, "EXTENDS", "EXTENDS TLC,"}, {spec, "seen[w] + 1", `IF Assert(value < 3, "lost") THEN seen[w] + 1 ELSE 0`}}
	const capped = "NoLostUpdate == value <= Limit"
	mutants := func(settings string) edit {
		return edit{manifestFile, `"spec"`, `"mutants": {` + settings + `}, "spec"`}
	}
	moved := []edit{{manifestFile, "Counter.tla", "new/Counter.tla"}}
	for _, name := range []string{spec, config} {
		text, err := os.ReadFile("../../" + name)
		if err != nil {
			t.Fatal(err)
		}
		moved = append(moved, edit{toy.Dir + "/new/" + path.Base(name), "", string(text)})
	}
	raised := []edit{{config, "Limit = 2", "Limit = 99"}}
	for name, c := range map[string]struct {
		base, change []edit
		want         string // empty if there is no objection
	}{
		"lower percent":     {nil, []edit{mutants(`"percent": 80`)}, "80% of the planted bugs must be caught, where it was 90%"},
		"fewer places":      {nil, []edit{mutants(`"in": ["../counter:New"]`)}, "no longer planted in the whole library"},
		"an exception":      {nil, []edit{mutants(`"except": ["../counter:New"]`)}, "no longer planted in internal/toy/counter:New"},
		"higher percent":    {nil, []edit{mutants(`"percent": 95`)}, ""},
		"moved":             {nil, moved, ""},
		"moved and weaker":  {nil, append(slices.Clone(moved), edit{toy.Dir + "/new/Counter.tla", "value = Cardinality", "value <= Cardinality"}), "NoLostUpdate is redefined"},
		"moved, with a bug": {nil, append(slices.Clone(moved), edit{toy.Dir + "/new/Counter.tla", "value = Cardinality", "value <= Cardinality"}, edit{toy.Dir + "/new/Counter.tla", "seen[w] + 1", "seen[w]"}), "the changed spec breaks NoLostUpdate"},
		"comments":          {nil, []edit{{spec, property, "(* a (* nested *) == comment *)\n" + property + ` \* "more`}}, ""},
		"line ends":         {nil, []edit{{spec, property + "\n", "\r\n  " + property + "\r\n"}, {spec, "----", "\ufeffnotes (* above\n----"}}, ""},
		"renamed helper":    {[]edit{{spec, property, "Done == In({\"done\"})\nNoLostUpdate == value = Cardinality(Done)"}}, []edit{{spec, "Done ==", "Over =="}, {spec, "(Done)", "(Over)"}}, ""},
		"larger bound":      {bounded[:1], []edit{{spec, "Most == 2", "Most == 3"}}, ""},
		"added property":    {nil, []edit{{spec, property, property + "\nSane == value >= 0"}, {config, "INVARIANT", "INVARIANT Sane"}}, ""},
		"added constant":    {nil, []edit{{spec, "CONSTANTS", "CONSTANTS Extra,"}, {config, "CONSTANTS", "CONSTANTS Extra = {x}"}}, ""},
		"removed":           {nil, []edit{{config, "PROPERTY Finishes", `\* PROPERTY Finishes`}}, "the property Finishes is removed"},
		"redefined":         {nil, []edit{{spec, "value = Cardinality", "value <= Cardinality"}}, "NoLostUpdate is redefined"},
		"helper":            {nil, []edit{{spec, `In({"waiting", "reading", "writing"})`, `In({})`}}, "Finishes is redefined"},
		"behind a LET":      {[]edit{{spec, property, "NoLostUpdate ==\nLET\nunused == 1\nIN value < 3"}}, []edit{{spec, "value < 3", "value < 4"}}, "NoLostUpdate is redefined"},
		"infix helper":      {[]edit{{spec, property, "a ++ b == a + b\nNoLostUpdate == (value ++ 1) < 4"}}, []edit{{spec, "== a + b", "== 0"}}, "NoLostUpdate is redefined"},
		"indented anew":     {[]edit{{spec, property, "NoLostUpdate ==\n  /\\ TRUE\n  /\\ \\/ TRUE\n     \\/ TRUE\n  /\\ value < 3"}}, []edit{{spec, "\n  /\\ value < 3", "\n        /\\ value < 3"}}, "NoLostUpdate is redefined"},
		"overridden":        {nil, []edit{{spec, property, property + "\nYes == TRUE"}, {config, "CONSTANTS", "CONSTANTS Quiet <- Yes"}}, "replaces the definition of Quiet"},
		"stand-in":          {[]edit{{spec, property, property + "\nCalm == Cardinality(In({\"reading\"})) = 0"}, {config, "CONSTANTS", "CONSTANTS Quiet <- Calm"}}, []edit{{spec, "})) = 0", "})) >= 0"}}, "Finishes is redefined"},
		"smaller vars":      {stepwise, []edit{{spec, "vars == <<pc, seen, value, locked>>", "vars == <<pc, seen, locked>>"}}, "Finishes is redefined"},
		"mapped by name":    {instanced, []edit{{spec, "level == value", "level == 0"}}, "NoLostUpdate is redefined"},
		"extended second":   {instanced, []edit{{toy.Dir + "/Limits.tla", "n < 3", "TRUE"}}, "NoLostUpdate is redefined"},
		"same instance":     {instanced, []edit{{spec, "Quiet ==", "Unused == 1\nQuiet =="}}, ""},
		"Unicode helper":    {unicode, []edit{{spec, "≜ n ≤ 2", "≜ TRUE"}}, "NoLostUpdate is redefined"},
		"other spelling":    {unicode, []edit{{spec, "Low(n) ≜ n ≤ 2", "Low(m) == (m =< 2)"}}, ""},
		"prefix helper":     {[]edit{{spec, property, "a ^+ == a + 1\nNoLostUpdate == (value^+) < 4"}}, []edit{{spec, "== a + 1", "== 0"}}, "NoLostUpdate is redefined"},
		"recursive":         {[]edit{{spec, property, "RECURSIVE Up(_)\nUp(n) == IF n = 0 THEN 0 ELSE 1 + Up(n - 1)\nNoLostUpdate == Up(value) < 3"}}, []edit{{spec, "1 + Up", "0 + Up"}}, "NoLostUpdate is redefined"},
		"nested module":     {[]edit{{spec, property, "---- MODULE Inner ----\nLow(n) == n < 3\n====\nI == INSTANCE Inner\nNoLostUpdate == I!Low(value)"}}, []edit{{spec, "n < 3", "TRUE"}}, "NoLostUpdate is redefined"},
		"abstract Next":     {refining, []edit{{toy.Dir + "/Rising.tla", "level' = level + 1", "TRUE"}}, "Rises is redefined"},
		"inside a module":   {instanced, []edit{{spec, "level == value", "level == value\nYes(n) == TRUE"}, {config, "CONSTANTS", "CONSTANTS Low <- [Limits] Yes"}}, "replaces the definition of Limits!Low"},
		"built-in":          {nil, []edit{{spec, property, "Few == 0..1\n" + property}, {config, "CONSTANTS", "CONSTANTS Nat <- Few"}}, "replaces the definition of Nat"},
		"blunted vars":      {stepwise, []edit{{spec, "vars == <<pc, seen, value, locked>>", "vars == <<pc, seen, 0 * value, locked>>"}}, "Finishes is redefined"},
		"reordered vars":    {stepwise, []edit{{spec, "vars == <<pc, seen, value, locked>>", "vars == <<locked, <<pc, seen, value>> >>"}}, ""},
		"no deadlock":       {[]edit{{config, "CHECK_DEADLOCK FALSE", ""}}, []edit{{config, "INVARIANT", "CHECK_DEADLOCK FALSE INVARIANT"}}, "now has CHECK_DEADLOCK FALSE"},
		"postcondition":     {[]edit{{spec, property, "Over == TRUE\n" + property}, {config, "INVARIANT", "POSTCONDITION Over INVARIANT"}}, []edit{{config, "POSTCONDITION Over", ""}}, "the property Over is removed"},
		"moved variables":   {nil, []edit{{spec, "seen[w] + 1", "seen[w]"}, {spec, "value = Cardinality", "value <= Cardinality"}, {spec, "VARIABLES pc, seen, value,", "VARIABLES value, pc, seen,"}}, "the changed spec breaks NoLostUpdate"},
		"now a PROPERTY":    {nil, []edit{{config, "INVARIANT", "PROPERTY"}}, "NoLostUpdate is no longer an INVARIANT"},
		"Next as a helper":  {ownNext, []edit{{spec, "Next == value' >= value", "Next == TRUE"}}, "Finishes is redefined"},
		"fairness in Init":  {nil, []edit{{spec, "/\\ locked = FALSE", "/\\ locked = FALSE /\\ <>(value = 2)"}}, "Spec now assumes something else"},
		"more fairness":     {nil, []edit{{spec, "WF_vars(Read(w))", "WF_vars(Read(w)) /\\ WF_vars(Start(w))"}}, "Spec now assumes something else"},
		"no masker":         {nil, []edit{{manifestFile, `, "maskers": ["Locking"]`, ""}}, "no longer tried without Locking"},
		"short scenario":    {nil, []edit{{manifestFile, `, "Start", "Read(b)", "Write(b)"`, ""}}, "one-by-one is made shorter"},
		"hidden bug":        {nil, []edit{{spec, "seen[w] + 1", "seen[w]"}, {spec, "value = Cardinality", "value <= Cardinality"}}, "the changed spec breaks NoLostUpdate"},
		"raised limit":      {limited(capped, "Limit = 2"), raised, "NoLostUpdate is redefined through the constant Limit"},
		"raised stand-in":   {limited("Most == 2\n"+capped, "Limit <- Most"), []edit{{spec, "Most == 2", "Most == 99"}}, "NoLostUpdate is redefined"},
		"raised override":   {limited("Most == 5\nNoLostUpdate == value <= Most", "Limit = 0 Most = 2"), []edit{{config, "Most = 2", "Most = 99"}}, "replaces the definition of Most"},
		"lifted override":   {limited("Most == 5\nNoLostUpdate == value <= Most", "Limit = 0 Most = 2"), []edit{{config, "Most = 2", ""}}, "NoLostUpdate is redefined"},
		"more exempt":       {limited(`NoLostUpdate == \A w \in Workers \ Limit : seen[w] < 3`, "Limit = {}"), []edit{{config, "Limit = {}", "Limit = {a, b}"}}, "through the constant Limit"},
		"instance's limit":  {append(limited("G == INSTANCE Cap WITH Top <- Limit\nNoLostUpdate == G!Low(value)", "Limit = 2"), edit{toy.Dir + "/Cap.tla", "", "---- MODULE Cap ----\nEXTENDS Naturals\nCONSTANT Top\nLow(n) == n <= Top\n====\n"}), raised, "through the constant Limit"},
		"coarser view":      {append(limited("View == <<pc, seen, locked, value \\div Limit>>\n"+property, "Limit = 2"), edit{config, "INVARIANT", "VIEW View INVARIANT"}), raised, "View is redefined through the constant Limit"},
		"raised bound":      {append(limited("Small == value <= Limit\n"+capped, "Limit = 2"), bounded[1]), raised, ""},
		"more workers":      {nil, []edit{{config, "{a, b}", "{a, b, c}"}}, ""},
		"blunted Assert":    {asserting, []edit{{spec, "value < 3", "TRUE"}}, "is removed or redefined"},
		"removed Assert":    {asserting, []edit{{spec, `Assert(value < 3, "lost")`, "TRUE"}}, "the base's Assert at " + spec},
		"added Assert":      {asserting, []edit{{spec, `Assert(value < 3, "lost")`, `Assert(value >= 0, "") /\ Assert(value < 3, "reworded")`}}, ""},
		"fewer workers":     {nil, []edit{{config, "{a, b}", "{a}"}}, "a smaller bound: " + config + " has Workers = {a}"},
		"smaller literal":   {bounded, []edit{{spec, "Most == 2", "Most == 1"}}, "a smaller bound: Most is 1, where it was 2"},
		"new constraint":    {nil, bounded, "now has CONSTRAINT Small"},
		"its meaning":       {bounded, []edit{{spec, "value <= Most", "value < Most"}}, "Small is redefined"},
		"removed action":    {nil, []edit{{spec, ` \/ Fail(w)`, ""}}, "the action Fail is removed"},
		"unobserved":        {nil, []edit{{manifestFile, `["seen"`, `["value", "seen"`}}, "the variable value is no longer observed"},
		"only reported":     {nil, []edit{{manifestFile, `"internal": {`, `"internal": {"reported": ["Counter!Fail"], `}}, "Fail is no longer driven"},
		"undriven":          {nil, []edit{{manifestFile, `"internal": {`, `"internal": {"actions": ["Counter!Fail"], `}}, "Fail is no longer driven"},
		"no tour":           {nil, []edit{{manifestFile, `"tour"`, `"walk"`}}, "loses the role tour"},
		"deep tour":         {[]edit{{manifestFile, `"check", `, ""}}, []edit{{manifestFile, `"tour"`, `"deep", "tour"`}}, "now left to deep checks"},
		"partial tour":      {nil, []edit{{manifestFile, `"roles"`, `"choices": true, "roles"`}}, "no longer has to be covered"},
		"other goal":        {nil, []edit{{manifestFile, `"Quiet"`, `"NoLostUpdate"`}}, "Quiet is no longer the goal"},
		"no scenario":       {nil, []edit{{manifestFile, "one-by-one", "other"}}, "scenarios/one-by-one is removed"},
		"other library":     {nil, []edit{{manifestFile, "../counter", "../other"}}, "no longer listed as the library"},
	} {
		t.Run(name, func(t *testing.T) {
			comparison := compare(t, c.base, c.change)
			comparison.Manifests()
			if err := comparison.Models(t.Context()); err != nil {
				t.Fatal(err)
			}
			comparison.Narrowings(false)
			expect(t, comparison, c.want)
		})
	}
}

func TestAShrunkModelDoesNotPassWhileTheCodeFollowsTheLargerOne(t *testing.T) {
	states := func(n int) verdict.Checks {
		return verdict.Checks{{System: "toy", Stage: verdict.StageModel, Name: "Counter", Result: verdict.Pass, Count: n}}
	}
	for judged, want := range map[verdict.Result]string{verdict.Pass: "still follows the larger model", verdict.Fail: ""} {
		c := compare(t, nil, nil)
		c.Results(weakening.Runs{Before: states(30), After: states(20), Judged: verdict.Checks{{Stage: verdict.StageConformance, Result: judged}}}, true)
		expect(t, c, want)
	}
}

func TestAWorkloadThatAsksLessIsNamed(t *testing.T) {
	was := program.WorkloadSize{Name: "sum", Runs: 600, RealRuns: 5}
	for want, now := range map[string]program.WorkloadSize{
		"":                                  {Name: "sum", Runs: 700, RealRuns: 5},
		"makes 2 runs, where it made 600":   {Name: "sum", Runs: 2, RealRuns: 5},
		"makes 0 runs on the real back end": {Name: "sum", Runs: 600},
		"is now a control":                  {Name: "sum", Runs: 600, RealRuns: 5, Control: true},
		"histories/sum is removed":          {Name: "other", Runs: 600, RealRuns: 5},
	} {
		c := compare(t, nil, nil)
		c.Workloads(program.System{HasReal: true, Workloads: []program.WorkloadSize{was}}, program.System{Workloads: []program.WorkloadSize{now}})
		expect(t, c, want)
	}
}
