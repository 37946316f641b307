package syncstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/retry"
)

// Errors of a map's life cycle.
var (
	ErrBusWithoutStore = errors.New("syncstate: Config.Bus is set but Config.Store is nil, so a lost delta could never be recovered")
	ErrDeafBus         = errors.New("syncstate: Config.Bus does not hear the deltas of Config.Store")
	ErrStarted         = errors.New("syncstate: the map was already started")
	ErrNotRunning      = errors.New("syncstate: the map is not started, or is closed")
)

// DefaultBacklogBytes is the default of [Config.BacklogBytes]. An event counts
// as its key, its value as JSON, and 128 bytes.
const DefaultBacklogBytes = 32 << 20

// Config describes a map. The zero value is a map in one process's memory.
type Config[V any] struct {
	// Store holds the truth. Nil keeps the map in memory only.
	Store Store
	// Bus brings the store's deltas. Nil means standalone.
	Bus Broadcaster
	// Tenant makes this a child map, which sees and changes only that tenant's
	// keys. The parent, with no tenant, sees them all as [TenantKey].
	Tenant string
	// OnApply is told of each change to the cache, whatever its source, one at
	// a time and in order. It runs on a goroutine of its own, so nothing waits
	// for it but Flush and Close, and it may call any other method. A panic in
	// it is logged and counted, and it goes on with the next event.
	OnApply func(Event[V])
	// BacklogBytes is how much may wait for OnApply before further events merge
	// to the latest for each key. The default is [DefaultBacklogBytes].
	BacklogBytes int
	// Reconcile is the period of a precautionary hydrate. The default is ten
	// minutes, and a negative period turns it off.
	Reconcile time.Duration
	// Timeout bounds Start's check of the bus, how long a hydrate may go without
	// progress, how long a call of OnApply may last before Health reports it, and
	// how long Close goes on telling events. The default is 30 seconds.
	Timeout time.Duration
	// Logger hears of background failures. The default is [slog.Default].
	Logger *slog.Logger
}

type phase int

const (
	idle phase = iota
	starting
	running
	closed
)

// A Map is one replica's view of a family. It is safe for concurrent use.
// Values travel as JSON. Readers share the cached values, so must not change
// what those point to.
type Map[V any] struct {
	config Config[V]
	store  StampedStore // nil in memory
	prefix string       // of the tenant's keys in the store

	life    context.Context // ends at Close
	end     context.CancelFunc
	workers sync.WaitGroup
	wake    chan struct{} // tells the hydrator to look for work

	notifier notifier[V]

	mu    sync.RWMutex
	phase phase
	cache cache[V]
	stats Stats // the counters that the notifier does not keep
}

// New returns a map that is empty until Start.
func New[V any](config Config[V]) *Map[V] {
	config.Reconcile = cmp.Or(config.Reconcile, 10*time.Minute)
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.BacklogBytes = cmp.Or(config.BacklogBytes, DefaultBacklogBytes)
	m := &Map[V]{config: config, wake: make(chan struct{}, 1)}
	m.store = withStamps(config.Store)
	if config.Tenant != "" {
		m.prefix = TenantKey(config.Tenant, "")
	}
	m.cache = cache[V]{entries: map[string]entry[V]{}, recording: config.OnApply != nil}
	m.notifier = notifier[V]{hook: config.OnApply, report: m.report, backlog: backlog[V]{limit: config.BacklogBytes}}
	m.life, m.end = context.WithCancel(context.Background())
	return m
}

// Start loads the cache and keeps it current until Close. The context bounds
// only the call. After an error, Start may be called again.
func (m *Map[V]) Start(ctx context.Context) error {
	if isNilPointer(m.config.Bus) || isNilPointer(m.config.Store) {
		return errors.New("syncstate: Config.Bus or Config.Store holds a nil pointer; to go without one, leave it unset")
	}
	if m.config.Bus != nil && m.config.Store == nil {
		return ErrBusWithoutStore
	}
	if m.config.Timeout < 0 || m.config.BacklogBytes < 0 {
		return errors.New("syncstate: Config.Timeout and BacklogBytes must not be negative")
	}
	if err := checkTenant(m.config.Tenant); err != nil {
		return fmt.Errorf("syncstate: %w", err)
	}
	if err := m.beginStart(); err != nil {
		return err
	}
	defer m.workers.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.life, cancel)()

	if m.config.Store != nil {
		if err := m.connect(ctx); err != nil {
			m.endStart(idle)
			return err
		}
	}
	if !m.endStart(running) {
		return ErrNotRunning
	}
	return nil
}

func isNilPointer(field any) bool {
	value := reflect.ValueOf(field)
	return value.Kind() == reflect.Pointer && value.IsNil()
}

func (m *Map[V]) beginStart() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == closed {
		return ErrNotRunning
	}
	if m.phase != idle {
		return ErrStarted
	}
	m.phase = starting
	m.workers.Add(1)
	return nil
}

// endStart moves to the next phase, unless the map was closed meanwhile.
func (m *Map[V]) endStart(next phase) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == closed {
		return false
	}
	m.phase = next
	return true
}

func (m *Map[V]) connect(ctx context.Context) error {
	// Subscribing comes first, so that each change is in the snapshot or heard.
	unsubscribe, err := m.subscribe(ctx)
	if err != nil {
		return err
	}
	if err := m.hydrate(ctx); err != nil {
		unsubscribe()
		return err
	}
	m.workers.Go(func() {
		defer unsubscribe()
		m.hydrateOnDemand()
	})
	if m.config.Reconcile > 0 {
		m.workers.Go(func() { retry.Every(m.life, m.config.Reconcile, m.Refresh) })
	}
	return nil
}

// Close stops the map's background work, and waits for that. OnApply is told of
// the events that wait, for up to Config.Timeout, and Close waits for its last
// call. The cache stays readable. The store and the bus stay open for other maps.
func (m *Map[V]) Close() {
	m.mu.Lock()
	m.phase = closed
	m.mu.Unlock()
	m.end()
	m.workers.Wait()
	m.notifier.close(m.config.Timeout)
}

func (m *Map[V]) running() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.phase == running
}

// mutate changes the cache under the lock, and passes on what follows from that.
func (m *Map[V]) mutate(apply func(*cache[V])) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == closed {
		return
	}
	apply(&m.cache)
	if m.cache.needsHydrate() {
		signal(m.wake)
	}
	m.notifier.add(m.cache.changes)
	m.cache.changes = nil
}

func (m *Map[V]) report(message string, err error) {
	var family string
	if m.store != nil {
		family = m.store.Family()
	}
	m.config.Logger.Warn("syncstate: "+message, "family", family, "error", err)
}
