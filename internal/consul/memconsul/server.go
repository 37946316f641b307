// Package memconsul is an in-memory Consul: the sessions, keys and locks of its HTTP API,
// on the clock of whoever calls it, which may be fake. A contract suite keeps it true to
// the real server. It answers 501 to whatever it does not implement.
package memconsul

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/internal/consul/wire"
)

// firstIndex keeps the index well apart from a LockIndex, as a real server's own writes do.
const firstIndex = 10

// Server is one Consul server. It is safe for concurrent use, and has no goroutines.
type Server struct {
	// MinTTL is Consul's session_ttl_min. Set it before use.
	MinTTL time.Duration

	mu sync.Mutex
	store
	index     uint64               // of the last write; only Rebuild rewinds it
	delays    map[string]time.Time // when each key's lock-delay ends
	expiries  map[string]*time.Timer
	changed   chan struct{} // closed and replaced at every write to a key
	snapshots []snapshot
	restores  int
	serial    uint64 // of the last session
}

// store is what a snapshot holds.
type store struct {
	keys      map[string]api.KVPair
	keysIndex uint64
	sessions  map[string]api.SessionEntry
}

type snapshot struct {
	store
	index uint64
}

func (s store) clone() store {
	return store{maps.Clone(s.keys), s.keysIndex, maps.Clone(s.sessions)}
}

// New returns an empty server. In a synctest bubble, call it inside.
func New() *Server {
	return &Server{
		MinTTL:   minTTL,
		store:    store{keys: map[string]api.KVPair{}, keysIndex: 1, sessions: map[string]api.SessionEntry{}},
		index:    firstIndex,
		delays:   map[string]time.Time{},
		expiries: map[string]*time.Timer{},
		changed:  make(chan struct{}),
	}
}

// A reply's body is a string, sent as it is, or a value, sent as JSON.
type reply struct {
	status int
	body   any
	index  uint64
}

func ok(body any) reply { return reply{status: http.StatusOK, body: body} }

func failure(status int, format string, args ...any) reply {
	return reply{status: status, body: fmt.Sprintf(format, args...)}
}

// RoundTrip serves a request without a network.
func (s *Server) RoundTrip(request *http.Request) (*http.Response, error) { return s.Admit(request)() }

// Admit implements wire.Admitter.
func (s *Server) Admit(request *http.Request) wire.Commit {
	body, err := wire.Buffer(&request.Body)
	if err := cmp.Or(err, request.Context().Err()); err != nil {
		return func() (*http.Response, error) { return nil, err }
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if refusal, refused := s.testDelay(request, body); refused {
		return refusal.response
	}
	return func() (*http.Response, error) { return s.commit(request, body) }
}

func (s *Server) commit(request *http.Request, body []byte) (*http.Response, error) {
	s.mu.Lock()
	answer := s.route(request, body)
	s.mu.Unlock()
	if answer.status == 0 {
		return nil, request.Context().Err()
	}
	return answer.response()
}

func (r reply) response() (*http.Response, error) {
	recorder := httptest.NewRecorder()
	header := recorder.Header()
	header.Set("Content-Type", "application/json")
	if r.index > 0 {
		header.Set("X-Consul-Index", strconv.FormatUint(r.index, 10))
		header.Set("X-Consul-LastContact", "0")
		header.Set("X-Consul-KnownLeader", "true")
	}
	recorder.WriteHeader(r.status)
	var err error
	if text, plain := r.body.(string); plain {
		_, err = recorder.WriteString(text)
	} else {
		err = json.NewEncoder(recorder).Encode(r.body)
	}
	return recorder.Result(), err
}

func (s *Server) route(request *http.Request, body []byte) reply {
	area, rest, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/v1/"), "/")
	verb, id, _ := strings.Cut(rest, "/")
	if area == "session" {
		area += "/" + verb
	}
	switch request.Method + " " + area {
	case "GET kv":
		return s.get(request.Context(), rest, request.URL.Query())
	case "PUT kv":
		return s.put(rest, request.URL.Query(), body)
	case "DELETE kv":
		s.remove(rest)
		return ok(true)
	case "PUT txn":
		return decoded(body, s.transact)
	case "PUT session/create":
		return decoded(body, s.create)
	case "PUT session/renew":
		return s.renew(id)
	case "PUT session/destroy":
		s.invalidate(id)
		return ok(true)
	case "GET session/info":
		return s.list(func(session api.SessionEntry) bool { return session.ID == id })
	case "GET session/list":
		return s.list(func(api.SessionEntry) bool { return true })
	case "GET snapshot":
		s.snapshots = append(s.snapshots, snapshot{s.clone(), s.index})
		return reply{http.StatusOK, len(s.snapshots) - 1, s.index}
	case "PUT snapshot":
		return decoded(body, s.restore)
	}
	return failure(http.StatusNotImplemented, "memconsul does not implement %s %s", request.Method, request.URL.Path)
}

func decoded[Request any](body []byte, serve func(Request) reply) reply {
	var request Request
	if len(body) > 0 {
		if err := json.Unmarshal(body, &request); err != nil {
			return failure(http.StatusBadRequest, "Request decode failed: %v", err)
		}
	}
	return serve(request)
}

// Rebuild restores a snapshot, as the API gave it out, onto a new server at the same
// address. Unlike a restore through the API, that takes the index back too.
func (s *Server) Rebuild(saved []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := decoded(saved, func(number int) reply {
		answer := s.restore(number)
		if answer.status == http.StatusOK {
			s.index = s.snapshots[number].index + 1
		}
		return answer
	})
	if answer.status != http.StatusOK {
		return fmt.Errorf("memconsul: %v", answer.body)
	}
	return nil
}

func (s *Server) restore(number int) reply {
	if number < 0 || number >= len(s.snapshots) {
		return failure(http.StatusInternalServerError, "failed to read snapshot file")
	}
	for id := range s.sessions {
		s.stopExpiry(id)
	}
	s.store = s.snapshots[number].clone()
	s.restores++
	clear(s.delays)
	for _, session := range s.sessions {
		s.resetExpiry(session)
	}
	s.wake()
	return ok("")
}

func (s *Server) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}
