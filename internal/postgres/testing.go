package postgres

import (
	"errors"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/need"
)

// StartFor starts a throwaway server that ends with a test. A durable one has
// fsync on. If PostgreSQL is not installed the test is skipped, except in CI.
func StartFor(tb testing.TB, durable bool) *Server {
	tb.Helper()
	s := newServer(checker.ServerOptions{})
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
	})
	err := s.launch(tb.Context(), nil, durable)
	if errors.Is(err, ErrNotInstalled) {
		need.Missing(tb, err)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

// OpenFor makes a schema that ends with a test.
func (s *Server) OpenFor(tb testing.TB) *Schema {
	tb.Helper()
	schema, err := s.Open(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := schema.Close(); err != nil {
			tb.Error(err)
		}
	})
	return schema
}
