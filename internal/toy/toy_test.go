package toy_test

import (
	"testing"

	"github.com/lockstep/lockstep/checker/checktest"
	"github.com/lockstep/lockstep/internal/need"
	"github.com/lockstep/lockstep/internal/toy"
)

func TestVerify(t *testing.T) { checktest.Verify(t, toy.System()) }

func TestAudit(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds programs")
	}
	need.Program(t, "git")
	checktest.Audit(t, toy.System())
}
