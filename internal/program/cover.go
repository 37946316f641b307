package program

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/child"
)

// Packages returns the import path of each package that the target's program is built from, by its folder.
func (w *Workspace) Packages(ctx context.Context) (map[string]string, error) {
	args := []string{"list", "-deps", "-f", "{{.ImportPath}}\t{{.Dir}}"}
	if w.Target.Test != "" {
		args = append(args, "-test")
	}
	cmd, err := w.Self().goCommand(ctx, w.Target.Dir, w.Target.Package, args...)
	if err != nil {
		return nil, err
	}
	listing, err := child.Output(cmd)
	if err != nil {
		return nil, fmt.Errorf("%w:\n%w", ErrCompile, err)
	}
	packages := map[string]string{}
	for line := range strings.SplitSeq(strings.TrimSpace(listing), "\n") {
		name, folder, _ := strings.Cut(line, "\t")
		name, _, _ = strings.Cut(name, " ") // one that is compiled again for a test has the test's name after its own
		if !strings.HasSuffix(name, "_test") && !strings.HasSuffix(name, ".test") {
			packages[folder] = name
		}
	}
	return packages, nil
}

func (p *Program) coverFlags() []string {
	if p.Source.Cover == nil {
		return nil
	}
	// A command writes its counters only if its main package is among those that count.
	return []string{"-cover", "-coverpkg=" + strings.Join(p.Source.Cover, ",") + "," + p.target.Package}
}

// keepCounters has a process write its counters into the program's folder, beside those of earlier ones.
func (p *Program) keepCounters(cmd *exec.Cmd) {
	if p.Source.Cover == nil {
		return
	}
	cmd.Env = append(cmd.Env, "GOCOVERDIR="+p.dir)
	if p.target.Test != "" {
		cmd.Args = append(cmd.Args, "-test.gocoverdir="+p.dir)
	}
}

// Coverage returns a profile, as go test -coverprofile writes it, of all that the program has run.
func (p *Program) Coverage(ctx context.Context) ([]byte, error) {
	profile := filepath.Join(p.dir, "profile.txt")
	cmd := child.Command(ctx, "go", "tool", "covdata", "textfmt", "-i", p.dir, "-o", profile)
	cmd.Dir = p.target.Dir
	if _, err := child.Output(cmd); err != nil {
		return nil, fmt.Errorf("reading the counters: %w", err)
	}
	return os.ReadFile(profile)
}
