package checker

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Together returns a fault that injects several, and heals them in the same order.
// If one cannot be injected, those before it are healed.
func Together(faults ...Fault) Fault {
	return func() (func() error, error) {
		var heals []func() error
		healAll := func() (err error) {
			for _, heal := range heals {
				err = errors.Join(err, heal())
			}
			return err
		}
		for _, fault := range faults {
			heal, err := fault()
			if err != nil {
				return nil, errors.Join(err, healAll())
			}
			heals = append(heals, heal)
		}
		return healAll, nil
	}
}

// Hurt injects one of the faults in [Scope.Faults], and heals it after a time.
func (env *Env) Hurt(fault string, lasting time.Duration) error {
	heal, err := env.Inject(fault)
	if err != nil {
		return err
	}
	time.Sleep(lasting)
	return heal()
}

// Persist calls try until it succeeds, as while a server or a replica recovers. It returns the
// last error once patience has run out or ctx has ended. Its pauses grow to a tenth of a second,
// without jitter, so that a run on fake time can be repeated.
func Persist(ctx context.Context, patience time.Duration, try func() error) error {
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := try()
		if err == nil || time.Since(began)+pause > patience {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
}

// Incomplete marks an error as [ErrIncomplete]: it proves nothing about the code. Nil stays nil.
func Incomplete(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrIncomplete, err)
}
