package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/lockstep/lockstep/model"
)

// server has the activities of one worker.
type server struct {
	*Site
	cores  int
	memory uint64 // for each order, and for a leg
	idle   idleHelpers
}

const heartbeatEvery = 500 * time.Millisecond

// Serve works on any run of this version until ctx ends.
func (s *Site) Serve(ctx context.Context, cores int, memory uint64, interceptors []interceptor.WorkerInterceptor, started func()) error {
	const grace = 10 * time.Second // for the orders in hand
	v := &server{Site: s, cores: cores, memory: memory / uint64(cores+1)}
	host, _ := os.Hostname() // it is only a label
	fatal := make(chan error, 2)
	options := worker.Options{
		OnFatalError:                 func(err error) { fatal <- err },
		Identity:                     fmt.Sprint(os.Getpid(), "@", host, coresMark, cores),
		MaxHeartbeatThrottleInterval: 2 * heartbeatEvery,
		Interceptors:                 interceptors,
		WorkerStopTimeout:            grace,
		DeadlockDetectionTimeout:     time.Minute, // the search keeps every core busy
	}
	legs := worker.New(s.temporal, s.queue, options)
	legs.RegisterWorkflowWithOptions(search, workflow.RegisterOptions{Name: searchWorkflow})
	legs.RegisterActivityWithOptions(v.lead, activity.RegisterOptions{Name: legActivity})
	legs.RegisterActivityWithOptions(v.remove, activity.RegisterOptions{Name: removeActivity})

	options.MaxConcurrentActivityExecutionSize = cores
	options.DisableWorkflowWorker = true
	orders := worker.New(s.temporal, ordersQueue(s.queue), options)
	orders.RegisterActivityWithOptions(v.doOrder, activity.RegisterOptions{Name: orderActivity})

	for _, w := range []worker.Worker{orders, legs} {
		if err := w.Start(); err != nil {
			return err
		}
		defer w.Stop()
	}
	started()
	select {
	case <-ctx.Done():
		return nil
	case err := <-fatal:
		return fmt.Errorf("the worker cannot go on: %w", err)
	}
}

// progress is what a leg's heartbeats carry.
type progress struct {
	model.Progress
	Began time.Time
}

// beat tells Temporal that an activity is alive, and how far it has come, until stop is called.
func beat(ctx context.Context, latest *atomic.Pointer[progress]) (stop func()) {
	stopping := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(heartbeatEvery):
				activity.RecordHeartbeat(ctx, latest.Load())
			case <-stopping:
				return
			}
		}
	}()
	// This waits for a heartbeat that is on its way, which would fail once the activity is over.
	return func() { stopping <- struct{}{} }
}

func (v *server) remove(ctx context.Context, run string) error {
	defer beat(ctx, new(atomic.Pointer[progress]))()
	return v.removeFiles(ctx, run)
}

// tidyIfOver follows any work that wrote files. The run may have ended meanwhile, and then nobody else would remove them.
func (v *server) tidyIfOver(ctx context.Context, run string) {
	files := v.files(context.WithoutCancel(ctx), run)
	isRunning, err := files.Has(jobFile)
	if err == nil && !isRunning {
		err = files.Clear()
	}
	if err != nil {
		activity.GetLogger(ctx).Warn("files may be left in the store", "run", run, "error", err)
	}
}

func (v *server) optionsFor(job *Job) model.Options {
	return model.Options{NoDeadlock: job.NoDeadlock, Seed: job.Seed, CheckpointEvery: job.CheckpointEvery, MaxMemory: v.memory}
}

func (v *server) doOrder(ctx context.Context, in orderInput) (reply string, err error) {
	defer beat(ctx, new(atomic.Pointer[progress]))()
	defer v.tidyIfOver(ctx, in.Run.Name)
	helper := v.idle.take(in.Run)
	if helper == nil {
		job, err := v.readJob(ctx, in.Run)
		if err != nil {
			return "", unlessDamaged(err)
		}
		m, err := job.Spec.Load()
		if err != nil {
			return "", err
		}
		helper = m.NewHelper(v.optionsFor(job))
	}
	reply, err = helper.Do(ctx, v.files(ctx, in.Run.Name), in.Order)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return "", fmt.Errorf("an order was not finished: %s", err.Error()) // Temporal would take a wrapped context.Canceled for its own
	}
	v.idle.put(in.Run, helper)
	return reply, nil
}
