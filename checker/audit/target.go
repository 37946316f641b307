// Package audit asks what a system's checks are worth. [Safeguards] shows that
// each safeguard is needed and does its job, [Design] what a subset of them
// leaves broken, [Change] what a patch or a revision fixes and breaks, and
// [Mutants] how many planted bugs the checks catch.
//
// Each builds a program from source and runs it in a child process, so the code
// that is judged is never a stale binary's, and its crash is a result. None
// writes to the working tree, except to save failures in [Target.Out].
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/internal/suggest"
)

// Target says what is audited. Dir and Program are required.
type Target struct {
	// Dir is the module's root. If it is empty, the source of the running program's module is fetched.
	Dir string
	// Program must call [Serve], as the lockstep command and package checktest do.
	Program patch.Program
	// Systems selects some of the program's systems; empty selects all.
	Systems []string

	Real, Deep bool
	Seed       uint64
	Timeout    time.Duration
	// Addresses names the user's own servers, by [checker.Backend.Flag].
	Addresses map[string]string
	// Out is the folder for failures. If it is empty they are not saved.
	Out string

	// Progress, if not nil, is told what is going on.
	Progress io.Writer `json:"-"`
}

// workspace is a target with a temporary folder.
type workspace struct {
	Target
	scratch string
	first   string // the first program built
}

func (t Target) open(ctx context.Context) (w *workspace, err error) {
	w = &workspace{Target: t}
	if w.scratch, err = os.MkdirTemp("", "lockstep-audit-"); err != nil {
		return nil, err
	}
	err = os.Chmod(w.scratch, 0o711) // a server that runs as another user must reach its folder in here
	if err == nil && w.Dir == "" {
		w.Dir = filepath.Join(w.scratch, "module")
		err = patch.OwnSource(ctx, w.Dir)
	}
	for _, path := range []*string{&w.Dir, &w.Out} {
		if err == nil && *path != "" {
			*path, err = filepath.Abs(*path)
		}
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *workspace) close() { _ = os.RemoveAll(w.scratch) }

func (w *workspace) say(format string, args ...any) {
	if w.Progress != nil {
		fmt.Fprintf(w.Progress, format+"\n", args...)
	}
}

// build compiles the program with some of the module's files replaced.
func (w *workspace) build(ctx context.Context, replace map[string]string) (*program, error) {
	dir, err := os.MkdirTemp(w.scratch, "build")
	if err == nil {
		err = os.Chmod(dir, 0o711)
	}
	if err != nil {
		return nil, err
	}
	if w.first != "" {
		_ = os.Link(w.first, filepath.Join(dir, filepath.Base(w.first))) // the go command does not link again what is up to date
	}
	binary, err := patch.Compile(ctx, w.Dir, w.Program, replace, dir)
	w.first = cmp.Or(w.first, binary)
	return &program{workspace: w, binary: binary, dir: dir}, cmp.Or(ctx.Err(), err)
}

// each builds the working tree, and asks the same of each selected system.
func (t Target) each(ctx context.Context, q request, hear func(event)) error {
	w, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer w.close()
	p, err := w.build(ctx, nil)
	if err != nil {
		return err
	}
	systems, err := p.selected(ctx, w.Dir)
	for _, system := range systems {
		q.System, q.Root = system.Name, w.Dir
		if err := p.ask(ctx, q, hear); err != nil {
			return fmt.Errorf("%s: %w", system.Name, err)
		}
	}
	return err
}

// listed is a system of another program.
type listed struct {
	Name, Manifest string
	HasReal        bool
	Flag           string // that names its server
	Workloads      []checker.WorkloadSize
}

// suite opens the system's files in a module. It can check models, but runs no code.
func (l listed) suite(root string) (*checker.Suite, error) {
	drive := func(*checker.Env) (checker.Driver, error) { return nil, errors.ErrUnsupported }
	return checker.Open(checker.System{Name: l.Name, Manifest: l.Manifest, Drive: drive}, checker.Options{Tree: checker.TreeAt(root)})
}

func (p *program) systems(ctx context.Context, root string) (systems []listed, err error) {
	err = p.ask(ctx, request{Task: taskList, Root: root}, func(e event) { systems = append(systems, e.Systems...) })
	if err == nil && len(systems) == 0 {
		err = errors.New("the program has no system")
	}
	return systems, err
}

func (p *program) selected(ctx context.Context, root string) ([]listed, error) {
	systems, err := p.systems(ctx, root)
	if err != nil {
		return nil, err
	}
	return pick(systems, p.Systems)
}

func pick(systems []listed, names []string) ([]listed, error) {
	var known []string
	for _, system := range systems {
		known = append(known, system.Name)
	}
	if unknown := lists.Without(names, known); len(unknown) > 0 {
		return nil, fmt.Errorf("there is no system %s%s", unknown[0], suggest.Hint(unknown[0], known))
	}
	return slices.DeleteFunc(slices.Clone(systems), func(s listed) bool { return len(names) > 0 && !slices.Contains(names, s.Name) }), nil
}
