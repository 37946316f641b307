package distributed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// StatusInProgress is the status of a response between Begin and Finish.
const StatusInProgress = "in_progress"

// MaxOutputBytes bounds a response's tokens, each counted as a JSON string. It
// leaves room in the value for the other fields.
const MaxOutputBytes = syncstate.MaxValueBytes - 1<<20

// Errors of a [ResponseStore].
var (
	ErrNilStore    = errors.New("distributed: EnableDistributed needs its store parameter, a *pgstore.ResponseMetadataStore, and it is nil")
	ErrNoReplicaID = errors.New("distributed: the replica ID is empty")
	ErrNotOwner    = errors.New("distributed: the response is not being generated on this replica")
)

// A stream is the part of a response that never leaves its owner.
type stream struct {
	metadata pgstore.ResponseMetadata
	tokens   []string // the resume buffer
	bytes    int      // of the tokens, as JSON
	cancel   context.CancelFunc
}

// A ResponseStore lets any replica serve a response that one replica generates.
// It writes once for each change of state, never for a token. The zero value is
// ready, and in memory, where only a TTL ends a response.
type ResponseStore struct {
	adopter[pgstore.ResponseMetadata]

	local     sync.Mutex
	replicaID string // empty while in memory
	streams   map[string]*stream
	expiries  map[string]*time.Timer
}

// EnableDistributed shares response metadata with other replicas.
func (r *ResponseStore) EnableDistributed(ctx context.Context, bus syncstate.Broadcaster, replicaID string, store *pgstore.ResponseMetadataStore) error {
	if store == nil {
		return ErrNilStore
	}
	if replicaID == "" {
		return ErrNoReplicaID
	}
	if err := r.wire(ctx, bus, store); err != nil {
		return err
	}
	r.local.Lock()
	defer r.local.Unlock()
	r.replicaID = replicaID
	return nil
}

// Begin records that this replica is generating a response. It fills in the
// metadata's OwnerReplica and Status. Cancel will call cancel, which may be nil.
func (r *ResponseStore) Begin(ctx context.Context, metadata pgstore.ResponseMetadata, cancel context.CancelFunc) error {
	r.local.Lock()
	metadata.OwnerReplica, metadata.Status = r.replicaID, StatusInProgress
	r.local.Unlock()
	if err := r.put(ctx, metadata); err != nil {
		return err
	}
	r.local.Lock()
	defer r.local.Unlock()
	if r.streams == nil {
		r.streams = map[string]*stream{}
	}
	r.streams[metadata.ID] = &stream{metadata: metadata, cancel: cancel}
	return nil
}

// put writes a response. In memory there is no database to enforce its TTL, so a timer does.
func (r *ResponseStore) put(ctx context.Context, metadata pgstore.ResponseMetadata) error {
	id, values := metadata.ID, r.values()
	r.local.Lock()
	if r.replicaID != "" {
		r.local.Unlock()
		return values.Set(ctx, id, metadata)
	}
	defer r.local.Unlock()
	if err := values.Set(ctx, id, metadata); err != nil {
		return err
	}
	delete(r.expiries, id)
	if metadata.TTL == 0 {
		return nil
	}
	if r.expiries == nil {
		r.expiries = map[string]*time.Timer{}
	}
	var timer *time.Timer
	timer = time.AfterFunc(metadata.TTL, func() {
		r.local.Lock()
		defer r.local.Unlock()
		if r.expiries[id] == timer { // no later write has replaced it
			delete(r.expiries, id)
			_ = values.Delete(context.Background(), id) // fails only once closed
		}
	})
	r.expiries[id] = timer
	return nil
}

func (r *ResponseStore) withStream(id string, use func(*stream)) error {
	r.local.Lock()
	defer r.local.Unlock()
	s := r.streams[id]
	if s == nil {
		return fmt.Errorf("%w: %q", ErrNotOwner, id)
	}
	use(s)
	return nil
}

// Append adds a token to the resume buffer. It does not touch the database. It
// refuses what Finish could never write: part of a character, or too much.
func (r *ResponseStore) Append(id, token string) error {
	if !utf8.ValidString(token) {
		return fmt.Errorf("distributed: %w: a token of response %q is not valid UTF-8", syncstate.ErrInvalid, id)
	}
	encoded, _ := json.Marshal(token) // a string always encodes
	fits := false
	err := r.withStream(id, func(s *stream) {
		if fits = s.bytes+len(encoded) <= MaxOutputBytes; fits {
			s.tokens, s.bytes = append(s.tokens, token), s.bytes+len(encoded)
		}
	})
	if err == nil && !fits {
		return fmt.Errorf("distributed: %w: the tokens of response %q would be over the limit of %d bytes", syncstate.ErrInvalid, id, MaxOutputBytes)
	}
	return err
}

// Resume returns the tokens that follow the first few, which a client already has.
func (r *ResponseStore) Resume(id string, after uint) (tokens []string, err error) {
	err = r.withStream(id, func(s *stream) { tokens = slices.Clone(s.tokens[min(after, uint(len(s.tokens))):]) })
	return tokens, err
}

// Cancel asks the generator to stop, which then calls Finish as usual.
func (r *ResponseStore) Cancel(id string) error {
	var cancel context.CancelFunc
	err := r.withStream(id, func(s *stream) { cancel = s.cancel })
	if cancel != nil {
		cancel()
	}
	return err
}

// Finish publishes a response's last status and its output, and drops its
// stream. After an error the stream is kept, so Finish can be called again.
func (r *ResponseStore) Finish(ctx context.Context, id, status string) error {
	var metadata pgstore.ResponseMetadata
	err := r.withStream(id, func(s *stream) {
		metadata = s.metadata
		metadata.Status, metadata.Output = status, strings.Join(s.tokens, "")
	})
	if err != nil {
		return err
	}
	if err := r.put(ctx, metadata); err != nil {
		return err
	}
	r.dropStream(id)
	return nil
}

// Delete removes a response, and its stream if that is on this replica.
func (r *ResponseStore) Delete(ctx context.Context, id string) error {
	if err := r.values().Delete(ctx, id); err != nil {
		return err
	}
	r.dropStream(id)
	return nil
}

func (r *ResponseStore) dropStream(id string) {
	r.local.Lock()
	defer r.local.Unlock()
	delete(r.streams, id)
}

// Get returns a live response as last committed, whichever replica made it. An
// outage is an error, never "not found".
func (r *ResponseStore) Get(ctx context.Context, id string) (metadata pgstore.ResponseMetadata, found bool, err error) {
	return r.values().Fetch(ctx, id)
}

// List returns the cached responses, in the order of their IDs.
func (r *ResponseStore) List() []pgstore.ResponseMetadata { return r.values().List() }
