// Package process drives a program in any language, over JSON Lines on its standard input and output.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/model/tla"
)

// Program is one process that serves every run of a check, one run at a time. After its
// first fault (a crash, a hang, an error or a malformed answer) it is ended, and Err says why.
type Program struct {
	child *conversation

	turn     sync.Mutex // held from Drive until the driver's Close
	err      error
	observed map[string]bool      // the variables that any step has reported
	examples map[string]tla.Value // the fullest model value of each variable, as a guide for printing
}

// Start runs a shell command line. A timeout of 0 is DefaultTimeout. Cancelling ctx ends the program.
func Start(ctx context.Context, command string, timeout time.Duration) (*Program, error) {
	if strings.TrimSpace(command) == "" {
		return nil, errors.New("the driver's command is empty")
	}
	c, err := start(ctx, command, cmp.Or(timeout, DefaultTimeout))
	if err != nil {
		return nil, fmt.Errorf("starting the driver: %w", err)
	}
	return &Program{child: c, observed: map[string]bool{}, examples: map[string]tla.Value{}}, nil
}

// Drive resets the program to env.Init, once the previous driver is closed. It needs real time.
func (p *Program) Drive(env *checker.Env) (checker.Driver, error) {
	p.turn.Lock()
	r := &run{Program: p, initial: env.Init, variables: slices.Sorted(maps.Keys(env.Init))}
	if err := r.reset(); err != nil {
		p.turn.Unlock()
		return nil, err
	}
	return r, nil
}

// Close ends the program's input, gives it two seconds to exit, and ends all that is left of it.
func (p *Program) Close() { p.child.stop() }

// Err returns the program's fault, if it had one. Call it, like the next two, once the check has ended.
func (p *Program) Err() error { return p.err }

// Unobserved returns those of variables that the program never reported after a step.
func (p *Program) Unobserved(variables []string) []string {
	return slices.DeleteFunc(slices.Clone(variables), func(name string) bool { return p.observed[name] })
}

// Blind reports whether no step was followed by any variable, so that agreement proves nothing.
func (p *Program) Blind() bool { return len(p.observed) == 0 }
