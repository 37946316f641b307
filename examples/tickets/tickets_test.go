package tickets

import (
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/checktest"
)

func TestTickets(t *testing.T) {
	checktest.Verify(t, checker.System{Name: "tickets", Manifest: "manifest.json", Drive: drive})
}
