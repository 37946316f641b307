package model_test

import (
	"os"
	"runtime"
	"testing"
)

// A search starts no more workers than there are cores, and some tests want several on any machine.
func TestMain(m *testing.M) {
	const mostWorkers = 5
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), mostWorkers))
	os.Exit(m.Run())
}
