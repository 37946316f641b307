package search

import (
	"errors"
	"time"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/flat"
)

// A leg and its helpers send each other these, as JSON in the bucket.

// order is a group of tasks of one kind, for one core.
type order struct {
	Stage      disk.Part // with the spans that the tasks are sure to need
	AllStates  disk.Part // for the few that need others, as the list grows with the search
	Partitions int
	Started    time.Time

	Expand []expandTask
	Sift   []disk.Sift
	Keep   []keepTask
	Link   []linkTask
}

// reply has the results of an order's tasks, up to the first that stops the search.
type reply struct {
	Reports []report
	Sifted  []disk.Sifted
	Seconds float64
	Printed printed

	// Halt says why a task could not be done, if trying again would not help.
	Halt                string
	IsDamage, IsTooMuch bool
}

// haltError is a reply's Halt.
type haltError struct {
	text  string
	cause error // may be nil
}

func (e haltError) Error() string { return e.text }
func (e haltError) Unwrap() error { return e.cause }

func (r *reply) halt(err error) {
	r.Halt = err.Error()
	r.IsDamage = errors.Is(err, disk.ErrDamaged)
	r.IsTooMuch = isMemoryLimit(err)
}

func (r *reply) err() error {
	switch {
	case r.IsDamage:
		return haltError{r.Halt, disk.ErrDamaged}
	case r.IsTooMuch:
		return haltError{r.Halt, flat.LimitError(0)}
	case r.Halt != "":
		return haltError{text: r.Halt}
	}
	return nil
}
