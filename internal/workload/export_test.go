package workload

import (
	"fmt"
	"regexp"
)

// ofTheProcess matches what a log takes from the process, and not from the run: a stack dump with its
// addresses, and the host that each run of crowd has to itself, since the library counts watches by host.
var ofTheProcess = regexp.MustCompile(`goroutine \d+ \[running\].*|crowd-\d+`)

// Events stands for all that happened in a trial under the scheduler: its steps, and what the code logged.
func (t *Trial) Events() string {
	return fmt.Sprintln(t.outcome.Digest) + ofTheProcess.ReplaceAllString(t.log, "")
}
