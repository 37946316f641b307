package memconsul_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/internal/consul/agent"
	"github.com/lockstep/lockstep/internal/consul/agent/agenttest"
	"github.com/lockstep/lockstep/internal/consul/memconsul"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

func TestContractInMemory(t *testing.T) {
	for name, clause := range contract {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { clause(connect(t, wire.Through(memconsul.New()))) })
		})
	}
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, wire.Through(memconsul.New()))
		restoreClause(c)
		expiryClause(c, 10*time.Second)
	})
}

// A real server cannot be held between the two steps, so this is no clause of the contract.
func TestLockDelayIsTestedOnlyBeforeTheCommit(t *testing.T) {
	server := memconsul.New()
	c := connect(t, wire.Through(server))
	holder, rival := c.holder(api.SessionEntry{}), c.session(api.SessionEntry{})
	racing := connect(t, wire.Through(wire.Transport(func(request *http.Request) (*http.Response, error) {
		commit := server.Admit(request)
		c.destroy(holder)
		return commit()
	})))
	pair, refusal := racing.lock(rival, 0)
	c.expect(pair != nil, "the lock to be granted, got %q", refusal)
}

func TestContractOnConsul(t *testing.T) {
	address := agenttest.Start(t, agent.Options{}).Address
	// The clauses mostly sleep, so they all run at once, whatever -parallel says.
	var clauses sync.WaitGroup
	for name, clause := range contract {
		clauses.Go(func() { t.Run(name, func(t *testing.T) { clause(connect(t, &api.Config{Address: address})) }) })
	}
	defer clauses.Wait()
	t.Run("health", func(t *testing.T) { healthClause(connect(t, &api.Config{Address: address})) })
	// These need a server of their own: one rewinds it, and one would wait long for the usual least TTL.
	other := agenttest.Start(t, agent.Options{Settings: map[string]json.RawMessage{"session_ttl_min": []byte(`"1s"`)}})
	c := connect(t, &api.Config{Address: other.Address})
	restoreClause(c)
	expiryClause(c, 6*time.Second) // which is also how long the machine may stall
}

// A consul is a client with a key of its own, whose calls must not fail.
type consul struct {
	*testing.T
	*api.Client
	key string
}

func connect(t *testing.T, config *api.Config) consul {
	client, err := api.NewClient(config)
	if err != nil {
		t.Fatal(err)
	}
	return consul{t, client, t.Name()}
}

func (c consul) check(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

func (c consul) expect(holds bool, format string, args ...any) {
	if c.Helper(); !holds {
		c.Fatalf("want "+format, args...)
	}
}

func (c consul) refused(err error, status int, text string) {
	c.Helper()
	c.expect(err != nil && strings.Contains(err.Error(), fmt.Sprint(status)) && strings.Contains(err.Error(), text), "status %d with %q, got %v", status, text, err)
}

func (c consul) session(entry api.SessionEntry) string {
	id, _, err := c.Session().Create(&entry, nil)
	c.check(err)
	return id
}

func (c consul) info(id string) *api.SessionEntry {
	entry, _, err := c.Session().Info(id, nil)
	c.check(err)
	return entry
}

func (c consul) destroy(id string) {
	_, err := c.Session().Destroy(id, nil)
	c.check(err)
}

// acquire and release go through a transaction, as a view's do.
func (c consul) acquire(session, value string) bool { return c.change(api.KVLock, session, value) }
func (c consul) release(session, value string) bool { return c.change(api.KVUnlock, session, value) }

func (c consul) change(verb api.KVOp, session, value string) bool {
	done, _, _, err := c.KV().Txn(api.KVTxnOps{{Verb: verb, Key: c.key, Session: session, Value: []byte(value)}}, nil)
	c.check(err)
	return done
}

// holder returns a new session that holds the key.
func (c consul) holder(entry api.SessionEntry) string {
	session := c.session(entry)
	c.expect(c.acquire(session, "held"), "a free key to be acquired")
	return session
}

func (c consul) lock(session string, flags uint64) (*api.KVPair, string) {
	locked, response, _, err := c.KV().Txn(api.KVTxnOps{{Verb: api.KVLock, Key: c.key, Session: session, Flags: flags, Value: []byte("held")}}, nil)
	if c.check(err); locked {
		return response.Results[0], ""
	}
	return nil, response.Errors[0].What
}

// expectRefusals runs a transaction on the key, and takes the positions of the operations that must fail.
func (c consul) expectRefusals(want []int, operations ...api.KVTxnOp) {
	c.Helper()
	var ops api.KVTxnOps
	for _, op := range operations {
		op.Key = c.key
		ops = append(ops, &op)
	}
	done, response, _, err := c.KV().Txn(ops, nil)
	c.check(err)
	var got []int
	for _, refusal := range response.Errors {
		got = append(got, refusal.OpIndex)
	}
	c.expect(slices.Equal(got, want) && done == (want == nil), "the refusals %v, got %v", want, got)
}

func (c consul) put(value string) {
	_, err := c.KV().Put(&api.KVPair{Key: c.key, Value: []byte(value)}, nil)
	c.check(err)
}

func (c consul) remove() {
	_, err := c.KV().Delete(c.key, nil)
	c.check(err)
}

func (c consul) get() *api.KVPair {
	pair, _ := c.wait(0, 0)
	return pair
}

func (c consul) wait(index uint64, wait time.Duration) (*api.KVPair, uint64) {
	ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
	defer cancel()
	pair, meta, err := c.KV().Get(c.key, (&api.QueryOptions{WaitIndex: index, WaitTime: wait}).WithContext(ctx))
	c.check(err)
	return pair, meta.LastIndex
}

// soon makes a change while the caller waits.
func (c consul) soon(change func()) (wait func()) {
	var changed sync.WaitGroup
	changed.Go(func() {
		time.Sleep(100 * time.Millisecond)
		change()
	})
	return changed.Wait
}

func TestPlainLockIsNotImplemented(t *testing.T) {
	c := connect(t, wire.Through(memconsul.New()))
	_, _, err := c.KV().Acquire(&api.KVPair{Key: c.key, Session: c.session(api.SessionEntry{})}, nil)
	c.refused(err, http.StatusNotImplemented, "only in a transaction")
}
