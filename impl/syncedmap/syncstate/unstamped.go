package syncstate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// unstamped runs a map on a store that has only revisions. All its stamps are zero.
type unstamped struct{ Store }

func withStamps(store Store) StampedStore {
	if stamped, ok := store.(StampedStore); ok || store == nil {
		return stamped
	}
	return unstamped{store}
}

func (s unstamped) Commit(ctx context.Context, change Change, expected *Expectation) (Position, error) {
	if expected != nil {
		return Position{}, fmt.Errorf("%w: Update and Create need a StampedStore", errors.ErrUnsupported)
	}
	revision, err := s.Write(ctx, change)
	return Position{Revision: revision}, err
}

func (s unstamped) Load(ctx context.Context, prefix string, visit func(string, json.RawMessage)) (Position, error) {
	revision, err := s.Scan(ctx, prefix, visit)
	return Position{Revision: revision}, err
}
