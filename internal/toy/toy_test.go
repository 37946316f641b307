package toy_test

import (
	"testing"

	"github.com/lockstep/lockstep/checker/checktest"
	"github.com/lockstep/lockstep/internal/toy"
)

func TestVerify(t *testing.T) { checktest.Verify(t, toy.System()) }
