package checker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/model/itf"
)

// answerVariable names the file for a patched program's answer. Its request comes on standard input.
const answerVariable = "LOCKSTEP_PATCHED_ANSWER"

// Build is [Options.Program], built again with safeguards taken out. It is safe for concurrent use.
type Build struct {
	Without []string

	suite                 *Suite
	root, scratch, binary string
}

type request struct {
	System, Root, Address string
	Without               []string
	Real                  bool
	Timeout               time.Duration
	Trace                 []byte
	Schedule              *Schedule
}

type answer struct {
	Replay *Replay
	Error  string
	Stale  bool
}

// WithMaskers adds a trace's maskers to a list of safeguards, if the list has the trace's own.
func WithMaskers(file *itf.File, without []string) []string {
	if len(lists.Without(subjects(file), without)) > 0 {
		return without
	}
	return slices.Concat(without, lists.Without(file.Maskers, without))
}

// BuildWithout builds the code without exactly these safeguards. The error is an
// [InputError]: a patch is missing, leaves the library, does not apply, changes
// nothing or does not compile, or there is no Go toolchain.
func (s *Suite) BuildWithout(ctx context.Context, without []string) (*Build, error) {
	if err := checkNames("safeguard of "+s.System.Name, without, s.Manifest.SafeguardNames()); err != nil {
		return nil, err
	}
	scratch, err := s.tempDir()
	b := &Build{Without: distinct(without), suite: s, root: s.Options.Tree.Dir, scratch: scratch}
	if err == nil && b.root == "" {
		b.root = filepath.Join(scratch, "module")
		err = patch.OwnSource(ctx, b.root)
	}
	var patches []patch.Patch
	if err == nil {
		patches, err = b.patches(ctx)
	}
	if err == nil && s.Options.Build != nil {
		b.binary, err = s.Options.Build(ctx, patches, scratch)
	} else if err == nil {
		b.binary, err = patch.Build(ctx, b.root, s.Options.Program, patches, scratch)
	}
	if err != nil {
		_ = b.Close() // the suite tries again, and reports it
		return nil, modelError(cmp.Or(ctx.Err(), err))
	}
	return b, nil
}

// patches prefers one that takes out several safeguards at once.
func (b *Build) patches(ctx context.Context) ([]patch.Patch, error) {
	manifest := b.suite.Manifest
	dir := filepath.Join(b.root, filepath.FromSlash(manifest.Patches))
	entries, _ := os.ReadDir(dir) // a missing patch is named below
	var stems []string
	for _, entry := range entries {
		if stem, ok := strings.CutSuffix(entry.Name(), ".patch"); ok && strings.Contains(stem, "+") {
			stems = append(stems, stem)
		}
	}
	slices.SortStableFunc(stems, func(a, b string) int { return strings.Count(b, "+") - strings.Count(a, "+") })

	var patches []patch.Patch
	remaining := b.Without
	for _, stem := range append(stems, b.Without...) {
		removes := strings.Split(stem, "+")
		if len(lists.Without(removes, remaining)) > 0 {
			continue
		}
		remaining = lists.Without(remaining, removes)
		p, err := patch.Read(filepath.Join(dir, stem+".patch"))
		if err != nil {
			return nil, err
		}
		p.Name = path.Join(manifest.Patches, stem+".patch")
		files, err := p.Files(ctx)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(files, func(name string) bool { return !manifest.InLibrary(name) }); i >= 0 {
			return nil, fmt.Errorf("%s touches %s, but a safeguard's patch may touch only the library (%s)", p.Name, files[i], names(manifest.Library))
		}
		patches = append(patches, p)
	}
	return patches, nil
}

// InLibrary reports whether a file, by its path from the module's root, is library code.
func (m *Manifest) InLibrary(name string) bool {
	if strings.HasSuffix(name, "_test.go") || slices.Contains([]string{".tla", ".cfg"}, path.Ext(name)) {
		return false
	}
	return slices.ContainsFunc(m.Library, func(library string) bool {
		return library == "." || name == library || strings.HasPrefix(name, library+"/")
	})
}

// Close removes the build. [Suite.Close] does too.
func (b *Build) Close() error { return os.RemoveAll(b.scratch) }

// Replay is [Suite.Replay] on the patched code: on the real back end, if a patch shows only there.
func (b *Build) Replay(ctx context.Context, file *itf.File) (*Replay, error) {
	r, err := b.ask(ctx, request{Trace: itf.Marshal(file)})
	if r != nil {
		r.Behaviour, r.Property = file.Trace, cmp.Or(r.Property, file.Property)
	}
	return r, err
}

// ReplaySchedule is [Suite.ReplaySchedule] on the patched code.
func (b *Build) ReplaySchedule(ctx context.Context, schedule *Schedule) (*Replay, error) {
	return b.ask(ctx, request{Schedule: schedule})
}

func (b *Build) ask(ctx context.Context, q request) (*Replay, error) {
	s := b.suite
	q.System, q.Root, q.Without, q.Timeout = s.System.Name, b.root, b.Without, s.Options.Timeout
	q.Real, q.Address = s.Options.Real || s.Manifest.needsReal(b.Without), s.Options.Address
	question, _ := json.Marshal(q) // it holds nothing that JSON cannot
	reply, err := os.CreateTemp(b.scratch, "answer")
	if err != nil {
		return nil, modelError(err)
	}
	defer reply.Close()

	var output logBuffer
	cmd := s.Options.Program.Command(ctx, b.binary, b.root)
	cmd.Env = append(cmd.Environ(), answerVariable+"="+reply.Name())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(question), &output, &output
	runErr := cmd.Run()

	var a answer
	r := &Replay{Result: Undecided, System: q.System, Without: b.Without}
	switch answered := json.NewDecoder(reply).Decode(&a) == nil; {
	case ctx.Err() != nil:
		r.Cause = "interrupted"
	case !answered && runErr == nil:
		return nil, &InputError{Err: errors.New("the patched program did not call checker.Serve")}
	case !answered:
		r.Result, r.Cause = Diverged, fmt.Sprintf("the patched code crashed (%v):\n%s", runErr, clipTo(output.String(), 4000))
	case a.Stale:
		return nil, &InputError{Err: fmt.Errorf("%w%s", ErrStale, strings.TrimPrefix(a.Error, ErrStale.Error()))}
	case a.Error != "":
		return nil, &InputError{Err: errors.New(a.Error)}
	default:
		r = a.Replay
	}
	return r, nil
}

// Serve does what a [Build] asks, if one started this program, and then returns
// true: the program should end. Otherwise it returns false at once.
func Serve(ctx context.Context, systems func() []System) bool {
	name := os.Getenv(answerVariable)
	if name == "" {
		return false
	}
	var a answer
	var err error
	if a.Replay, err = serve(ctx, systems()); err != nil {
		a.Error, a.Stale = err.Error(), errors.Is(err, ErrStale)
	}
	data, _ := json.Marshal(a)          // it holds nothing that JSON cannot
	_ = os.WriteFile(name, data, 0o600) // the Build notices a missing answer
	return true
}

func serve(ctx context.Context, systems []System) (*Replay, error) {
	var q request
	if err := json.NewDecoder(os.Stdin).Decode(&q); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(systems, func(system System) bool { return system.Name == q.System })
	if i < 0 {
		return nil, fmt.Errorf("the patched program has no system %s", q.System)
	}
	s, err := Open(systems[i], Options{
		Tree: TreeAt(q.Root), Real: q.Real, Address: q.Address, Timeout: q.Timeout,
		Stress: q.Schedule != nil && len(q.Schedule.Scope.Faults) > 0,
	})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if s.lacks = q.Without; q.Schedule != nil {
		return s.ReplaySchedule(ctx, q.Schedule)
	}
	file, err := itf.Read(q.Trace)
	if err != nil {
		return nil, err
	}
	return s.Replay(ctx, file)
}
