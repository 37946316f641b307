package consulview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul/api"
)

// election makes the calls to Consul for one candidate, each with a deadline.
type election struct {
	client    *api.Client
	config    Config
	closeIdle func()
	attempts  atomic.Uint64
}

func newElection(config Config) (*election, error) {
	var settings api.Config
	if config.Consul != nil {
		settings = *config.Consul
	}
	if err := checkAddress(cmp.Or(settings.Address, os.Getenv(api.HTTPAddrEnvName))); err != nil {
		return nil, err
	}
	ownConnections := settings.HttpClient == nil && settings.Transport == nil
	client, err := api.NewClient(&settings)
	if err != nil {
		return nil, err
	}
	e := &election{client: client, config: config, closeIdle: func() {}}
	if ownConnections {
		e.closeIdle = settings.HttpClient.CloseIdleConnections
	}
	return e, nil
}

// checkAddress refuses credentials, which consul/api would not use but would quote in its errors.
func checkAddress(address string) error {
	if !strings.HasPrefix(address, "unix://") && strings.ContainsAny(address, "@?") {
		return errors.New("the Consul address must have no password or query; set HttpAuth or Token, or CONSUL_HTTP_AUTH or CONSUL_HTTP_TOKEN")
	}
	return nil
}

func (e *election) writeOptions(ctx context.Context) (*api.WriteOptions, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, e.config.CallTimeout)
	return new(api.WriteOptions).WithContext(ctx), cancel
}

// queryOptions asks for a consistent answer. With an index, Consul waits for a change after it.
func (e *election) queryOptions(ctx context.Context, index uint64) (*api.QueryOptions, context.CancelFunc) {
	options := api.QueryOptions{RequireConsistent: true}
	timeout := e.config.CallTimeout
	if index > 0 {
		options.WaitIndex, options.WaitTime = index, e.config.WaitTime
		timeout += e.config.WaitTime + e.config.WaitTime/16 // Consul adds that much jitter
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	return options.WithContext(ctx), cancel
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
func (e *election) timed(ctx context.Context, call func(*api.WriteOptions) (string, error)) (grant, error) {
	options, cancel := e.writeOptions(ctx)
	defer cancel()
	sent := time.Now()
	session, err := call(options)
	return grant{session, sent}, err
}

// create makes a session that only its TTL ends, not a health check of the agent.
func (e *election) create(ctx context.Context) (grant, error) {
	return e.timed(ctx, func(options *api.WriteOptions) (string, error) {
		session, _, err := e.client.Session().CreateNoChecks(&api.SessionEntry{
			Name:      e.sessionPrefix() + e.config.ID,
			TTL:       e.config.SessionTTL.String(),
			LockDelay: e.config.lockDelay(),
			Behavior:  api.SessionBehaviorRelease,
		}, options)
		return session, err
	})
}

// renew returns a grant without a session if Consul no longer knows it.
func (e *election) renew(ctx context.Context, session string) (grant, error) {
	return e.timed(ctx, func(options *api.WriteOptions) (string, error) {
		entry, _, err := e.client.Session().Renew(session, options)
		if entry == nil {
			return "", err
		}
		return session, nil
	})
}

func (e *election) destroy(ctx context.Context, session string) error {
	options, cancel := e.writeOptions(ctx)
	defer cancel()
	_, err := e.client.Session().Destroy(session, options)
	return err
}

// acquire tries the lock, in a transaction because that returns the index. The token
// is zero if Consul refuses: the key is held or in its lock-delay, or the session is dead.
func (e *election) acquire(ctx context.Context, session string) (token uint64, err error) {
	options, cancel := e.queryOptions(ctx, 0)
	defer cancel()
	// New flags make Consul move the index even if this session holds the key already.
	lock := &api.KVTxnOp{Verb: api.KVLock, Key: e.config.Key, Value: []byte(e.config.ID), Session: session, Flags: e.attempts.Add(1)}
	locked, response, _, err := e.client.KV().Txn(api.KVTxnOps{lock}, options)
	switch {
	case err != nil:
		return 0, err
	case !locked:
		return 0, permissionError(response.Errors)
	case len(response.Results) != 1 || response.Results[0] == nil:
		return 0, fmt.Errorf("the reply to locking %q lacks the key", e.config.Key)
	}
	return response.Results[0].ModifyIndex, nil
}

// permissionError picks out the one refusal that waiting will not cure.
func permissionError(refusals api.TxnErrors) error {
	for _, refusal := range refusals {
		if strings.Contains(refusal.What, "Permission denied") {
			return errors.New(refusal.What)
		}
	}
	return nil
}

func (e *election) release(ctx context.Context, session string) error {
	options, cancel := e.writeOptions(ctx)
	defer cancel()
	_, _, err := e.client.KV().Release(&api.KVPair{Key: e.config.Key, Session: session}, options)
	return err
}

// holder returns who holds the key, after waiting for a change if index is not zero.
// A free key and a missing key both give the zero Member.
func (e *election) holder(ctx context.Context, index uint64) (holder Member, latest uint64, err error) {
	options, cancel := e.queryOptions(ctx, index)
	defer cancel()
	pair, meta, err := e.client.KV().Get(e.config.Key, options)
	if err != nil {
		return Member{}, 0, err
	}
	if pair != nil && pair.Session != "" {
		holder = Member{ID: string(pair.Value), Session: pair.Session}
	}
	return holder, meta.LastIndex, nil
}

func (e *election) members(ctx context.Context) ([]Member, error) {
	options, cancel := e.queryOptions(ctx, 0)
	defer cancel()
	sessions, _, err := e.client.Session().List(options)
	if err != nil {
		return nil, err
	}
	var members []Member
	prefix := e.sessionPrefix()
	for _, session := range sessions {
		if id, ours := strings.CutPrefix(session.Name, prefix); ours {
			members = append(members, Member{ID: id, Session: session.ID})
		}
	}
	slices.SortFunc(members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Session, b.Session))
	})
	return members, nil
}
