package memo

import (
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/checktest"
)

var system = checker.System{
	Name:     "memo",
	Manifest: "examples/memo/manifest.json",
	Drive:    drive,
	Timing:   checker.Timing{Seams: true},
}

func TestMemo(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the test again")
	}
	checktest.Verify(t, system)
	checktest.Audit(t, system)
}
