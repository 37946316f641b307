package consulview

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"
)

// maxTries bounds how often a write is tried on a key that keeps changing.
const maxTries = 4

// Why Consul may refuse a transaction that the view has the right to make.
var (
	errChanged = errors.New("the key changed after it was read")
	errRefused = errors.New("the key or the session is not as the call needs it")
)

// keyState is the key at one moment. The zero value is a missing key.
type keyState struct {
	index   uint64 // its ModifyIndex
	floor   uint64 // from its flags
	session string
	value   []byte
}

func stateOf(pair *api.KVPair) keyState {
	if pair == nil {
		return keyState{}
	}
	return keyState{index: pair.ModifyIndex, floor: floorIn(pair.Flags), session: pair.Session, value: pair.Value}
}

// token is that of the term which wrote the key, and so no lower than any earlier term's.
func (k keyState) token() uint64 { return max(k.index, k.floor) }

// holder is the zero Member if the key is free.
func (k keyState) holder() Member {
	if k.session == "" {
		return Member{}
	}
	return Member{ID: string(k.value), Session: k.session}
}

// An answer is what a consistent read of the key gives.
type answer struct {
	keyState
	latest uint64 // the index to wait on next
	polled bool   // the read was to wait for a change, but no connection was free for that
}

// read waits for a change after index, unless that is zero.
func (e *election) read(ctx context.Context, index uint64) (answer, error) {
	if index == 0 {
		ctx, cancel := e.call(ctx)
		defer cancel()
		return e.get(consistent(ctx))
	}
	free, reserved := e.reserveWatch(ctx, e.config.RenewInterval)
	if !reserved {
		found, err := e.read(ctx, 0)
		found.polled = true
		return found, err
	}
	longest := e.config.WaitTime + e.config.WaitTime/16 // Consul adds that much jitter
	waitEnd := time.Now().Add(longest)
	ctx, cancel := context.WithTimeout(ctx, longest+e.config.CallTimeout)
	defer cancel()
	options := consistent(ctx)
	options.WaitIndex, options.WaitTime = index, e.config.WaitTime
	found, err := e.get(options)
	// Consul counts the connection of an abandoned query until the key changes or the wait ends.
	// A leader that abandons one is about to change the key.
	if ctx.Err() != nil && e.memory.last().holder().ID != e.config.ID {
		time.AfterFunc(time.Until(waitEnd), free)
	} else {
		free()
	}
	return found, err
}

// peek reads the key for a write. It may be stale, since the write checks it.
func (e *election) peek(ctx context.Context) (keyState, error) {
	found, err := e.get(new(api.QueryOptions).WithContext(ctx))
	return found.keyState, err
}

func (e *election) get(options *api.QueryOptions) (answer, error) {
	pair, meta, err := e.client.KV().Get(e.config.Key, options)
	if err != nil {
		return answer{}, err
	}
	state := stateOf(pair)
	e.memory.note(state)
	return answer{keyState: state, latest: meta.LastIndex}, nil
}

// write applies op only if the key is still as seen, and returns the key without its value.
func (e *election) write(ctx context.Context, seen keyState, op api.KVTxnOp) (*api.KVPair, error) {
	op.Key = e.config.Key
	check := api.KVTxnOp{Verb: api.KVCheckIndex, Key: op.Key, Index: seen.index}
	if seen.index == 0 {
		check.Verb = api.KVCheckNotExists
	}
	ops := api.KVTxnOps{&check}
	// A restore gives out indexes again, and a plain write must not put one holder's ID on another's key.
	if op.Verb == api.KVSet && seen.session != "" {
		ops = append(ops, &api.KVTxnOp{Verb: api.KVCheckSession, Key: op.Key, Session: seen.session})
	}
	ops = append(ops, &op)
	pair, err := e.transact(ctx, ops)
	if err != nil {
		return nil, err
	}
	state := stateOf(pair)
	state.value = op.Value
	e.memory.note(state)
	return pair, nil
}

// transact returns the key as the last operation left it.
func (e *election) transact(ctx context.Context, ops api.KVTxnOps) (*api.KVPair, error) {
	done, response, _, err := e.client.KV().Txn(ops, consistent(ctx))
	switch {
	case err != nil:
		return nil, err
	case !done:
		return nil, whyRefused(response.Errors, len(ops))
	case len(response.Results) == 0 || response.Results[len(response.Results)-1] == nil:
		return nil, fmt.Errorf("the reply to a transaction on %q lacks the key", e.config.Key)
	}
	return response.Results[len(response.Results)-1], nil
}

// whyRefused relies on Consul's trying every operation, even after one has failed.
func whyRefused(refusals api.TxnErrors, operations int) error {
	reason := errChanged
	for _, refusal := range refusals {
		if strings.Contains(refusal.What, "Permission denied") { // which waiting will not cure
			return errors.New(refusal.What)
		}
		if refusal.OpIndex == operations-1 {
			reason = errRefused
		}
	}
	return reason
}

func refused(err error) bool { return errors.Is(err, errRefused) || errors.Is(err, errChanged) }

// update calls write with what is known of the key, and reads it again whenever that proves out of date.
func (e *election) update(ctx context.Context, seen keyState, write func(keyState) error) error {
	for try := 1; ; try++ {
		err := write(seen)
		if !errors.Is(err, errChanged) || try == maxTries {
			return err
		}
		if seen, err = e.peek(ctx); err != nil {
			return err
		}
	}
}

// acquire tries the lock. The token is zero if Consul refuses: the key is held, has just
// changed or is in its lock-delay, or the session is dead.
//
// Consul tests the lock-delay before it commits, and the holder's session can end in between.
// That changes the key, so a lock that requires the key to be as it was before the test fails.
func (e *election) acquire(ctx context.Context, session string) (token uint64, err error) {
	ctx, cancel := e.call(ctx)
	defer cancel()
	seen, err := e.peek(ctx)
	if err != nil {
		return 0, err
	}
	// New flags also make Consul move the index if this session holds the key already.
	least := e.memory.floor() + 1
	lock := api.KVTxnOp{Verb: api.KVLock, Value: []byte(e.config.ID), Session: session, Flags: least}
	pair, err := e.write(ctx, seen, lock)
	if refused(err) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return stateOf(pair).token(), nil
}

// release overwrites the key's flags, as any write does, so it writes the floor back.
func (e *election) release(ctx context.Context, session string) error {
	ctx, cancel := e.call(ctx)
	defer cancel()
	err := e.update(ctx, e.memory.last(), func(seen keyState) error {
		_, err := e.write(ctx, seen, api.KVTxnOp{Verb: api.KVUnlock, Session: session, Flags: e.memory.floor()})
		return err
	})
	if errors.Is(err, errRefused) {
		return nil // the session did not hold it
	}
	return err
}
