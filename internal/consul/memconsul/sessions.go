package memconsul

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"
)

const (
	minTTL           = 10 * time.Second
	maxTTL           = 24 * time.Hour
	defaultLockDelay = "15s"
	maxLockDelay     = time.Minute
)

// The server's one node is always healthy, so a session's checks are of no account.
type sessionRequest struct{ Name, Node, TTL, LockDelay, Behavior string }

func (s *Server) create(request sessionRequest) reply {
	ttl, ttlErr := time.ParseDuration(cmp.Or(request.TTL, "0"))
	delay, delayErr := time.ParseDuration(cmp.Or(request.LockDelay, defaultLockDelay))
	session := api.SessionEntry{
		Name: request.Name, Node: "local", TTL: request.TTL, LockDelay: delay,
		Behavior: cmp.Or(request.Behavior, api.SessionBehaviorRelease),
	}
	switch {
	case delayErr != nil:
		return failure(http.StatusBadRequest, "Request decode failed: %v", delayErr)
	case ttlErr != nil || ttl != 0 && (ttl < s.MinTTL || ttl > maxTTL):
		return failure(http.StatusInternalServerError, "Invalid Session TTL '%d', must be between [%v=%v]", ttl, s.MinTTL, maxTTL)
	case session.Behavior != api.SessionBehaviorRelease && session.Behavior != api.SessionBehaviorDelete:
		return failure(http.StatusInternalServerError, "Invalid Behavior setting '%s'", session.Behavior)
	case request.Node != "" && request.Node != session.Node:
		return failure(http.StatusInternalServerError, "Missing node registration")
	}
	s.index++
	s.serial++
	session.CreateIndex = s.index
	// The multiplier scrambles the order of the IDs, which a real server draws at random.
	session.ID = fmt.Sprintf("%08x-0000-4000-8000-%012x", uint32(s.serial*2654435761), s.serial)
	s.sessions[session.ID] = session
	s.resetExpiry(session)
	return ok(struct{ ID string }{session.ID})
}

func (s *Server) resetExpiry(session api.SessionEntry) {
	s.stopExpiry(session.ID)
	if ttl, _ := time.ParseDuration(session.TTL); ttl > 0 {
		s.expiries[session.ID] = time.AfterFunc(2*ttl, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.invalidate(session.ID)
		})
	}
}

func (s *Server) stopExpiry(id string) {
	if timer := s.expiries[id]; timer != nil {
		timer.Stop()
		delete(s.expiries, id)
	}
}

func (s *Server) renew(id string) reply {
	session, alive := s.sessions[id]
	if !alive {
		return failure(http.StatusNotFound, "Session id '%s' not found", id)
	}
	s.resetExpiry(session)
	return ok([]api.SessionEntry{session})
}

func (s *Server) invalidate(id string) {
	session, alive := s.sessions[id]
	if !alive {
		return
	}
	delete(s.sessions, id)
	s.stopExpiry(id)
	s.index++
	for key, pair := range s.keys {
		if pair.Session != id {
			continue
		}
		s.delays[key] = time.Now().Add(min(session.LockDelay, maxLockDelay))
		pair.Session = ""
		if session.Behavior == api.SessionBehaviorDelete {
			s.remove(key)
		} else {
			s.set(pair)
		}
	}
}

func (s *Server) list(wanted func(api.SessionEntry) bool) reply {
	sessions := make([]api.SessionEntry, 0, len(s.sessions))
	for _, session := range s.sessions {
		if wanted(session) {
			sessions = append(sessions, session)
		}
	}
	slices.SortFunc(sessions, func(a, b api.SessionEntry) int { return cmp.Compare(a.ID, b.ID) })
	return reply{http.StatusOK, sessions, s.index}
}
