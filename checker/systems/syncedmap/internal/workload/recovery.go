package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/postgres"
)

const (
	// silentRewind puts the rows back as they were. Any back end can do it, and
	// unlike pg_restore it leaves the bus's heartbeat nothing to notice.
	silentRewind = "rewind"
	// recoveryTime is the promise. It is held against fake time only, where load cannot break it.
	recoveryTime = 2 * time.Second
)

func losesCommits(fault string) bool {
	return fault == postgres.FaultRestore || fault == postgres.FaultPromote
}

// A RecoveryPlan makes the store go back in time under busy writers. Its times are in milliseconds.
type RecoveryPlan struct {
	Replicas int      `json:"replicas"`
	Pooled   bool     `json:"pooled,omitempty"`
	Jitter   uint64   `json:"jitter"`
	Writers  []int    `json:"writers"` // the replica of each
	Rewinds  []Rewind `json:"rewinds"` // one after another
	Delays   string   `json:"delays,omitempty"`
}

// A Rewind loses the latest commits. One more write follows, after the writers have stopped.
type Rewind struct {
	Kind       string `json:"kind"`
	Lose       int    `json:"lose"`     // from the backup to the rewind
	WriteOn    int    `json:"write_on"` // from then until the writers stop
	CutOff     []int  `json:"cut_off"`  // replicas without a listener, from the rewind until the last write
	SlowHooks  bool   `json:"slow_hooks,omitempty"`
	LastWriter int    `json:"last_writer"`
}

// A Recovery is what followed one rewind.
type Recovery struct {
	Unseen []string      `json:"unseen,omitempty"` // writes begun after it that their own map did not show
	Took   time.Duration `json:"took"`             // from the last write until every map equalled the table
}

func drawRecoveryPlan(t *rapid.T, scope checker.Scope) RecoveryPlan {
	plan := RecoveryPlan{
		Replicas: rapid.IntRange(2, 3).Draw(t, "replicas"),
		Pooled:   slices.Contains(scope.Faults, postgres.FaultPooler) && rapid.Bool().Draw(t, "pooled"),
		Jitter:   rapid.Uint64().Draw(t, "jitter"),
		Delays:   rapid.SampledFrom([]string{"", coarseDelays}).Draw(t, "delays"),
	}
	kinds := append(lists.Where(scope.Faults, losesCommits), silentRewind)
	replica := rapid.IntRange(0, plan.Replicas-1)
	plan.Writers = rapid.SliceOfN(replica, 1, 4).Draw(t, "writers")
	plan.Rewinds = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Rewind {
		return Rewind{
			Kind:       rapid.SampledFrom(kinds).Draw(t, "kind"),
			Lose:       rapid.IntRange(5, 100).Draw(t, "lose"),
			WriteOn:    rapid.IntRange(0, 200).Draw(t, "write on"),
			CutOff:     rapid.SliceOfN(replica, 0, 1).Draw(t, "cut off"),
			SlowHooks:  rapid.Bool().Draw(t, "slow hooks"),
			LastWriter: replica.Draw(t, "last writer"),
		}
	}), 1, 3).Draw(t, "rewinds")
	return plan
}

func (p RecoveryPlan) check() error {
	named := slices.Clone(p.Writers)
	for _, rewind := range p.Rewinds {
		named = append(append(named, rewind.LastWriter), rewind.CutOff...)
	}
	return checkReplicas(p.Replicas, named)
}

func playRecovery(env *checker.Env, plan RecoveryPlan) (recoveries []Recovery, err error) {
	if err := plan.check(); err != nil {
		return nil, err
	}
	c := newCluster(env, Plan{Replicas: plan.Replicas, Jitter: plan.Jitter, Delays: plan.Delays})
	c.pooled = plan.Pooled
	err = c.during(func() error {
		for i, rewind := range plan.Rewinds {
			r := &rewinding{cluster: c, rewind: rewind, name: fmt.Sprint("rewind ", i+1)}
			if err := r.play(plan.Writers); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			recoveries = append(recoveries, r.outcome)
		}
		return nil
	})
	return recoveries, err
}

// A rewinding is one Rewind under way.
type rewinding struct {
	*cluster
	rewind  Rewind
	name    string
	rewound atomic.Bool
	outcome Recovery // under the cluster's lock
}

func (r *rewinding) play(writers []int) error {
	if err := r.rewindUnder(writers); err != nil {
		return err
	}
	if err := r.persist(func() error { return r.writeAndLook(r.rewind.LastWriter, "t/last", r.name) }); err != nil {
		return err
	}
	start := time.Now()
	for _, n := range r.nodes {
		n.link.RefuseDials.Store(false)
		n.fault.Store("")
	}
	// No reconcile and no other write comes to the maps' help.
	if err := r.persist(r.converged); err != nil {
		return fmt.Errorf("no convergence %v after the next write: %w", patience, err)
	}
	r.outcome.Took = time.Since(start)
	return nil
}

// rewindUnder takes the backup and goes back to it, while the writers run.
func (r *rewinding) rewindUnder(writers []int) error {
	writing, stop := context.WithCancel(r.env.Context)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for id, replica := range writers {
		running.Go(func() {
			for i := 0; writing.Err() == nil; i++ {
				// Failures are expected here. The keys take turns, so that some writes are not written over.
				_ = r.writeAndLook(replica, fmt.Sprint("t/", id, "-", i%20), fmt.Sprint(r.name, ", write ", i))
				r.jitter(5 * time.Millisecond)
				if r.coarse() {
					time.Sleep(time.Millisecond) // as such delays may be zero, and time must pass
				}
			}
		})
	}
	goBack, err := r.backUp()
	if err != nil {
		return err
	}
	if r.rewind.SlowHooks {
		for _, n := range r.nodes {
			n.fault.Store("slow-subscriber")
		}
	}
	time.Sleep(time.Duration(r.rewind.Lose) * time.Millisecond)
	for _, replica := range r.rewind.CutOff {
		r.nodes[replica].link.RefuseDials.Store(true)
		_ = r.nodes[replica].link.Terminate(r.env.Context) // a failure only spares the replica
	}
	if err := goBack(); err != nil {
		return err
	}
	r.rewound.Store(true)
	time.Sleep(time.Duration(r.rewind.WriteOn) * time.Millisecond)
	return nil
}

func (r *rewinding) backUp() (goBack func() error, err error) {
	if r.rewind.Kind != silentRewind {
		return r.env.Inject(r.rewind.Kind)
	}
	// An earlier fault may have left dead connections in the pool.
	exec := func(sql string) error { return r.persist(func() error { return pgdb.Exec(r.env.Context, r.db, sql) }) }
	return func() error { return exec(postgres.RestoreSQL) }, exec(postgres.BackupSQL)
}

// writeAndLook sets a key that nobody else writes, and reads it back from the cache.
func (r *rewinding) writeAndLook(replica int, key, value string) error {
	promised := r.rewound.Load()
	v := r.nodes[replica].current.Load().parent
	if err := v.Set(r.env.Context, key, item{Name: value}); err != nil {
		return err
	}
	got, _ := v.Get(key)
	if promised && got.Name != value {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.outcome.Unseen = append(r.outcome.Unseen, fmt.Sprintf("%s set %s to %q, and then showed %q", v.name, key, value, got.Name))
	}
	return nil
}

func judgeRecovery(env *checker.Env, recoveries []Recovery) error {
	if len(recoveries) == 0 {
		return checker.ErrVacuous
	}
	var errs []error
	for i, recovery := range recoveries {
		if len(recovery.Unseen) > 0 {
			errs = append(errs, fmt.Errorf("after rewind %d, %s", i+1, recovery.Unseen[0]))
		}
		if env.Server == nil && recovery.Took > recoveryTime {
			errs = append(errs, fmt.Errorf("after rewind %d, the maps took %v to equal the table", i+1, recovery.Took))
		}
	}
	return errors.Join(errs...)
}
