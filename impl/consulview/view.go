package consulview

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// View is one candidate in an election. Its methods are safe for concurrent use.
type View struct {
	config Config
	consul *election
	log    *slog.Logger

	// lifecycle is the lock that Start and Stop hold while they call Consul.
	// It is a channel so that Start can give up waiting for it.
	lifecycle chan struct{}

	mu       sync.Mutex // never held during a call to Consul or to the user's code
	run      *run       // nil while stopped
	session  string     // empty while there is none
	leaseEnd time.Time
	lapse    *time.Timer   // ends the term at leaseEnd
	term     *Term         // the latest, which may have ended
	nextTerm chan struct{} // closed and replaced when a term begins
	keyErr   error         // why the watch's last round failed, if it did
	stats    Stats

	stopLead context.CancelFunc // nil unless Lead is running
}

// A run is the time from one Start to the next Stop.
type run struct {
	ctx context.Context
	end context.CancelFunc
}

// New returns a stopped view. It does not contact Consul.
func New(config Config) (*View, error) {
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("consulview: %w", err)
	}
	consul, err := newElection(config)
	if err != nil {
		return nil, fmt.Errorf("consulview: %w", err)
	}
	return &View{
		config:    config,
		consul:    consul,
		log:       config.Logger.With("election", config.Key, "id", config.ID),
		lifecycle: make(chan struct{}, 1),
		nextTerm:  make(chan struct{}),
	}, nil
}

// Start joins the election and tries the lock once, so a view that finds the key free
// leads when Start returns. From then on the view outlasts any failure until Stop.
// After an error the view is stopped. Starting a started view does nothing.
//
// Cancelling ctx abandons Start, but has no effect afterwards. Its values reach every
// call to Consul and every term's context.
func (v *View) Start(ctx context.Context) error {
	select {
	case v.lifecycle <- struct{}{}:
		defer func() { <-v.lifecycle }()
	case <-ctx.Done():
		return fmt.Errorf("consulview: start: %w", context.Cause(ctx))
	}
	r, fresh := v.beginRun(ctx)
	if !fresh {
		return nil
	}
	v.consul.open()
	if err := v.join(ctx, r); err != nil {
		v.countFailure(err)
		v.leave()
		return fmt.Errorf("consulview: start: %w", err)
	}
	go v.keepSession(r)
	go v.watch(r)
	return nil
}

func (v *View) beginRun(ctx context.Context) (r run, fresh bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.run != nil {
		return *v.run, false
	}
	r.ctx, r.end = context.WithCancel(context.WithoutCancel(ctx))
	v.run = &r
	v.keyErr = nil
	return r, true
}

func (v *View) join(ctx context.Context, r run) error {
	granted, err := v.consul.create(ctx)
	if err != nil {
		return fmt.Errorf("create a session: %w", err)
	}
	v.onGrant(&r, granted, nil)
	if _, err := v.campaign(ctx, r, granted.session); err != nil {
		return fmt.Errorf("try the lock on %q: %w", v.config.Key, err)
	}
	return nil
}

// Stop leaves the election. It ends the term at once, then releases the key and destroys
// the session. It cannot fail: what Consul does not confirm within CallTimeout is logged
// and left to expire. Stopping a stopped view does nothing.
func (v *View) Stop() {
	v.lifecycle <- struct{}{}
	defer func() { <-v.lifecycle }()
	v.interruptLead()
	v.leave()
}

func (v *View) leave() {
	r, session := v.endRun()
	if r == nil {
		return
	}
	// A successor can lead as soon as Consul sees the release, so the term ends first.
	v.resign()
	ctx := context.WithoutCancel(r.ctx)
	if session != "" {
		// Releasing spares the successor the lock-delay that destroying alone would start.
		if err := v.consul.release(ctx, session); err != nil {
			v.warn("could not release the key", err)
		}
		if err := v.consul.destroy(ctx, session); err != nil {
			v.warn("could not destroy the session", err)
		}
	}
	v.consul.close()
	v.forgetRun()
}

func (v *View) endRun() (r *run, session string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.run != nil {
		v.run.end()
	}
	return v.run, v.session
}

func (v *View) resign() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.endTerm(ErrStopped)
}

func (v *View) forgetRun() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.run, v.session = nil, ""
}

// current reports whether a reply to a call of r may still change the view. Stop does not
// wait for calls in flight, so a reply can arrive even after the next Start. It needs v.mu.
func (v *View) current(r *run) bool {
	return r.ctx.Err() == nil
}

// Session returns the view's Consul session, or "" while it has none.
func (v *View) Session() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.session
}
