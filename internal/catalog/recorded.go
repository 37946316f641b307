package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/workload"
	"github.com/lockstep/lockstep/model/itf"
)

// ErrOtherSystem says that a saved trace or schedule names none of the systems at hand.
var ErrOtherSystem = errors.New("it is another system's")

// Recorded is a file that can be replayed on a system's code: a trace or a workload's schedule.
type Recorded struct {
	Catalog  *Catalog
	Trace    *itf.File
	Schedule *workload.Schedule // if there is no trace
}

// Read reads a saved schedule or a trace, and finds its system. For a trace from TLC, Apalache or Quint
// it also finds the model, which safeguards were off, the actions, and the property that it breaks.
func Read(ctx context.Context, catalogs []*Catalog, data []byte, hints Hints) (r Recorded, err error) {
	r.Schedule, err = workload.ReadSchedule(data)
	if err != nil {
		return r, err
	}
	if r.Schedule != nil {
		r.Catalog, err = find(catalogs, r.Schedule.System)
		return r, err
	}
	file, err := itf.Read(data)
	if err != nil || file.System == "" || file.Spec == "" || hints.Config != "" {
		r.Catalog, r.Trace, err = identify(ctx, catalogs, data, hints)
		return r, err
	}
	if r.Catalog, err = find(catalogs, file.System); err != nil {
		return r, err
	}
	r.Trace, err = r.Catalog.upgrade(ctx, relocated(file, r.Catalog.Manifest.Setups()))
	return r, err
}

func find(catalogs []*Catalog, system string) (*Catalog, error) {
	c, found := lists.Find(catalogs, func(c *Catalog) bool { return c.System() == system })
	if !found {
		known := lists.Map(catalogs, (*Catalog).System)
		return nil, verdict.InputErrorf("%w: it is for %s, not for %s", ErrOtherSystem, system, strings.Join(known, " or "))
	}
	return c, nil
}

// Against returns the same trace or schedule, to be judged by other files.
func (r Recorded) Against(other *Catalog) Recorded {
	r.Catalog = other
	if r.Trace != nil {
		r.Trace = relocated(r.Trace, other.Manifest.Setups())
	}
	return r
}

// WithMaskers adds the trace's maskers to a list of safeguards, if the list has the trace's own.
func (r Recorded) WithMaskers(without []string) []string {
	if r.Trace == nil || len(without) == 0 || len(lists.Without(Subjects(r.Trace), without)) > 0 {
		return without
	}
	return slices.Concat(without, lists.Without(r.Trace.Maskers, without))
}
