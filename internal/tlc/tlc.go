// Package tlc reads what TLC prints, so that its results can be compared with ours.
package tlc

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/model"
)

// Result is the outcome of one run of TLC.
type Result struct {
	Verdict     model.Verdict
	Violated    string // empty if TLC does not say
	Distinct    int
	TraceLength int
	// Message is the first line of TLC's complaint, if it made one.
	Message string
}

// complaints are tried in order on TLC's first error. A submatch is what was violated.
var complaints = []struct {
	verdict model.Verdict
	pattern string
}{
	{model.Invariant, `^Invariant (\S+) is violated`},
	{model.Property, `^(?:Action property|Property) (.+?) is violated`},
	{model.Property, `^Temporal propert(?:y|ies) (?:(.+?) )?w(?:as|ere) violated`},
	{model.Deadlock, `^Deadlock reached`},
	{model.Assumption, `^Assumption .* is false`},
	{model.Assumption, `^Postcondition (\S+) .* is false`},
	{model.Assertion, `^The first argument of Assert evaluated to FALSE`},
}

// Parse reads the output of a run. It is an error if the output holds no verdict.
// TLC calls a broken []P an invariant even if the configuration lists it as a property.
func Parse(output []byte) (Result, error) {
	text := strings.ReplaceAll(string(output), "\r\n", "\n")
	var result Result
	if counts := regexp.MustCompile(`(?m)^[\d,]+ states generated, ([\d,]+) distinct states found`).FindAllStringSubmatch(text, -1); counts != nil {
		result.Distinct, _ = strconv.Atoi(strings.ReplaceAll(counts[len(counts)-1][1], ",", ""))
	}
	_, complaint, failed := strings.Cut("\n"+text, "\nError: ")
	if !failed {
		if !strings.Contains(text, "Model checking completed. No error has been found.") {
			return result, noVerdict(text)
		}
		result.Verdict = model.OK
		return result, nil
	}
	result.Verdict = model.Error
	result.Message, _, _ = strings.Cut(complaint, "\n")
	for _, c := range complaints {
		if match := regexp.MustCompile(c.pattern).FindStringSubmatch(result.Message); match != nil {
			result.Verdict, result.Violated = c.verdict, strings.Join(match[1:], "")
			break
		}
	}
	if result.Verdict == model.Error && strings.Contains(complaint, "The first argument of Assert evaluated to FALSE") {
		result.Verdict = model.Assertion
	}
	for i, state := range regexp.MustCompile(`(?m)^State (\d+): <`).FindAllStringSubmatch(complaint, -1) {
		if state[1] != strconv.Itoa(i+1) { // the trace of a later error
			break
		}
		result.TraceLength++
	}
	if strings.Contains(result.Message, "by the initial state") {
		result.TraceLength = 1
	}
	return result, nil
}

func noVerdict(text string) error {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if lines[0] == "" {
		return errors.New("TLC printed nothing")
	}
	return fmt.Errorf("TLC gave no verdict; its output ends:\n%s", strings.Join(lines[max(0, len(lines)-5):], "\n"))
}
