package postgres_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/postgres"
)

func TestABadAddressDoesNotShowItsPassword(t *testing.T) {
	for _, address := range []string{
		"host=127.0.0.1 port=x password = hunter2",
		`host=127.0.0.1 port=x password='it\'s hunter2'`,
		"postgres://user:hunter2@127.0.0.1:x/db",
	} {
		_, err := postgres.Start(t.Context(), checker.ServerOptions{Address: address})
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "invalid port") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
