package run

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
)

var runName = regexp.MustCompile(`^[0-9a-f]{12}$`)

// RequireName refuses what is not the name of a run.
func RequireName(run string) error {
	if !runName.MatchString(run) {
		return fmt.Errorf("%q is not the name of a run, which is 12 hexadecimal digits", run)
	}
	return nil
}

func workflowID(run string) string { return "lockstep-" + run }

func isNotFound(err error) bool {
	_, is := errors.AsType[*serviceerror.NotFound](err)
	return is
}

// Start uploads a job, and returns the name of its run. A worker that is silent for workerTimeout loses its work to another.
func (s *Site) Start(ctx context.Context, job *Job, workerTimeout time.Duration) (string, error) {
	var random [6]byte
	_, _ = rand.Read(random[:]) // it never fails
	run := fmt.Sprintf("%x", random)
	packed, err := pack(job)
	if err != nil {
		return "", err
	}
	if err := s.files(ctx, run).Write(jobFile, packed); err != nil {
		return "", fmt.Errorf("uploading the spec: %w", err)
	}
	options := client.StartWorkflowOptions{
		ID: workflowID(run), TaskQueue: s.queue, RetryPolicy: untilItWorks(), WorkflowTaskTimeout: min(workerTimeout, 10*time.Second),
	}
	in := legInput{Run: runID{Name: run, Digest: digestOf(packed)}, WorkerTimeout: workerTimeout}
	// Ctrl-C must not leave it unknown whether the run began.
	ctx = context.WithoutCancel(ctx)
	if _, err := s.temporal.ExecuteWorkflow(ctx, options, searchWorkflow, in); err != nil {
		return "", errors.Join(fmt.Errorf("starting run %s: %w", run, err), s.removeFiles(ctx, run))
	}
	return run, nil
}

// Cancel ends a run and removes its files, which takes no worker. It reports whether the run was still going.
func (s *Site) Cancel(ctx context.Context, run string) (wasRunning bool, err error) {
	// Unless Temporal knows the run, it may be going on in another namespace, and needs its files.
	if _, err := s.describe(ctx, run); err != nil {
		return false, err
	}
	err = s.temporal.TerminateWorkflow(ctx, workflowID(run), "", "cancelled")
	if err != nil && !isNotFound(err) {
		return false, err
	}
	return err == nil, errors.Join(s.removeFiles(ctx, run), s.Forget(ctx, run))
}

// Forget removes what a finished run has left for its client.
func (s *Site) Forget(ctx context.Context, run string) error { return s.answers(ctx, run).Clear() }
