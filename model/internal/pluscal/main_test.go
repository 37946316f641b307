package pluscal

import (
	"flag"
	"testing"
)

// TestMain fixes the seed. Pass -rapid.seed=0 -rapid.checks=N for a wider search.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}
