package distributed

import (
	"context"

	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// A Job is a fine-tuning or quantization job.
type Job struct {
	ID     string `json:"id"`
	Model  string `json:"model,omitempty"`
	Status string `json:"status,omitempty"`
}

// Jobs holds the jobs of one kind. The zero value is ready, and in memory.
type Jobs struct{ adopter[Job] }

// SetJobSyncBus shares the jobs with other replicas.
func (j *Jobs) SetJobSyncBus(ctx context.Context, bus syncstate.Broadcaster, store syncstate.Store) error {
	return j.wire(ctx, bus, store)
}

// Put creates or replaces a job.
func (j *Jobs) Put(ctx context.Context, job Job) error { return j.values().Set(ctx, job.ID, job) }

// Delete removes a job.
func (j *Jobs) Delete(ctx context.Context, id string) error { return j.values().Delete(ctx, id) }

// Get returns a job as last committed. An outage is an error, never "not found".
func (j *Jobs) Get(ctx context.Context, id string) (job Job, found bool, err error) {
	return j.values().Fetch(ctx, id)
}

// List returns the cached jobs, in the order of their IDs.
func (j *Jobs) List() []Job { return j.values().List() }
