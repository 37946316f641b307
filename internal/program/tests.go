package program

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/snapshot"
)

const (
	testTime   = 10 * time.Minute // for one package, as under go test
	testOutput = 4000             // characters of a failure that are shown

	// VerifiedVariable is set while an audit runs a library's own tests. In the
	// package of the target's test it names that test, whose system the audit has verified.
	VerifiedVariable = "LOCKSTEP_VERIFIED"
)

// Test runs the tests of some packages, built from the program's source, with the data files of a snapshot.
// The packages are named by their paths from the project's root.
// It returns a check for each package in which some test ran, whose Count is how many passed.
func (p *Program) Test(ctx context.Context, system System, tree snapshot.Snapshot, packages []string) (verdict.Checks, error) {
	if len(packages) == 0 {
		return nil, nil
	}
	// A test may write where it runs, and the next run must not find that.
	dir := filepath.Join(p.dir, "tests")
	defer os.RemoveAll(dir)
	fresh, err := snapshot.Copy(tree.Root, filepath.Join(dir, "module"))
	if err != nil {
		return nil, err
	}
	var checks verdict.Checks
	for _, name := range packages {
		start := time.Now()
		c := verdict.Check{System: system.Name, Stage: verdict.StageTests, Name: name}
		c.Result, c.Cause = verdict.Of(p.testPackage(ctx, &c, system, fresh, dir))
		c.Seconds = time.Since(start).Seconds()
		if c.Result != verdict.Pass || c.Count > 0 {
			checks = append(checks, c)
		}
	}
	return checks, ctx.Err()
}

func (p *Program) testPackage(ctx context.Context, c *verdict.Check, system System, tree snapshot.Snapshot, scratch string) error {
	binary := filepath.Join(scratch, "tests.exe")
	defer os.Remove(binary)
	if err := p.compileFolder(ctx, filepath.Join(p.workspace.root, c.Name), true, binary); err != nil {
		return verdict.Incompletef("the tests could not be built: %w", err)
	}
	if _, err := os.Stat(binary); err != nil {
		return nil // build constraints leave the package no tests
	}
	output, err := os.Create(filepath.Join(scratch, "output"))
	if err != nil {
		return verdict.Incompletef("%w", err)
	}
	defer output.Close()
	short := !p.target.Real && !p.target.Deep
	cmd := child.Command(ctx, binary, "-test.v=test2json", "-test.failfast", "-test.paniconexit0", fmt.Sprint("-test.short=", short), fmt.Sprint("-test.timeout=", testTime))
	cmd.Dir = tree.Path(c.Name)
	cmd.Env = append(p.environment(), VerifiedVariable+"=")
	if path.Join(p.workspace.inside(), p.target.Package) == c.Name {
		cmd.Env = append(cmd.Env, VerifiedVariable+"="+p.target.Test)
	}
	for name, value := range system.Fence {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Stdout = output
	cmd.Stderr = output
	runErr := child.Run(ctx, cmd)
	results, err := readTestResults(ctx, output)
	if err != nil {
		return verdict.Incompletef("reading the tests' results: %w", err)
	}
	if _, failed := errors.AsType[*exec.ExitError](runErr); failed {
		c.Files = map[string][]byte{save.Log: []byte(results.output)}
		return errors.New(results.cause())
	}
	c.Count = results.passed
	c.Summary = fmt.Sprintf("%s, %d skipped", plural.Count(results.passed, "test"), results.skipped)
	return runErr
}

// testResults counts tests and subtests.
type testResults struct {
	passed, skipped int
	firstFailed     string
	output          string // less that of the tests which passed or were skipped
}

// cause starts with the test's name, since a summary shows only one line, and the output's first may say nothing.
func (r testResults) cause() string {
	output := clip.To(strings.TrimSpace(r.output), testOutput)
	if r.firstFailed == "" {
		return output
	}
	return r.firstFailed + " fails:\n" + output
}

func readTestResults(ctx context.Context, output *os.File) (results testResults, err error) {
	if _, err := output.Seek(0, io.SeekStart); err != nil {
		return results, err
	}
	convert := child.Command(ctx, "go", "tool", "test2json")
	convert.Stdin = output
	converted, err := child.Output(convert)
	type testEvent struct{ Action, Test, Output string }
	var printed []testEvent
	fine := map[string]bool{}
	for decoder := json.NewDecoder(strings.NewReader(converted)); err == nil && decoder.More(); {
		var e testEvent
		err = decoder.Decode(&e)
		switch {
		case e.Action == "output":
			printed = append(printed, e)
		case e.Test != "" && e.Action == "pass":
			results.passed++
			fine[e.Test] = true
		case e.Action == "fail":
			results.firstFailed = cmp.Or(results.firstFailed, e.Test)
		case e.Test != "" && e.Action == "skip":
			results.skipped++
			fine[e.Test] = true
		}
	}
	printed = lists.Where(printed, func(e testEvent) bool { return !fine[e.Test] && !strings.HasPrefix(e.Output, "=== ") })
	results.output = strings.Join(lists.Map(printed, func(e testEvent) string { return e.Output }), "")
	return results, err
}
