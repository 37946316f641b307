package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/snapshot"
)

const (
	testTime   = 10 * time.Minute // for one package, as under go test
	testOutput = 4000             // characters of a failure that are shown
)

var (
	testPassed  = regexp.MustCompile(`(?m)^--- PASS: `)
	testSkipped = regexp.MustCompile(`(?m)^--- SKIP: `)
	// testChatter is what -test.v prints of tests that do not fail.
	testChatter = regexp.MustCompile(`(?m)^ *(=== |--- (PASS|SKIP): ).*\n`)
)

// Test runs the library's own tests, built from the program's source, with the data files of a snapshot.
// It returns a check for each package in which some test ran. Tests that call checktest skip themselves.
// The error is an interrupt.
func (p *Program) Test(ctx context.Context, system System, files *catalog.Catalog, tree snapshot.Snapshot) (verdict.Checks, error) {
	var checks verdict.Checks
	for _, dir := range tree.TestedPackages(files.Manifest) {
		start := time.Now()
		c := verdict.Check{System: system.Name, Stage: verdict.StageTests, Name: dir}
		c.Result, c.Cause = verdict.Of(p.testPackage(ctx, &c, system, tree))
		c.Seconds = time.Since(start).Seconds()
		if c.Result != verdict.Pass || c.Count > 0 {
			checks = append(checks, c)
		}
	}
	return checks, ctx.Err()
}

func (p *Program) testPackage(ctx context.Context, c *verdict.Check, system System, tree snapshot.Snapshot) error {
	binary := filepath.Join(p.dir, "tests.exe")
	defer os.Remove(binary)
	if err := p.compile(ctx, "./"+c.Name, true, binary); err != nil {
		return verdict.Incompletef("the tests could not be built: %w", err)
	}
	if _, err := os.Stat(binary); err != nil {
		return nil // build constraints leave the package no tests
	}
	short := !p.target.Real && !p.target.Deep
	cmd := child.Command(ctx, binary, "-test.v", "-test.failfast", "-test.paniconexit0", fmt.Sprint("-test.short=", short), fmt.Sprint("-test.timeout=", testTime))
	cmd.Dir = tree.Path(c.Name)
	cmd.Env = append(p.environment(), child.Unasked)
	for name, value := range system.Fence {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output := &clip.Tail{Size: clip.LogSize}
	cmd.Stdout = output
	cmd.Stderr = output
	err := child.Run(ctx, cmd)
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		c.Files = map[string][]byte{save.Log: []byte(output.String())}
		return errors.New(clip.To(strings.TrimSpace(testChatter.ReplaceAllString(output.String(), "")), testOutput))
	}
	c.Count = len(testPassed.FindAllString(output.String(), -1))
	c.Summary = fmt.Sprintf("%s, %d skipped", plural.Count(c.Count, "test"), len(testSkipped.FindAllString(output.String(), -1)))
	return err
}
