package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/distributed"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/internal/script"
)

// This file has the steps of a ServicesPlan that concern responses and their lifetimes.

// A stream is what only a response's owner has.
type stream struct {
	metadata  pgstore.ResponseMetadata
	tokens    []string
	cancelled int
}

func (r *servicesRun) begin(step script.Step) error {
	s := script.Pick(r.replicas, step.A)
	metadata := pgstore.ResponseMetadata{
		ID: script.Pick(serviceIDs, step.B), Owner: "user",
		TTL: r.someTTL(step.C),
	}
	tooLong := metadata
	tooLong.Owner = strings.Repeat("u", 1025)
	if !r.plan.InMemory {
		if err := expectError("Begin with a long owner", s.Responses.Begin(r.env.Context, tooLong, nil), syncstate.ErrInvalid); err != nil {
			return err
		}
	}
	begun := &stream{metadata: metadata}
	begun.metadata.OwnerReplica, begun.metadata.Status = s.id, distributed.StatusInProgress
	s.streams[metadata.ID] = begun
	r.wrote(begun.metadata)
	return cmp.Or(s.Responses.Begin(r.env.Context, metadata, func() { begun.cancelled++ }), r.stream(step))
}

// stream makes the calls that only the owner can answer.
func (r *servicesRun) stream(step script.Step) error {
	s, id := script.Pick(r.replicas, step.A), script.Pick(serviceIDs, step.B)
	token := script.Pick([]string{"a", "a", "é\n", ""}, step.C)
	appendErr, cancelErr := s.Responses.Append(id, token), s.Responses.Cancel(id)
	own := s.streams[id]
	if own == nil {
		_, resumeErr := s.Responses.Resume(id, 0)
		return cmp.Or(
			expectError("Append elsewhere", appendErr, distributed.ErrNotOwner),
			expectError("Cancel elsewhere", cancelErr, distributed.ErrNotOwner),
			expectError("Resume elsewhere", resumeErr, distributed.ErrNotOwner),
		)
	}
	own.tokens = append(own.tokens, token)
	err := cmp.Or(
		appendErr, cancelErr,
		expectError("Append of half a character", s.Responses.Append(id, "\xc3"), syncstate.ErrInvalid),
		script.Expect(own.cancelled == len(own.tokens), "%d calls of Cancel cancelled %d times", len(own.tokens), own.cancelled),
	)
	for after := range len(own.tokens) + 2 {
		got, resumeErr := s.Responses.Resume(id, uint(after))
		want := own.tokens[min(after, len(own.tokens)):]
		err = cmp.Or(err, resumeErr, script.Expect(slices.Equal(got, want), "Resume after %d of %q returned %q", after, own.tokens, got))
		clear(got) // it is the caller's
	}
	return err
}

func (r *servicesRun) finish(step script.Step) error {
	s, id := script.Pick(r.replicas, step.A), script.Pick(serviceIDs, step.B)
	err := s.Responses.Finish(r.env.Context, id, "done")
	own := s.streams[id]
	if own == nil {
		return expectError("Finish elsewhere", err, distributed.ErrNotOwner)
	}
	delete(s.streams, id)
	own.metadata.Status, own.metadata.Output = "done", strings.Join(own.tokens, "")
	r.wrote(own.metadata)
	return cmp.Or(err, r.stream(step))
}

func (r *servicesRun) deleteResponse(step script.Step) error {
	s, id := script.Pick(r.replicas, step.A), script.Pick(serviceIDs, step.B)
	delete(s.streams, id)
	delete(r.responses, id)
	return cmp.Or(s.Responses.Delete(r.env.Context, id), r.stream(step))
}

// age lets a part of the retention pass. A dead row is out of Get at once, and out of the caches and the table after a sweep.
func (r *servicesRun) age(step script.Step) error {
	passed := r.advance(step.A)
	r.sweep()
	if r.plan.InMemory {
		time.Sleep(passed)
		return nil
	}
	if err := cmp.Or(r.setClock(r.now), expectGets(r.env.Context, r.replicas[0].Responses.Get, r.liveResponses())); err != nil {
		return err
	}
	if err := script.Within(r.env, cmp.Or(r.plan.SweepPeriod, 5*time.Minute), r.check); err != nil {
		return fmt.Errorf("waiting for a sweep: %w", err)
	}
	rows, err := postgres.Responses(r.env.Context, r.db)
	for id, row := range rows {
		want := r.responses[id]
		err = errors.Join(err, script.Expect(row.Owner == want.Owner && row.OwnerReplica == want.OwnerReplica, "the table has %+v for %+v", row, want))
	}
	return err
}
