package memconsul_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"
)

type entry = api.SessionEntry

// contract is what the stand-in and a real server must both do. A real server may be
// slow, so a clause bounds a duration only from below.
var contract = map[string]func(consul){
	"ttl-limits": func(c consul) {
		for _, ttl := range []string{"9s", "25h"} {
			_, _, err := c.Session().Create(&entry{TTL: ttl}, nil)
			c.refused(err, 500, "Invalid Session TTL")
		}
		for _, ttl := range []string{"0s", "10s", "24h"} {
			c.expect(c.info(c.session(entry{TTL: ttl})).TTL == ttl, "the TTL %s to be kept", ttl)
		}
	},
	"default-lock-delay": func(c consul) {
		c.expect(c.info(c.session(entry{})).LockDelay == 15*time.Second, "15 s")
		c.expect(c.info(c.session(entry{LockDelay: 1})).LockDelay == time.Millisecond, "1 ms at least")
	},
	"during-lock-delay": func(c consul) {
		dead := c.holder(entry{LockDelay: time.Minute})
		c.destroy(dead)
		rival := c.session(entry{})
		_, refusal := c.lock(rival, 0)
		c.expect(c.get().Session == "", "the key to look free")
		c.expect(!c.acquire(rival, "") && !c.acquire(dead, ""), "false for live and dead sessions")
		c.expect(strings.Contains(refusal, "lock delay"), "a transaction to be refused too, got %q", refusal)
		c.remove()
		c.expect(!c.acquire(rival, ""), "the delay to outlive the key")
	},
	"end-of-lock-delay": func(c consul) {
		c.destroy(c.holder(entry{LockDelay: 200 * time.Millisecond}))
		began := time.Now()
		c.wait(c.get().ModifyIndex, time.Second)
		c.expect(time.Since(began) >= time.Second, "no watch to wake")
		c.holder(entry{})
	},
	"no-lock-delay": func(c consul) {
		first := c.holder(entry{})
		c.release(first, "")
		c.destroy(first)
		second := c.holder(entry{})
		c.remove()
		c.destroy(second)
		c.holder(entry{})
	},
	"reacquire": func(c consul) {
		session := c.holder(entry{})
		first := c.get()
		c.expect(!c.acquire(c.session(entry{}), "rival"), "a rival to be refused")
		c.expect(c.acquire(session, "held") && c.get().ModifyIndex == first.ModifyIndex, "the same value to change nothing")
		c.expect(c.acquire(session, "new") && c.get().ModifyIndex > first.ModifyIndex && c.get().LockIndex == 1, "a new value to move only ModifyIndex")
	},
	"transaction": func(c consul) {
		session, dead := c.session(entry{}), c.session(entry{})
		c.destroy(dead)
		first, _ := c.lock(session, 1)
		c.expect(first.ModifyIndex == c.get().ModifyIndex && first.LockIndex == 1 && first.Session == session && first.Value == nil, "the pair without its value, got %+v", first)
		second, _ := c.lock(session, 2)
		c.expect(second.ModifyIndex > first.ModifyIndex && second.LockIndex == 1, "new flags to move only ModifyIndex, got %+v", second)
		for rival, want := range map[string]string{c.session(entry{}): "lock is already held", dead: "invalid session"} {
			_, refusal := c.lock(rival, 3)
			c.expect(strings.Contains(refusal, want), "%q, got %q", want, refusal)
		}
	},
	"checked-write": func(c consul) {
		session, rival := c.session(entry{}), c.session(entry{})
		missing := api.KVTxnOp{Verb: api.KVCheckNotExists}
		at := func(index uint64) api.KVTxnOp { return api.KVTxnOp{Verb: api.KVCheckIndex, Index: index} }
		lock := api.KVTxnOp{Verb: api.KVLock, Session: session, Flags: 7}
		c.expectRefusals([]int{0}, at(1), lock)
		c.expect(c.get() == nil, "a failed check to undo the lock")
		c.expectRefusals(nil, missing, lock)
		index := c.get().ModifyIndex
		c.expectRefusals([]int{0}, missing, lock)
		c.expectRefusals([]int{1}, at(index), api.KVTxnOp{Verb: api.KVUnlock, Session: rival})
		c.expectRefusals([]int{0, 1}, at(index+1), api.KVTxnOp{Verb: api.KVUnlock, Session: rival})
		c.expectRefusals(nil, at(index), api.KVTxnOp{Verb: api.KVSet, Flags: 8})
		c.expect(c.get().Session == session && c.get().Flags == 8 && c.get().ModifyIndex > index, "a set to keep the holder, got %+v", c.get())
		c.expectRefusals(nil, at(c.get().ModifyIndex), api.KVTxnOp{Verb: api.KVUnlock, Session: session, Flags: 9})
		c.expect(c.get().Session == "" && c.get().Flags == 9, "an unlock to overwrite the flags, got %+v", c.get())
	},
	"check-session": func(c consul) {
		session := c.session(entry{})
		check := api.KVTxnOp{Verb: api.KVCheckSession, Session: session}
		c.expectRefusals([]int{0}, check)
		c.lock(session, 7)
		c.expectRefusals(nil, check)
		c.destroy(session)
		c.expectRefusals([]int{0}, check)
		c.expect(c.get().Flags == 7, "the flags to outlive the session")
	},
	"dead-session": func(c consul) {
		dead := c.session(entry{})
		c.destroy(dead)
		c.destroy(dead)
		_, refusal := c.lock(dead, 0)
		c.expect(strings.Contains(refusal, `invalid session "`+dead+`"`), "its lock to be refused, got %q", refusal)
		renewed, _, err := c.Session().Renew(dead, nil)
		c.expect(renewed == nil && err == nil && !c.release(dead, ""), "no entry and no error, got %v, %v", renewed, err)
	},
	"release": func(c consul) {
		session := c.holder(entry{})
		c.expect(!c.release(c.session(entry{}), "rival") && string(c.get().Value) == "held", "a rival's release to do nothing")
		c.expect(c.release(session, "gone") && string(c.get().Value) == "gone" && c.get().Session == "", "the holder's to overwrite the value")
		c.holder(entry{})
		c.expect(c.get().LockIndex == 2, "the next holder to raise LockIndex")
	},
	"invalidation-releases": func(c consul) {
		session := c.holder(entry{})
		before := c.get()
		c.destroy(session)
		after := c.get()
		c.expect(after.LockIndex == 1 && after.ModifyIndex > before.ModifyIndex && string(after.Value) == "held", "only ModifyIndex and the session to change, got %+v", after)
	},
	"invalidation-deletes": func(c consul) {
		c.destroy(c.holder(entry{Behavior: api.SessionBehaviorDelete}))
		c.expect(c.get() == nil, "the key to be gone")
	},
	"indexes": func(c consul) {
		c.release(c.holder(entry{}), "")
		c.holder(entry{})
		before := c.get()
		c.remove()
		session := c.holder(entry{})
		c.expect(c.get().LockIndex == 1 && c.get().ModifyIndex > before.ModifyIndex, "only LockIndex to restart after a deletion")
		c.put("plain")
		c.expect(c.get().LockIndex == 0 && c.get().Session == session, "a plain write to zero LockIndex and keep the holder")
	},
	"missing-key": func(c consul) {
		pair, index := c.wait(0, time.Minute)
		c.expect(pair == nil && index >= 1, "no pair, at once, with an index")
		defer c.soon(func() { c.put("new") })()
		for asked := 0; pair == nil; asked++ { // a write to another key may wake it too
			c.expect(asked < 200, "the query to block")
			pair, index = c.wait(index, time.Hour)
		}
	},
	"too-high-index": func(c consul) {
		c.put("old")
		began := time.Now()
		defer c.soon(func() { c.put("new") })()
		c.wait(1<<40, time.Second)
		c.expect(time.Since(began) >= time.Second, "the query to sleep through the change")
	},
	"list": func(c consul) {
		id := c.session(entry{Name: c.key})
		sessions, _, err := c.Session().List(nil)
		c.check(err)
		c.expect(slices.ContainsFunc(sessions, func(s *entry) bool { return s.ID == id && s.Name == c.key }), "the session by its name")
	},
}

// healthClause is for a real server alone, as the stand-in has no catalog. It is why a view's session must have no checks.
func healthClause(c consul) {
	node := entry{Node: "contract"}
	register := func(status string) {
		// An older server refuses the fields that api.CatalogRegistration has gained.
		body := fmt.Sprintf(`{"Node":%q,"Address":"127.0.0.1","Check":{"CheckID":"serfHealth","Name":"health","Status":%q}}`, node.Node, status)
		_, err := c.Raw().Write("/v1/catalog/register", json.RawMessage(body), nil, nil)
		c.check(err)
	}
	register(api.HealthPassing)
	checked := c.holder(entry{Node: node.Node, NodeChecks: []string{}, LockDelay: time.Minute})
	unchecked, _, err := c.Session().CreateNoChecks(&node, nil)
	c.check(err)
	register(api.HealthCritical)
	c.expect(c.info(checked) == nil && c.info(unchecked) != nil, "only CreateNoChecks to escape a failed check")
	c.expect(!c.acquire(unchecked, ""), "a lock-delay after a failed check")
	_, _, err = c.Session().Create(&node, nil)
	c.refused(err, 500, "critical state")
	_, err = c.Raw().Write("/v1/catalog/deregister", map[string]string{"Node": node.Node}, nil, nil)
	c.check(err)
	c.expect(c.info(unchecked) == nil, "deregistering to end every session")
}

func restoreClause(c consul) {
	c.put("old")
	old := c.get()
	snapshot, _, err := c.Snapshot().Save(nil)
	c.check(err)
	defer snapshot.Close()
	saved, err := io.ReadAll(snapshot)
	c.check(err)
	c.put("newer")
	newer := c.get()
	restored := c.soon(func() { c.check(c.Snapshot().Restore(nil, bytes.NewReader(saved))) })
	c.wait(newer.ModifyIndex, 2*time.Second)
	restored()
	pair, index := c.wait(newer.ModifyIndex, 10*time.Millisecond)
	c.expect(string(pair.Value) == "old" && index == old.ModifyIndex, "the index to fall, got %+v", pair)
	c.put("newest")
	c.expect(c.get().ModifyIndex > newer.ModifyIndex, "later writes to exceed earlier ones")
}

func expiryClause(c consul, ttl time.Duration) {
	began := time.Now()
	renewed := c.session(entry{TTL: ttl.String()})
	session := c.holder(entry{TTL: ttl.String(), LockDelay: time.Minute})
	time.Sleep(ttl)
	_, _, err := c.Session().Renew(renewed, nil)
	c.check(err)
	c.expect(c.acquire(session, "held"), "the session to outlast one TTL")
	pair, _ := c.wait(c.get().ModifyIndex, time.Minute)
	c.expect(pair.Session == "" && time.Since(began) >= 2*ttl, "expiry after twice the TTL, got %+v after %v", pair, time.Since(began))
	c.expect(c.info(renewed) != nil, "a renewal to put expiry off, and an acquire not to")
	c.expect(!c.acquire(renewed, ""), "a lock-delay after expiry")
}
