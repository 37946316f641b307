package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/failure/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/model"
)

// ErrCancelled is the end of a run that has no answer.
var ErrCancelled = errors.New("the run was cancelled")

// Watcher is told how a run is going.
type Watcher struct {
	Progress func(progress model.Progress, began time.Time)
	// Trouble is called once for each thing that holds the run up.
	Trouble func(text string)
}

// watch is one client's view of a run.
type watch struct {
	*Site
	Watcher
	run       string
	execution string // the last that was seen
	said      map[string]bool

	isStoreDown bool
}

// Watch waits for a run's answer. If ctx ends first, the run goes on.
func (s *Site) Watch(ctx context.Context, run string, watcher Watcher) (*cli.Answer, error) {
	if _, err := s.describe(ctx, run); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watch{Site: s, Watcher: watcher, run: run, said: map[string]bool{}}
	looked := make(chan struct{})
	go func() {
		defer close(looked)
		for pause(ctx) {
			if err := w.look(ctx); err != nil {
				cancel(err)
			}
		}
	}()
	defer func() {
		cancel(nil)
		<-looked
	}()
	for {
		var end ending
		err := s.temporal.GetWorkflow(ctx, workflowID(run), "").Get(ctx, &end)
		switch {
		case err == nil:
			return s.readAnswer(ctx, run, end)
		case temporal.IsTerminatedError(err) || temporal.IsCanceledError(err):
			return nil, ErrCancelled
		case isNotFound(err) || isWorkflowFailure(err):
			return nil, err
		case !pause(ctx): // Temporal is out of reach, as look says
			return nil, context.Cause(ctx)
		}
	}
}

func isWorkflowFailure(err error) bool {
	_, is := errors.AsType[*temporal.WorkflowExecutionError](err)
	return is
}

// pause waits a second, and reports whether ctx is still going.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Second):
		return true
	}
}

func (s *Site) describe(ctx context.Context, run string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	about, err := s.temporal.DescribeWorkflow(ctx, workflowID(run), "")
	if isNotFound(err) {
		return nil, fmt.Errorf("there is no run %s in this namespace of Temporal", run)
	}
	if err != nil {
		return nil, err
	}
	return about.RawResponse, nil
}

func (w *watch) say(text string) {
	if !w.said[text] {
		w.said[text] = true
		w.Trouble(text)
	}
}

// look shows how the run is going. It returns an error only if there is no use in waiting.
func (w *watch) look(ctx context.Context) error {
	// The order matters: if the job is gone before the run is seen not to be over, it was not the run that removed it.
	hasJob, storeErr := w.hasJob(ctx)
	about, err := w.describe(ctx, w.run)
	if err != nil {
		if ctx.Err() == nil {
			w.say("Waiting for Temporal: " + err.Error())
		}
		return nil
	}
	info := about.GetWorkflowExecutionInfo()
	if info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return nil
	}
	if storeErr == nil && !hasJob && info.GetMemo().GetFields()[overMemo] == nil {
		return errNoJob(w.run)
	}
	if id := info.GetExecution().GetRunId(); id != w.execution {
		w.execution = id
		w.showLostLeg(ctx)
	}
	isServed := false
	for _, pending := range about.GetPendingActivities() {
		isServed = isServed || pending.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED
		w.showFailure(pending.GetLastFailure())
		var now *progress
		err := converter.GetDefaultDataConverter().FromPayloads(pending.GetHeartbeatDetails(), &now)
		if err == nil && now != nil {
			w.Progress(now.Progress, now.Began)
		}
	}
	if !isServed {
		w.showMissingWorkers(ctx, info.GetTaskQueue())
	}
	return nil
}

// hasJob does not wait long, as a store that hangs would hold back all that there is to show.
func (w *watch) hasJob(ctx context.Context) (bool, error) {
	const patience = 10 * time.Second
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	has, err := w.files(limited, w.run).Has(jobFile)
	// Each error may name its request, so say would show them all.
	if err != nil && ctx.Err() == nil && !w.isStoreDown {
		w.Trouble("Waiting for the store: " + err.Error())
	}
	w.isStoreDown = err != nil
	return has, err
}

func (w *watch) showLostLeg(ctx context.Context) {
	history := w.temporal.GetWorkflowHistory(ctx, workflowID(w.run), w.execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if history.HasNext() {
		first, _ := history.Next() // without it there is nothing to show
		w.showFailure(first.GetWorkflowExecutionStartedEventAttributes().GetContinuedFailure())
	}
}

func (w *watch) showFailure(f *failure.Failure) {
	for f.GetApplicationFailureInfo().GetType() == lostLeg || f.GetActivityFailureInfo() != nil {
		f = f.GetCause()
	}
	switch {
	case f.GetTimeoutFailureInfo() != nil:
		w.say("A worker fell silent, so its work is being done again")
	case f != nil:
		w.say("Some work is being done again: " + f.GetMessage())
	}
}

func (w *watch) showMissingWorkers(ctx context.Context, queue string) {
	if cores, err := w.cores(ctx, queue); err == nil && cores == 0 {
		group, version := splitQueue(queue)
		w.say(fmt.Sprintf("Waiting for a worker of version %s, started with the same --temporal and --store, and with --queue %s", version, group))
	}
}
