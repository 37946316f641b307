// Faults that have no data race, and no mention of package sync at the place where they happen.
package sharing

import (
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func twice(f func()) {
	var group sync.WaitGroup
	group.Go(f)
	group.Go(f)
	group.Wait()
}

type counter interface {
	Load() int32
	Store(int32)
}

// want fail: preempted before call of Store
func TestAtomicBehindAnInterface(t *testing.T) {
	var c counter = new(atomic.Int32)
	twice(func() { c.Store(c.Load() + 1) })
	if c.Load() != 2 {
		t.Fail()
	}
}

// want fail: preempted before os.Mkdir
func TestCheckThenActOnAFile(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "made")
	twice(func() {
		if _, err := os.Stat(folder); err != nil && os.Mkdir(folder, 0o700) != nil {
			t.Fail()
		}
	})
}

// want fail: the test failed
func TestRenamingKeysInALoop(t *testing.T) {
	m := map[string]bool{"a": true, "b": true}
	for key := range m {
		delete(m, key)
		m["x"+key] = true
	}
	if !m["xa"] || !m["xb"] {
		t.Fail()
	}
}

// with stalls, want fail: clock +\+1ms
func TestTimerThatNobodyWaitsFor(t *testing.T) {
	timeout := time.After(time.Millisecond)
	select {
	case <-timeout:
		t.Fail()
	default:
	}
}

// with stalls, want fail: clock +\+
func TestLeaseWithNoTimer(t *testing.T) {
	var writes atomic.Int32
	expiry := time.Now().Add(time.Millisecond)
	writes.Add(1)
	if !time.Now().Before(expiry) {
		t.Fail()
	}
}

// want incomplete: time stood still
func TestPollingATimer(t *testing.T) {
	timeout := time.After(time.Second)
	for {
		select {
		case <-timeout:
			return
		default:
		}
	}
}

// The standard library's own operations have other names than those at which seams hold.
//
// want fail: deadlock.*waits in select in io
func TestPipeThatNobodyWrites(t *testing.T) {
	reader, _ := io.Pipe()
	reader.Read(make([]byte, 1))
}
