package memconsul

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/consul/api"
)

var errVerb = errors.New("memconsul does not implement the verb")

// testDelay returns the refusal of a request that would lock a key in its lock-delay.
// Consul makes this test before it hands the request to Raft, and not again afterwards.
func (s *Server) testDelay(request *http.Request, body []byte) (refusal reply, refused bool) {
	var operations []struct{ KV api.KVTxnOp }
	if request.URL.Path != "/v1/txn" || json.Unmarshal(body, &operations) != nil {
		return reply{}, false
	}
	for i, operation := range operations {
		if operation.KV.Verb == api.KVLock && time.Now().Before(s.delays[operation.KV.Key]) {
			return conflict(&api.TxnError{OpIndex: i, What: fmt.Sprintf("failed to lock key %q due to lock delay", operation.KV.Key)}), true
		}
	}
	return reply{}, false
}

// ForgetDelays ends every lock-delay, as the restart or election of a server can.
func (s *Server) ForgetDelays() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.delays)
}

func conflict(refusals ...*api.TxnError) reply {
	return reply{status: http.StatusConflict, body: api.TxnResponse{Errors: refusals}}
}

// transact tries every operation, even after one has failed, and then keeps all or none.
func (s *Server) transact(operations []struct{ KV api.KVTxnOp }) reply {
	before, index := s.clone(), s.index
	var outcome api.TxnResponse
	for i, operation := range operations {
		op := operation.KV
		err := s.apply(op)
		if errors.Is(err, errVerb) {
			s.store, s.index = before, index
			return failure(http.StatusNotImplemented, "%v %q", err, op.Verb)
		}
		if err != nil {
			outcome.Errors = append(outcome.Errors, &api.TxnError{OpIndex: i, What: err.Error()})
		} else if pair, found := s.keys[op.Key]; found {
			pair.Value = nil
			outcome.Results = append(outcome.Results, &api.TxnResult{KV: &pair})
		}
	}
	if len(outcome.Errors) > 0 {
		s.store, s.index = before, index
		return conflict(outcome.Errors...)
	}
	return ok(outcome)
}

func (s *Server) apply(op api.KVTxnOp) error {
	old, found := s.keys[op.Key]
	pair := api.KVPair{Key: op.Key, Value: op.Value, Flags: op.Flags, Session: op.Session}
	switch op.Verb {
	case api.KVCheckNotExists:
		if found {
			return fmt.Errorf("key %q exists", op.Key)
		}
	case api.KVCheckIndex:
		if !found || old.ModifyIndex != op.Index {
			return fmt.Errorf("failed index check for key %q", op.Key)
		}
	case api.KVCheckSession:
		if !found || old.Session != op.Session {
			return fmt.Errorf("failed session check for key %q", op.Key)
		}
	case api.KVSet:
		pair.Session = old.Session
		s.set(pair)
	case api.KVLock:
		return s.lock(pair)
	case api.KVUnlock:
		if !s.unlock(pair) {
			return fmt.Errorf("failed to unlock key %q, lock isn't held, or is held by another session", op.Key)
		}
	default:
		return errVerb
	}
	return nil
}
