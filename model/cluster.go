package model

import (
	"context"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/search"
)

// These are what lockstep-cluster needs to run the search of Options.StateDir on many machines.
// Checkpoints, orders and replies are short texts that mean nothing to the caller.

// Bucket keeps the files of one search, for all machines.
type Bucket = disk.Bucket

// Cluster is a Bucket with a way to have orders done, each by some machine's [Helper].
type Cluster = search.Cluster

// Helper does orders with its method Do, one at a time.
type Helper = search.Helper

// NewHelper returns a helper for the search that Lead does with the same model and options.
func (m *Model) NewHelper(o Options) *Helper { return search.NewHelper(m.analysis, m.searchOptions(o)) }

// Lead takes a search on a cluster from a checkpoint, or from its start if that is "", for about
// Options.CheckpointEvery. It returns the next checkpoint, or "" and the result. Liveness is not checked.
//
// An error is the cluster's. Then, or if the call is lost, Lead may be called again with the same checkpoint, even
// while the first call goes on. Only one of the checkpoints that they return may be used, and none before it after that.
func (m *Model) Lead(ctx context.Context, o Options, cluster Cluster, checkpoint string) (next string, result Result, err error) {
	next, outcome, err := search.Lead(ctx, m.analysis, m.searchOptions(o), cluster, checkpoint)
	if next != "" || err != nil {
		return next, Result{}, err
	}
	return "", m.resultOf(outcome), nil
}
