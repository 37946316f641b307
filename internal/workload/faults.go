package workload

import (
	"errors"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/binding"
)

// injector remembers the faults of one run.
type injector struct {
	offered map[string]checker.Fault

	mu       sync.Mutex
	heals    []func() error
	injected []string
}

func (in *injector) inject(name string) (heal func() error, err error) {
	fault := in.offered[name]
	if fault == nil {
		return binding.NoFault(name)
	}
	heal, err = fault()
	if err != nil {
		return nil, verdict.Incompletef("injecting %s: %w", name, err)
	}
	heal = sync.OnceValue(heal)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.heals = append(in.heals, heal)
	in.injected = append(in.injected, name)
	return heal, nil
}

// healAll heals the newest fault first, and returns the names of all.
func (in *injector) healAll() (injected []string, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, heal := range slices.Backward(in.heals) {
		err = errors.Join(err, heal())
	}
	if err != nil {
		err = verdict.Incompletef("healing the server: %w", err)
	}
	return in.injected, err
}
