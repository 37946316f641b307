package reference

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/tlc"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/internal/search"
)

var tlcCommand = flag.String("tlc", "", "a shell command that starts TLC, to compare generated specs with")

// A difference does not end the run, since each spec takes TLC a while.
func TestBesideTLC(test *testing.T) {
	if *tlcCommand == "" {
		test.Skip("no TLC was named with -tlc")
	}
	counts, folder := map[string]int{}, test.TempDir()
	defer func() {
		for _, kind := range slices.Sorted(maps.Keys(counts)) {
			test.Logf("%5d  %s", counts[kind], kind)
		}
	}()
	rapid.Check(test, func(t *rapid.T) {
		s, o, expectations := drawJudged(t)
		x := expectations[rapid.Uint32().Draw(t, "check")%uint32(len(expectations))]
		written := style{name: "for TLC", strict: true}
		ours := o.requireRight(t, s, written, x, []setting{defaultSetting()})
		files := written.files(s.modules)
		files["Root.cfg"] = &fstest.MapFile{Data: fmt.Appendf(nil, "%s%s CHECK_DEADLOCK %s", constants, written.config(x), strings.ToUpper(fmt.Sprint(x.deadlock)))}
		theirs := runTLC(t, filepath.Join(folder, "run"), files)
		kind := compareWithTLC(s, x, ours, theirs)
		if kind == unexplained {
			test.Errorf("%s: TLC gives %+v, but the engine and the reference give %+v with trace %v\nRoot:\n%s\nAbstract:\n%s",
				x.config, theirs, ours, ours.Trace, s.modules["Root"], s.modules["Abstract"])
		}
		counts[kind]++
	})
}

func runTLC(t *rapid.T, folder string, files fstest.MapFS) tlc.Result {
	defer os.RemoveAll(folder)
	if err := os.CopyFS(folder, files); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", *tlcCommand+" -workers 1 -noGenerateSpecTE Root.tla")
	cmd.Dir = folder
	output, _ := cmd.CombinedOutput() // it fails for each violation
	result, err := tlc.Parse(output)
	if err != nil {
		t.Fatal(err)
	}
	if result.Verdict == model.Error {
		result.Message = string(output)
	}
	return result
}

// refusals are what TLC says of specs that have a meaning, which the reference evaluator finds.
var refusals = []struct{ kind, pattern string }{
	{"a temporal formula outside its forms", `cannot handle the temporal formula|must be of forms`},
	{"an action that is passed through a recursion to ENABLED", `is not a state predicate`},
	{"an invariant that is constant", `is equal to FALSE`},
	{"a property that is a tautology", `tautology`},
	{"an ENABLED whose action leaves a variable open", `does not specify the primed value`},
	{"to compare values that other parts tell apart", mixedKinds},
}

const mixedKinds = `Attempted to (check equality|compare|check if)`

const unexplained = "differ, with no known explanation"

// compareWithTLC names the kind of agreement or difference.
func compareWithTLC(s spec, x expectation, ours search.Outcome, theirs tlc.Result) string {
	verdict := search.Verdict(theirs.Verdict)
	if verdict == search.Invariant && strings.HasPrefix(x.config, "PROPERTY") {
		verdict = search.Property // as TLC calls a broken []P
	}
	switch {
	case verdict == search.OK && ours.Verdict == search.OK && theirs.Distinct == ours.Stats.Distinct,
		verdict != search.OK && slices.Contains(x.verdicts, verdict) && (x.length == 0 || verdict == search.Error || theirs.TraceLength == x.length):
		return "agree"
	case verdict == search.OK && ours.Verdict == search.Incomplete:
		return "TLC passes liveness though no behaviour is fair"
	}
	for _, refusal := range refusals {
		if refusal.pattern == mixedKinds && x.config != "INVARIANT Odd" {
			continue
		}
		if verdict == search.Error && regexp.MustCompile(refusal.pattern).MatchString(theirs.Message) {
			return "TLC refuses " + refusal.kind
		}
	}
	if composesBeyondTLC(s, x) {
		return `TLC fails or errs on \cdot under ENABLED, fairness or a mapping`
	}
	return unexplained
}

// composesBeyondTLC reports whether a formula that is checked has \cdot under ENABLED, fairness or a mapping.
func composesBeyondTLC(s spec, x expectation) bool {
	_, name, _ := strings.Cut(x.config, "Check")
	names := map[string]string{"Safe": "Safe", "Always": "Safe", "Steady": "Steady", "Live": "Live|Fairness"}[name]
	before := `(‹|ENABLED <<|Later\(1, )`
	if s.refines {
		before = ""
	}
	pattern := regexp.MustCompile(`(?m)^(` + names + `) == .*` + before + `\(Then‹`)
	return pattern.MatchString(s.modules["Root"] + s.modules["Abstract"])
}
