package explore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/interleaving"
	"github.com/lockstep/lockstep/internal/lists"
)

// crashed is the end of a process that died before the scheduler could speak, as from a stack overflow.
const crashed sched.End = "crash"

// run is one process's run of a test.
type run struct {
	request sched.Request
	sched.Outcome
	output string
}

func (r *run) result() verdict.Result {
	switch {
	case r.End == sched.Finished:
		return verdict.Pass
	case r.End.Failed():
		return verdict.Fail
	}
	return verdict.Incomplete
}

// once runs the test under one schedule.
func (e *exploration) once(ctx context.Context, request sched.Request) *run {
	r := &run{request: request}
	output := &clip.Tail{Size: clip.LogSize}
	err := e.execute(ctx, r, output)
	r.output = output.String()
	exit, died := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		r.giveUp(fmt.Sprintf("a run took more than %v%s: it loops, or waits for something that the scheduler does not control", e.Timeout, busyAt(r.output)))
	case died && r.End == "":
		r.End = crashed
		r.Cause = "the process died with " + exit.String()
	case err != nil && !died:
		_, cause := verdict.Of(err)
		r.giveUp(cause)
	case r.End == "":
		r.giveUp("the process ended without a word from the scheduler")
	case r.End == sched.Finished:
		r.readVerdict(e.name)
	}
	return r
}

func (r *run) giveUp(cause string) { r.Outcome = sched.Outcome{End: sched.Uncontrolled, Cause: cause} }

func (e *exploration) execute(ctx context.Context, r *run, output *clip.Tail) error {
	file, err := os.CreateTemp(filepath.Dir(e.binary.path), "run")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(json.NewEncoder(file).Encode(r.request), file.Close()); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	cmd := child.Command(ctx, e.binary.path, "-test.v", "-test.paniconexit0", "-test.run="+e.pattern, "-test.skip="+e.Skip)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) } // for the stacks
	cmd.Dir = e.binary.dir
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.Env = append(cmd.Environ(),
		fmt.Sprint(sched.SeedVariable, "=", r.request.Seed),
		sched.FileVariable+"="+file.Name(),
		"GOMAXPROCS=1", // only one goroutine runs at a time, and handing over is quickest on one thread
		"GORACE=atexit_sleep_ms=0",
	)
	runErr := child.Run(ctx, cmd)
	text, err := os.ReadFile(file.Name())
	if err == nil {
		err = json.Unmarshal(text, &r.Outcome) // the request has no End
	}
	return errors.Join(runErr, err)
}

// readVerdict checks that a process which exited well did pass the test. A TestMain may drop the status, or the tests.
func (r *run) readVerdict(test string) {
	failed := func(end sched.TestEnd) bool { return end.Name == test && end.Failed }
	ended := func(end sched.TestEnd) bool { return end.Name == test }
	switch {
	case slices.ContainsFunc(r.Tests, failed):
		r.End = sched.Exited
	case !slices.ContainsFunc(r.Tests, ended):
		r.giveUp(strings.TrimSpace("the test did not run, perhaps because TestMain left it out\n" + r.said()))
	case slices.Contains(r.skipped(), test):
		r.giveUp("the test was skipped\n" + r.said())
	case strings.Contains(r.output, "testing: warning: no tests to run"):
		r.giveUp("no subtest matches")
	case r.skippedAll():
		r.giveUp("every subtest was skipped\n" + r.said())
	}
}

// skipped names the tests and subtests that skipped themselves, or whose bubble did.
func (r *run) skipped() []string {
	skipped := lists.Where(r.Tests, func(end sched.TestEnd) bool { return end.Skipped })
	return lists.Map(skipped, func(end sched.TestEnd) string { return end.Name })
}

// skippedAll reports whether each test that was not skipped only led to one that was.
func (r *run) skippedAll() bool {
	skipped := r.skipped()
	for _, end := range r.Tests {
		leadsTo := func(name string) bool { return strings.HasPrefix(name+"/", end.Name+"/") }
		if !slices.ContainsFunc(skipped, leadsTo) {
			return false
		}
	}
	return true
}

var (
	chatter   = regexp.MustCompile(`(?m)^(=== (RUN|PAUSE|CONT|NAME) .*|\s*--- (PASS|SKIP): .*|PASS|FAIL)\n`)
	testFrame = regexp.MustCompile(`\S+_test\.go:\d+`)
)

// said returns what the test printed.
func (r *run) said() string {
	const shownLines = 60
	return clip.Lines(clip.Printable(strings.TrimRight(chatter.ReplaceAllString(r.output, ""), "\n")), shownLines)
}

// cause says why a run did not pass.
func (r *run) cause() string {
	cause := interleaving.Cause(&r.Outcome)
	switch r.End {
	case sched.Exited:
		cause = "the test failed"
	case sched.Deadlocked, sched.Leaked, sched.Starved:
		cause = string(r.End) + ": " + cause
	}
	if said := r.said(); said != "" && r.End.Failed() {
		cause += "\n" + said
	}
	return cause
}

// busyAt finds the place of the goroutine that was not parked, in a dump of all stacks.
func busyAt(dump string) string {
	for stack := range strings.SplitSeq(dump, "\n\n") {
		header, _, _ := strings.Cut(stack, "\n")
		place := testFrame.FindString(stack)
		if place != "" && !strings.Contains(header, "semacquire") {
			return ", and was stopped under " + place
		}
	}
	return ""
}
