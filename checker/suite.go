package checker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/model"
)

// DefaultSeed is the seed of a verification that names none.
const DefaultSeed = 1

// Options says how a system is checked. Only Tree is required.
type Options struct {
	Tree Tree
	// Real selects the real back end. Address names the user's own server (see [Backend.Flag]).
	Real    bool
	Address string
	// Deep adds the deep models, and more and larger random runs.
	Deep bool
	// Stress makes plans large, and lets them inject faults into a [Faulty] server.
	Stress bool
	Seed   uint64
	// Timeout replaces [DefaultTimeout]. One run of a workload may take four times as long.
	Timeout time.Duration
	// NoShrink reports a failure as it was found, for when only the verdict matters.
	NoShrink bool
	// Out is the folder for failures. If it is empty they are not saved.
	Out string
	// Ahead, if not nil, is given each walk's trace before each step, and each schedule
	// before its run, as a file to keep in case the code ends the process. Runs then go
	// one at a time, and slowly.
	Ahead func(name string, data []byte)
	// Repeat returns a command that runs one check again.
	Repeat func(Check) string
	// Program is what to build again with safeguards taken out. It must call [Serve].
	Program patch.Program
	// Build, if not nil, compiles it in place of [patch.Build]: from other source than the tree's.
	Build func(ctx context.Context, patches []patch.Patch, scratch string) (binary string, err error)
}

// Suite is a system that is ready to be checked. It is safe for concurrent use.
type Suite struct {
	System   System
	Manifest *Manifest
	Options  Options

	lacks []string // the safeguards that were patched out of this program

	jobs func() []*job

	mu        sync.Mutex
	models    map[string]func() (*model.Model, error)
	cleanup   []func() error
	starting  sync.Once
	server    Server
	serverErr error
	serverLog logBuffer
}

// Open reads a system's manifest. Servers start when they are first needed, and Close stops them.
func Open(system System, o Options) (*Suite, error) {
	manifest, err := ReadManifest(o.Tree.FS, system.Manifest)
	switch {
	case err != nil:
		return nil, err
	case manifest.System != system.Name:
		return nil, &InputError{Err: fmt.Errorf("%s is the manifest of %s, not of %q", system.Manifest, manifest.System, system.Name)}
	case system.Drive == nil:
		return nil, &InputError{Err: fmt.Errorf("the system %s has no Drive function", system.Name)}
	}
	names := &completer{used: map[string]bool{}}
	for _, h := range system.Histories {
		names.name("workload", h.erased().name)
	}
	if err := errors.Join(names.problems...); err != nil {
		return nil, &InputError{Err: err}
	}
	s := &Suite{System: system, Manifest: manifest, Options: o, models: map[string]func() (*model.Model, error){}}
	s.jobs = sync.OnceValue(s.listJobs)
	return s, nil
}

// Close stops the servers and removes the temporary files.
func (s *Suite) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, clean := range slices.Backward(s.cleanup) {
		errs = append(errs, clean())
	}
	s.cleanup = nil
	return errors.Join(errs...)
}

// Load returns a model with exactly the setup's safeguards off, whatever its
// configuration says. A Config that is an absolute path is read from disk.
func (s *Suite) Load(setup Setup) (*model.Model, error) {
	switches, err := s.switches(setup)
	if err != nil {
		return nil, err
	}
	return s.load(setup, switches)
}

// loadUncached is Load for a model that is not worth keeping.
func (s *Suite) loadUncached(setup Setup) (*model.Model, error) {
	switches, err := s.switches(setup)
	if err != nil {
		return nil, err
	}
	m, err := s.parse(setup, switches)
	return m, modelError(err)
}

// switches returns the safeguards' constants that a setup wants otherwise than its configuration has them.
func (s *Suite) switches(setup Setup) (map[string]string, error) {
	if err := checkNames("safeguard of "+s.System.Name, setup.Without, s.Manifest.SafeguardNames()); err != nil {
		return nil, err
	}
	m, err := s.load(setup, nil)
	if err != nil {
		return nil, err
	}
	switches := map[string]string{}
	for _, name := range s.Manifest.SafeguardNames() {
		if value, declared := m.Constants()[name]; declared && value.Bool() == slices.Contains(setup.Without, name) {
			switches[name] = map[bool]string{true: "FALSE", false: "TRUE"}[value.Bool()]
		}
	}
	return switches, nil
}

func (s *Suite) parse(setup Setup, switches map[string]string) (*model.Model, error) {
	source := model.Source{FS: s.Options.Tree.FS, Spec: setup.Spec, Config: setup.Config, Constants: switches}
	if filepath.IsAbs(setup.Config) {
		text, err := os.ReadFile(setup.Config)
		if err != nil {
			return nil, err
		}
		source.ConfigText = string(text)
	}
	return model.Load(source)
}

func (s *Suite) load(setup Setup, switches map[string]string) (*model.Model, error) {
	key := fmt.Sprint(setup.Spec, " ", setup.Config, switches)
	s.mu.Lock()
	if s.models[key] == nil {
		s.models[key] = sync.OnceValues(func() (*model.Model, error) { return s.parse(setup, switches) })
	}
	loaded := s.models[key]
	s.mu.Unlock()
	m, err := loaded()
	return m, modelError(err)
}

// graph returns a model's graph, in which no action is internal.
func (s *Suite) graph(ctx context.Context, setup Setup) (*graph.Graph, error) {
	m, err := s.Load(setup)
	if err != nil {
		return nil, err
	}
	return Binding{}.graph(ctx, m)
}

func checkProperty(m *model.Model, property string) error {
	known := slices.Concat(m.Invariants(), m.Properties(), []string{graph.Deadlock})
	return checkNames("invariant or property in the configuration of "+m.Name(), []string{property}, known)
}

// Binding returns the system's driver on the chosen back end, whose servers it starts.
func (s *Suite) Binding(ctx context.Context) (Binding, error) {
	b := Binding{
		Drive: s.System.Drive, Timing: s.System.Timing, Internal: s.Manifest.Internal, Workers: runtime.GOMAXPROCS(0),
		Timeout: s.Options.Timeout, files: s.Options.Tree.FS, safeguards: s.Manifest.SafeguardNames(),
	}
	if b.Timing.Mutexes || b.Timing.RealTime || s.Options.Ahead != nil {
		b.Workers = 1
	}
	if !s.Options.Real {
		return b, nil
	}
	s.starting.Do(func() {
		if s.server, s.serverErr = s.start(ctx); s.serverErr != nil && !errors.Is(s.serverErr, ErrIncomplete) {
			s.serverErr = fmt.Errorf("%w: the real back end of %s did not start: %w", ErrIncomplete, s.System.Name, s.serverErr)
		}
	})
	if s.serverErr == nil {
		b.server, b.Timing, b.Workers = s.server, s.System.Real.Timing, max(1, s.System.Real.Parallel)
	}
	return b, s.serverErr
}

type noServer struct{}

func (noServer) Close() error { return nil }

func (s *Suite) start(ctx context.Context) (Server, error) {
	switch {
	case s.System.Real == nil:
		return nil, errors.New("it has none")
	case s.System.Real.Start == nil:
		return noServer{}, nil
	}
	dir, err := s.tempDir()
	if err != nil {
		return nil, err
	}
	server, err := s.System.Real.Start(ctx, ServerOptions{s.Options.Address, dir, &s.serverLog, s.Options.Stress})
	if err == nil {
		s.onClose(server.Close)
	}
	return server, err
}

func (s *Suite) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "lockstep-")
	if err == nil {
		s.onClose(func() error { return os.RemoveAll(dir) })
	}
	return dir, err
}

func (s *Suite) onClose(clean func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanup = append(s.cleanup, clean)
}

// BackendName is "sim" or "real".
func (o Options) BackendName() string {
	if o.Real {
		return "real"
	}
	return "sim"
}

func (o Options) timeout() time.Duration { return cmp.Or(o.Timeout, DefaultTimeout) }
