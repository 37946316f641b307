package consulview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"
)

// election makes the calls to Consul for one candidate, each with a deadline.
type election struct {
	*connections
	config Config
	memory keyMemory
}

func newElection(config Config) (*election, error) {
	var settings api.Config
	if config.Consul != nil {
		settings = *config.Consul
	}
	if err := checkAddress(cmp.Or(settings.Address, os.Getenv(api.HTTPAddrEnvName))); err != nil {
		return nil, err
	}
	connections, err := connect(settings)
	if err != nil {
		return nil, err
	}
	return &election{connections: connections, config: config}, nil
}

// checkAddress refuses credentials, which consul/api would not use but would quote in its errors.
func checkAddress(address string) error {
	if !strings.HasPrefix(address, "unix://") && strings.ContainsAny(address, "@?") {
		return errors.New("the Consul address must have no password or query; set HttpAuth or Token, or CONSUL_HTTP_AUTH or CONSUL_HTTP_TOKEN")
	}
	return nil
}

// call gives one call, or a few in a row that do one job, a deadline and a connection.
func (e *election) call(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, e.config.CallTimeout)
	free := e.reserveCall(ctx)
	return ctx, func() {
		cancel()
		free()
	}
}

func writing(ctx context.Context) *api.WriteOptions { return new(api.WriteOptions).WithContext(ctx) }

func consistent(ctx context.Context) *api.QueryOptions {
	return (&api.QueryOptions{RequireConsistent: true}).WithContext(ctx)
}

// sessionPrefix starts the name of every session in this election, and of none in another.
func (e *election) sessionPrefix() string {
	return fmt.Sprintf("consulview %q ", e.config.Key)
}

// A grant is Consul's word that a session was alive at some time after sent.
type grant struct {
	session string
	sent    time.Time
}

// timed makes a call that creates or renews a session. The reply may have been delayed
// for any time, so only the moment of sending says how long the session will last.
func (e *election) timed(ctx context.Context, call func(context.Context) (string, error)) (grant, error) {
	ctx, cancel := e.call(ctx)
	defer cancel()
	sent := time.Now()
	session, err := call(ctx)
	return grant{session, sent}, err
}

// create makes a session that only its TTL ends, not a health check of the agent.
func (e *election) create(ctx context.Context) (grant, error) {
	return e.timed(ctx, func(ctx context.Context) (string, error) {
		session, _, err := e.client.Session().CreateNoChecks(&api.SessionEntry{
			Name:      e.sessionPrefix() + e.config.ID,
			TTL:       e.config.SessionTTL.String(),
			LockDelay: e.config.lockDelay(),
			Behavior:  api.SessionBehaviorRelease,
		}, writing(ctx))
		return session, err
	})
}

// renew returns a grant without a session if Consul no longer knows it.
func (e *election) renew(ctx context.Context, session string, leading func() bool) (grant, error) {
	return e.timed(ctx, func(ctx context.Context) (string, error) {
		entry, _, err := e.client.Session().Renew(session, writing(ctx))
		if entry == nil {
			return "", err
		}
		if err := e.confirm(ctx, session, leading()); err != nil {
			return "", fmt.Errorf("confirm the renewal: %w", err)
		}
		return session, nil
	})
}

// confirm asks for a consistent answer, since a server that was deposed or lags behind can
// renew a dead session. A leader asks about the key, which it may have lost with its session alive.
func (e *election) confirm(ctx context.Context, session string, leading bool) error {
	if leading {
		_, err := e.transact(ctx, api.KVTxnOps{{Verb: api.KVCheckSession, Key: e.config.Key, Session: session}})
		if refused(err) {
			return errors.New("the session does not hold the key")
		}
		return err
	}
	entry, _, err := e.client.Session().Info(session, consistent(ctx))
	if err == nil && entry == nil {
		return errors.New("the session has ended")
	}
	return err
}

func (e *election) destroy(ctx context.Context, session string) error {
	ctx, cancel := e.call(ctx)
	defer cancel()
	_, err := e.client.Session().Destroy(session, writing(ctx))
	return err
}
