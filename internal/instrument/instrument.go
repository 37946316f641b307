// Package instrument has the go command build programs whose goroutines package sched can control.
//
// It carries the source of that scheduler and of the tool that rewrites packages for it. Both are built
// with the user's own toolchain, once, in the user's cache folder.
package instrument

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/save"
)

//go:embed sched/*.go toolexec/*.go toolexec/hooks
var sources embed.FS

const (
	modulePath = "github.com/lockstep/lockstep"
	folder     = "internal/instrument"
	// Scheduler is the import path of package sched.
	Scheduler = modulePath + "/" + folder + "/sched"

	oldestGo      = "1.26"
	addedVariable = "LOCKSTEP_ADDED_PACKAGES" // as in toolexec
)

// Tool instruments builds with one Go toolchain.
type Tool struct {
	goCommand string
	module    string // the folder in which the sources are unpacked
}

// Prepare returns the tool for the toolchain that the go command picks in a folder.
// If there is none that will do, the error is a [verdict.ErrIncomplete].
func Prepare(ctx context.Context, dir string) (*Tool, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, verdict.Incompletef("controlling goroutines needs Go, which is not on PATH")
	}
	ask := child.Command(ctx, "go", "env", "GOVERSION", "GOROOT")
	ask.Dir = dir
	answer, err := child.Output(ask)
	if err != nil {
		return nil, err
	}
	release, root, _ := strings.Cut(strings.TrimSpace(answer), "\n")
	if version.IsValid(release) && version.Compare(release, "go"+oldestGo) < 0 {
		return nil, verdict.Incompletef("controlling goroutines needs Go %s or later, and this is %s", oldestGo, release)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, verdict.Incompletef("the scheduler is built in the user's cache folder: %w", err)
	}
	t := &Tool{
		goCommand: filepath.Join(root, "bin", "go"),
		module:    filepath.Join(cache, "lockstep", "scheduler", fingerprint(cache, release, root)),
	}
	if _, err := os.Stat(t.executable()); err == nil {
		return t, nil
	}
	if err := t.install(ctx); err != nil {
		return nil, verdict.Incompletef("building the scheduler with %s: %w", release, err)
	}
	return t, nil
}

// fingerprint names the sources together with whatever else a build of them depends on.
func fingerprint(settings ...string) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", settings)
	_ = fs.WalkDir(sources, ".", func(name string, _ fs.DirEntry, _ error) error { // it is embedded
		text, _ := sources.ReadFile(name)
		fmt.Fprintf(hash, "%s %d %s", name, len(text), text)
		return nil
	})
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// The suffix is needed on Windows, and harmless elsewhere.
func (t *Tool) executable() string { return filepath.Join(t.module, "toolexec.exe") }

// install works in another folder, and then renames that, so that runs can race to do it.
func (t *Tool) install(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(t.module), 0o755); err != nil {
		return err
	}
	draft := &Tool{goCommand: t.goCommand}
	var err error
	if draft.module, err = os.MkdirTemp(filepath.Dir(t.module), "draft"); err != nil {
		return err
	}
	defer os.RemoveAll(draft.module)
	if err := os.CopyFS(filepath.Join(draft.module, folder), sources); err != nil {
		return err
	}
	if err := save.File(filepath.Join(draft.module, "go.mod"), fmt.Appendf(nil, "module %s\n\ngo %s\n", modulePath, oldestGo)); err != nil {
		return err
	}
	build := draft.command(ctx, "build", "-ldflags=-X main.version="+filepath.Base(t.module), "-o", draft.executable(), "./"+folder+"/toolexec")
	build.Env = append(build.Env, "GOFLAGS=-mod=mod") // the user's flags are for the user's program
	if _, err := child.Output(build); err != nil {
		return err
	}
	renameErr := os.Rename(draft.module, t.module)
	if _, err := os.Stat(t.executable()); err != nil {
		return renameErr
	}
	return nil
}

// command runs the go command on the unpacked sources.
func (t *Tool) command(ctx context.Context, verb string, args ...string) *exec.Cmd {
	cmd := child.Command(ctx, t.goCommand, slices.Concat([]string{verb, "-mod=mod", "-buildvcs=false"}, args)...)
	cmd.Dir = t.module
	cmd.Env = append(cmd.Environ(), "GOTOOLCHAIN=local", "GOWORK=off")
	return cmd
}

// Flags returns the flags with which go build or go test instruments a program that imports the scheduler.
func (t *Tool) Flags(race bool) []string {
	// The scheduler tells the standard library's frames from the program's by their paths.
	return []string{`-toolexec="` + t.executable() + `"`, "-trimpath=false", "-pgo=off", fmt.Sprint("-race=", race)}
}

// AddScheduler returns a setting of the environment with which those flags also serve a program that does not
// import the scheduler. It keeps a file in scratch.
func (t *Tool) AddScheduler(ctx context.Context, race bool, scratch string) (setting string, err error) {
	format := `-f={{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}`
	packages, err := child.Output(t.command(ctx, "list", append(t.Flags(race), "-export", "-deps", format, Scheduler)...))
	if err != nil {
		return "", verdict.Incompletef("building the scheduler: %w", err)
	}
	list := filepath.Join(scratch, "added-packages")
	return addedVariable + "=" + list, save.File(list, []byte(packages))
}
