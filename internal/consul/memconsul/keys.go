package memconsul

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/hashicorp/consul/api"
)

const defaultWait = 5 * time.Minute

// get lets go of s.mu while it waits. It returns the zero reply if ctx ends first.
func (s *Server) get(ctx context.Context, key string, query url.Values) reply {
	after, indexErr := strconv.ParseUint(cmp.Or(query.Get("index"), "0"), 10, 64)
	wait, waitErr := time.ParseDuration(cmp.Or(query.Get("wait"), "0"))
	if err := cmp.Or(indexErr, waitErr); err != nil {
		return failure(http.StatusBadRequest, "Invalid index or wait time: %v", err)
	}
	answer := s.lookup(key)
	if answer.index > after {
		return answer
	}
	// A real server adds up to a sixteenth. This is its slowest.
	wait = cmp.Or(wait, defaultWait)
	timeout := time.NewTimer(wait + wait/16)
	defer timeout.Stop()
	for restores, timedOut := s.restores, false; answer.index <= after && !timedOut; {
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-timeout.C:
			timedOut = true
		case <-ctx.Done():
		}
		s.mu.Lock()
		if ctx.Err() != nil {
			return reply{}
		}
		if restores != s.restores {
			break // a restore wakes the query, which answers with what it had
		}
		answer = s.lookup(key)
	}
	return answer
}

func (s *Server) lookup(key string) reply {
	if pair, found := s.keys[key]; found {
		return reply{http.StatusOK, []api.KVPair{pair}, pair.ModifyIndex}
	}
	return reply{http.StatusNotFound, "", s.keysIndex}
}

func (s *Server) put(key string, query url.Values, value []byte) reply {
	flags, err := strconv.ParseUint(cmp.Or(query.Get("flags"), "0"), 10, 64)
	if err != nil {
		return failure(http.StatusInternalServerError, "%v", err)
	}
	if query.Has("cas") || query.Has("acquire") || query.Has("release") {
		return failure(http.StatusNotImplemented, "memconsul checks and locks only in a transaction")
	}
	s.set(api.KVPair{Key: key, Value: value, Flags: flags, Session: s.keys[key].Session})
	return ok(true)
}

func (s *Server) lock(pair api.KVPair) error {
	old := s.keys[pair.Key]
	_, alive := s.sessions[pair.Session]
	switch {
	case !alive:
		return fmt.Errorf("invalid session %q", pair.Session)
	case old.Session == "":
		pair.LockIndex = old.LockIndex + 1
	case old.Session == pair.Session:
		pair.LockIndex = old.LockIndex
	default:
		return errors.New("lock is already held")
	}
	s.set(pair)
	return nil
}

func (s *Server) unlock(pair api.KVPair) (held bool) {
	old := s.keys[pair.Key]
	if old.Session == "" || old.Session != pair.Session {
		return false
	}
	pair.Session, pair.LockIndex = "", old.LockIndex
	s.set(pair)
	return true
}

// set skips a write that changes nothing.
func (s *Server) set(pair api.KVPair) {
	old, found := s.keys[pair.Key]
	if found && old.LockIndex == pair.LockIndex && old.Flags == pair.Flags && old.Session == pair.Session && bytes.Equal(old.Value, pair.Value) {
		return
	}
	if len(pair.Value) == 0 {
		pair.Value = nil
	}
	pair.ModifyIndex = s.touchKeys()
	pair.CreateIndex = cmp.Or(old.CreateIndex, pair.ModifyIndex)
	s.keys[pair.Key] = pair
}

func (s *Server) remove(key string) {
	if _, found := s.keys[key]; found {
		delete(s.keys, key)
		s.touchKeys()
	}
}

func (s *Server) touchKeys() uint64 {
	s.index++
	s.keysIndex = s.index
	s.wake()
	return s.index
}
