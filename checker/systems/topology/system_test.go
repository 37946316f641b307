package topology

import (
	"testing"

	"github.com/lockstep/lockstep/checker/checktest"
)

func TestVerify(t *testing.T) { checktest.Verify(t, System()) }

func TestVerifyOnSockets(t *testing.T) { checktest.Verify(t, System(), checktest.OnRealBackend) }
