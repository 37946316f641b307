package run

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// The names that Temporal knows.
const (
	searchWorkflow = "Search"
	legActivity    = "Leg"
	orderActivity  = "Order"
	removeActivity = "RemoveFiles"
	ordersUpdate   = "Orders"
	lostLeg        = "LostLeg"
	// overMemo is set before a run's files are removed.
	overMemo = "over"
)

// ordersQueue is apart from the queue for legs, which mostly wait, and so must not take up a core.
func ordersQueue(queue string) string { return queue + "-orders" }

// runID names a run, and vouches for its job.
type runID struct{ Name, Digest string }

// legInput is the input of the workflow and of its leg.
type legInput struct {
	Run           runID
	Checkpoint    string
	WorkerTimeout time.Duration
}

// legResult has the next checkpoint, or else the answer.
type legResult struct {
	Checkpoint string
	Ending     *ending
}

type orderInput struct {
	Run   runID
	Order string
}

// untilItWorks is for faults that may pass, such as a lost worker or a store that is down. All others are in a result.
func untilItWorks() *temporal.RetryPolicy {
	return &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 30 * time.Second}
}

// search is the workflow.
func search(ctx workflow.Context, in legInput) (*ending, error) {
	const noLimit = 365 * 24 * time.Hour // Temporal wants one, but heartbeats show whether a worker is alive
	options := workflow.ActivityOptions{StartToCloseTimeout: noLimit, HeartbeatTimeout: in.WorkerTimeout, RetryPolicy: untilItWorks()}
	forOrders := options
	forOrders.TaskQueue = ordersQueue(workflow.GetInfo(ctx).TaskQueueName)
	handle := func(ctx workflow.Context, orders []string) ([]string, error) {
		return doOrders(workflow.WithActivityOptions(ctx, forOrders), in.Run, orders)
	}
	abandon := workflow.UpdateHandlerOptions{UnfinishedPolicy: workflow.HandlerUnfinishedPolicyAbandon}
	if err := workflow.SetUpdateHandlerWithOptions(ctx, ordersUpdate, handle, abandon); err != nil {
		return nil, err
	}

	// The workflow is retried rather than the leg, which would add to this history.
	once := options
	once.RetryPolicy = &temporal.RetryPolicy{MaximumAttempts: 1}
	var leg legResult
	err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, once), legActivity, in).Get(ctx, &leg)
	switch {
	case ctx.Err() != nil: // cancelled with Temporal's own tools
	case err != nil:
		return nil, temporal.NewApplicationErrorWithCause("a leg of the search was lost", lostLeg, err)
	case leg.Ending == nil:
		in.Checkpoint = leg.Checkpoint
		return nil, workflow.NewContinueAsNewError(ctx, searchWorkflow, in)
	}

	if err := workflow.UpsertMemo(ctx, map[string]any{overMemo: true}); err != nil {
		return nil, err
	}
	lasting, _ := workflow.NewDisconnectedContext(workflow.WithActivityOptions(ctx, options))
	if err := workflow.ExecuteActivity(lasting, removeActivity, in.Run.Name).Get(lasting, nil); err != nil {
		return nil, err
	}
	if leg.Ending == nil {
		return nil, ctx.Err()
	}
	return leg.Ending, nil
}

func doOrders(ctx workflow.Context, run runID, orders []string) ([]string, error) {
	var started []workflow.Future
	for _, order := range orders {
		started = append(started, workflow.ExecuteActivity(ctx, orderActivity, orderInput{run, order}))
	}
	replies := make([]string, len(orders))
	for i, activity := range started {
		if err := activity.Get(ctx, &replies[i]); err != nil {
			return nil, err
		}
	}
	return replies, nil
}
