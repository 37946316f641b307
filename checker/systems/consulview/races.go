package consulview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/consul/api"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/script"
)

// racesWorkload stops a lone view just as it acts on a reply. Few schedules put Stop between a check
// and its act, so this does nothing else, and does it often.
var racesWorkload = script.Workload("races", 200, script.SimOnly, drawRaces, playRaces)

// drawRaces draws the kind of reply for each round.
func drawRaces(t *rapid.T, _ checker.Scope) []wire.Kind {
	kind := rapid.Custom(func(t *rapid.T) wire.Kind {
		return script.Choose(t, "kind", wire.Confirm, wire.Confirm, wire.Read, wire.Acquire)
	})
	return rapid.SliceOfN(kind, 8, 12).Draw(t, "rounds")
}

// A racer is the view, and what was seen of it once it was stopped.
type racer struct {
	linkedView
	operator *api.Client

	mu      sync.Mutex
	stopped *consulview.Stats
}

func playRaces(env *checker.Env, rounds []wire.Kind) (err error) {
	consul, r := newConsul(), &racer{}
	// The release is Stop's first call.
	r.link = &wire.Link{Next: consul, Watch: r.replies.watch(func(_ context.Context, call wire.Call) func(wire.Reply) {
		if call.Kind == wire.Release {
			r.witness()
		}
		return func(wire.Reply) {}
	})}
	if r.operator, err = api.NewClient(wire.Through(consul)); err != nil {
		return err
	}
	if r.View, err = consulview.New(consulview.Config{Key: simulatedKey, ID: "n", Consul: wire.Through(r.link), Logger: env.Log}); err != nil {
		return err
	}
	defer r.Stop()
	for _, kind := range rounds {
		if err := r.race(env.Context, kind); err != nil {
			return fmt.Errorf("with Stop at a reply to %s: %w", kind, err)
		}
	}
	return nil
}

// witness notes the view's Stats, the first time that it is found stopped.
func (r *racer) witness() {
	if !errors.Is(r.Health(), consulview.ErrStopped) {
		return
	}
	stats := r.Stats()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = cmp.Or(r.stopped, &stats)
}

func (r *racer) race(ctx context.Context, kind wire.Kind) error {
	if err := r.Start(ctx); err != nil {
		return err
	}
	var others errgroup.Group
	if term, leads := r.Term(); leads {
		others.Go(func() error {
			<-term.Context().Done()
			r.witness()
			return nil
		})
	}
	script.Rest()
	reply := r.replies.expect(kind)
	if kind != wire.Confirm {
		others.Go(func() error {
			_, err := r.operator.KV().Delete(simulatedKey, nil)
			return err
		})
	}
	reply.await(defaultTiming.Lease)
	r.Stop()
	r.witness()
	script.Rest()
	if err := r.checkStopped(); err != nil {
		return err
	}
	if err := others.Wait(); err != nil {
		return err
	}
	then, now := r.takeWitness(), r.Stats()
	unchanged := now.LastRenewal.Equal(then.LastRenewal) && now.Terms == then.Terms && now.Leader == then.Leader
	return script.Expect(unchanged, "a reply changed a view that was stopped already: its Stats went from %+v to %+v", then, now)
}

func (r *racer) takeWitness() consulview.Stats {
	r.mu.Lock()
	defer r.mu.Unlock()
	stats := *cmp.Or(r.stopped, &consulview.Stats{})
	r.stopped = nil
	return stats
}
