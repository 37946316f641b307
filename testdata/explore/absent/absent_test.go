package absent

import "testing"

// TestMain finds no database, say, and runs nothing.
func TestMain(m *testing.M) {}

// want incomplete: exited before its tests had run
func TestNeverRun(t *testing.T) {}
