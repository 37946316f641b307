package run

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/lockstep/lockstep/cluster/internal/store"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/model"
)

// unlessDamaged keeps an order from being tried again for a damaged job. Its leg fails, and the next reports the damage.
func unlessDamaged(err error) error {
	if errors.Is(err, errDamagedJob) {
		return temporal.NewNonRetryableApplicationError(err.Error(), "DamagedJob", nil)
	}
	return err
}

// lead is the activity for a leg.
func (v *server) lead(ctx context.Context, in legInput) (legResult, error) {
	var latest atomic.Pointer[progress]
	defer beat(ctx, &latest)()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-activity.GetWorkerStopChannel(ctx): // a leg is too long to wait for
			cancel()
		case <-ctx.Done():
		}
	}()

	next, answer, err := v.searchOn(ctx, in, latest.Store)
	switch {
	case ctx.Err() != nil:
		// The search calls that incomplete, but another worker will go on with it.
		return legResult{}, errors.New("its worker was stopped, or lost touch with Temporal")
	case err != nil || next != "":
		return legResult{Checkpoint: next}, err
	}
	end, err := v.writeAnswer(ctx, in.Run.Name, answer)
	return legResult{Ending: end}, err
}

// searchOn returns the next checkpoint, or else the answer.
func (v *server) searchOn(ctx context.Context, in legInput, show func(*progress)) (next string, answer *cli.Answer, err error) {
	job, err := v.readJob(ctx, in.Run)
	if errors.Is(err, errDamagedJob) {
		return "", cli.Style{Page: true}.Describe(ctx, nil, model.Result{Verdict: model.Error, Err: err}, 0), nil
	}
	if err != nil {
		return "", nil, err
	}
	m, err := job.Spec.Load()
	if err != nil {
		return "", job.Style.Describe(ctx, nil, model.Result{Verdict: model.Error, Err: err}, 0), nil
	}
	defer v.tidyIfOver(ctx, in.Run.Name)
	cluster := &legCluster{Files: v.files(ctx, in.Run.Name), server: v, ctx: ctx}
	defer cluster.Wait() //nolint:errcheck // the next leg removes what is left

	limited := ctx
	if job.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadlineCause(ctx, job.Started.Add(job.Timeout), cli.TimeLimit(job.Timeout))
		defer cancel()
	}
	var printed strings.Builder
	options := v.optionsFor(job)
	options.Output = &printed
	options.Progress = func(p model.Progress) { show(&progress{p, job.Started}) }
	options.Resumed = options.Progress
	next, result, err := m.Lead(limited, options, cluster, in.Checkpoint)
	if err != nil || next != "" {
		return next, nil, err
	}
	result.BlameContext(limited)
	answer = job.Style.Describe(ctx, m, result, time.Since(job.Started))
	answer.Text = printed.String() + answer.Text
	return "", answer, answer.AddTrace(ctx, job.Style, m, result)
}

// legCluster is the model.Cluster of one attempt at a leg.
type legCluster struct {
	*store.Files
	server *server
	ctx    context.Context // the activity's

	cores   int
	counted time.Time
}

func (c *legCluster) Cores() int {
	const countEvery = 2 * time.Second
	if time.Since(c.counted) > countEvery {
		cores, _ := c.server.Site.cores(c.ctx, c.server.queue) // too low a count only makes for fewer orders
		c.cores, c.counted = max(cores, c.server.cores), time.Now()
	}
	return c.cores
}

func (c *legCluster) Run(ctx context.Context, orders []string) (replies []string, err error) {
	execution := activity.GetInfo(c.ctx).WorkflowExecution
	update, err := c.server.temporal.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: execution.ID, RunID: execution.RunID, UpdateName: ordersUpdate,
		Args: []any{orders}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = update.Get(ctx, &replies)
	}
	if err != nil {
		return nil, fmt.Errorf("sending orders: %w", err)
	}
	return replies, nil
}
