package syncstate

import (
	"context"
	"encoding/json"
	"errors"
)

// A Store holds one family durably. It is safe for concurrent use, and reports
// every failure as an error, never as an empty result.
type Store interface {
	// Family names the map. Its deltas travel on [Subject] of this name.
	Family() string

	// Write commits a change and publishes its delta, both or neither, and
	// returns its revision. After an error the outcome may be unknown.
	Write(ctx context.Context, change Change) (revision int64, err error)

	// Read returns the committed value of a key, or nil if it has none.
	Read(ctx context.Context, key string) (json.RawMessage, error)

	// Scan visits the rows whose keys start with prefix, all as of the
	// revision that it returns. A value is valid only during its visit.
	Scan(ctx context.Context, prefix string, visit func(key string, value json.RawMessage)) (revision int64, err error)

	// Probe publishes an empty message on subject by the route that deltas take.
	Probe(ctx context.Context, subject string) error
}

// A StampedStore is a store whose commits have stamps, and can have a condition.
// Those of package pgstore are. With any other store a map notices a rewind only
// at its next hydrate, and has no Update or Create.
type StampedStore interface {
	Store

	// Commit is Write, but returns the change's position. If expected is not nil
	// and the key holds something else, it writes nothing and returns [ErrConflict].
	Commit(ctx context.Context, change Change, expected *Expectation) (Position, error)

	// Load is Scan, but returns the position of the last commit that it saw.
	Load(ctx context.Context, prefix string, visit func(key string, value json.RawMessage)) (Position, error)
}

// An Expectation is what a key must hold: exactly these bytes, or nothing if Value is nil.
type Expectation struct{ Value json.RawMessage }

// ErrConflict says that a key did not hold what a commit expected.
var ErrConflict = errors.New("syncstate: the key does not hold the expected value")

// A Change sets a key, or deletes it when Value is nil.
type Change struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value,omitempty"`
}

// DeltaVersion is the format of the deltas that this release understands.
const DeltaVersion = 1

// A Delta announces one transaction. Its changes have consecutive revisions,
// and Revision is that of the last.
type Delta struct {
	Version  int      `json:"version"`
	Revision int64    `json:"revision"`
	Stamp    int64    `json:"stamp,omitempty"`    // see [Position]
	Previous int64    `json:"previous,omitempty"` // the stamp of the commit before
	Server   int64    `json:"server,omitempty"`   // see [Position]
	Changes  []Change `json:"changes"`
}

// Subject returns the bus subject that carries a family's deltas.
func Subject(family string) string { return "syncstate.delta." + family }
