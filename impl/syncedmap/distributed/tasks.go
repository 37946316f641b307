package distributed

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// ErrNoStore refuses a tenant's map where the parent would never see its tasks.
var ErrNoStore = errors.New("distributed: tenants share tasks through a store, so call SetTaskSyncBus first")

// A Task is something that an agent is to do.
type Task struct {
	ID     string `json:"id"`
	Prompt string `json:"prompt,omitempty"`
}

// AgentTasks holds the tasks of every tenant.
type AgentTasks struct{ adopter[Task] }

// SetTaskSyncBus shares the tasks with other replicas.
func (t *AgentTasks) SetTaskSyncBus(ctx context.Context, bus syncstate.Broadcaster, store syncstate.Store) error {
	return t.wire(ctx, bus, store)
}

// All returns the parent map, which has every tenant's tasks under [syncstate.TenantKey].
func (t *AgentTasks) All() *syncstate.Map[Task] { return t.values() }

// ForTenant starts a child map that sees only one tenant's tasks. The caller
// keeps it for as long as the tenant is active, and then closes it.
func (t *AgentTasks) ForTenant(ctx context.Context, tenant string) (*syncstate.Map[Task], error) {
	if tenant == "" {
		return nil, fmt.Errorf("distributed: %w: the tenant is empty, and would see every task", syncstate.ErrInvalid)
	}
	t.mu.Lock()
	config := t.config
	t.mu.Unlock()
	if config.Store == nil {
		return nil, ErrNoStore
	}
	config.Tenant = tenant
	child := syncstate.New(config)
	if err := child.Start(ctx); err != nil {
		return nil, err
	}
	return child, nil
}
