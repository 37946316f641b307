package workload

import "fmt"

// Events stands for all that happened in a trial under the scheduler: its steps, and what the code logged.
func (t *Trial) Events() string { return fmt.Sprintln(t.outcome.Digest) + t.log }
