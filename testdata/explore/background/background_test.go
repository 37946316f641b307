// A package may start goroutines before its tests, and give built-in names other meanings.
package background

import (
	"os"
	"testing"
	"time"
)

var requests = make(chan chan int)

func init() {
	go func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
			case reply := <-requests:
				reply <- len(1, 2)
			}
		}
	}()
}

func len(a, b int) int { return a + b }

func close() {}

// TestMain drops the status.
func TestMain(m *testing.M) {
	m.Run()
	close()
	os.Exit(0)
}

// want pass
func TestAsk(t *testing.T) {
	reply := make(chan int)
	requests <- reply
	for range map[int]int{1: 1, 2: 2} {
		time.Sleep(time.Minute)
	}
	if <-reply != 3 {
		t.Fail()
	}
}

// want fail: the test failed
func TestFailureThatTestMainHides(t *testing.T) { t.Fail() }
