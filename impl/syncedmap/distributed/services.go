// Package distributed wires four services to the synced map: fine-tuning jobs,
// quantization jobs, agent tasks and response metadata. Each works in one
// process's memory until it is given a bus and a store.
package distributed

import (
	"cmp"
	"context"
	"errors"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// The families that share the general table.
const (
	FineTuneFamily     = "finetune.jobs"
	QuantizationFamily = "quantization.jobs"
	AgentTaskFamily    = "agent.tasks"
)

// Config describes a replica.
type Config struct {
	// ReplicaID tells this replica from the others. It is required.
	ReplicaID string
	// Bus tunes the bus. Its Logger is also the default for everything else.
	Bus pgbus.Config
	// Responses tunes the response store, and its Timeout the other stores too.
	Responses pgstore.ResponseConfig
}

// DistributedServices is one replica's bus, and the adopters that share it.
type DistributedServices struct {
	FineTuneJobs     Jobs
	QuantizationJobs Jobs
	AgentTasks       AgentTasks
	Responses        ResponseStore

	bus      *pgbus.Bus
	metadata *pgstore.ResponseMetadataStore
}

// Open connects every adopter to the database. The context bounds only the call.
func Open(ctx context.Context, db pgdb.DB, config Config) (*DistributedServices, error) {
	bus, err := pgbus.Open(ctx, db, config.Bus)
	if err != nil {
		return nil, err
	}
	s := &DistributedServices{bus: bus}
	if err := s.wire(ctx, db, config); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *DistributedServices) wire(ctx context.Context, db pgdb.DB, config Config) (err error) {
	log := config.Bus.Logger
	s.FineTuneJobs.Logger, s.QuantizationJobs.Logger, s.AgentTasks.Logger, s.Responses.Logger = log, log, log, log
	for _, adopter := range []struct {
		family string
		setBus func(context.Context, syncstate.Broadcaster, syncstate.Store) error
	}{
		{FineTuneFamily, s.FineTuneJobs.SetJobSyncBus},
		{QuantizationFamily, s.QuantizationJobs.SetJobSyncBus},
		{AgentTaskFamily, s.AgentTasks.SetTaskSyncBus},
	} {
		store, err := pgstore.New(ctx, db, adopter.family, config.Responses.Config)
		if err != nil {
			return err
		}
		if err := adopter.setBus(ctx, s.Broadcast(), store); err != nil {
			return err
		}
	}
	config.Responses.Logger = cmp.Or(config.Responses.Logger, log)
	if s.metadata, err = pgstore.NewResponseMetadata(ctx, db, config.Responses); err != nil {
		return err
	}
	return s.Responses.EnableDistributed(ctx, s.Broadcast(), config.ReplicaID, s.metadata)
}

// Broadcast returns the bus for every adopter. Without one, as on a nil
// receiver, it returns a nil interface, which a map reads as standalone.
func (s *DistributedServices) Broadcast() syncstate.Broadcaster {
	if s == nil || s.bus == nil {
		return nil
	}
	return s.bus
}

// Err is for health checks. It returns nil while this replica hears the others,
// and every service's map is current.
func (s *DistributedServices) Err() error {
	if s.Broadcast() == nil {
		return errors.New("distributed: there is no bus")
	}
	return cmp.Or(s.bus.Err(), s.FineTuneJobs.Health(), s.QuantizationJobs.Health(), s.AgentTasks.Health(), s.Responses.Health())
}

// Close stops the adopters, the sweeper and the bus, and waits for them.
func (s *DistributedServices) Close() {
	s.FineTuneJobs.Close()
	s.QuantizationJobs.Close()
	s.AgentTasks.Close()
	s.Responses.Close()
	if s.metadata != nil {
		s.metadata.Close()
	}
	if s.bus != nil {
		s.bus.Close()
	}
}
