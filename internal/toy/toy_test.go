package toy_test

import (
	"os/exec"
	"testing"

	"github.com/lockstep/lockstep/checker/checktest"
	"github.com/lockstep/lockstep/internal/toy"
)

func TestVerify(t *testing.T) { checktest.Verify(t, toy.System()) }

func TestAudit(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds programs")
	}
	// Other tests copy this file into a module of its own, which cannot import internal/need.
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("skipped: ", err)
	}
	checktest.Audit(t, toy.System())
}
