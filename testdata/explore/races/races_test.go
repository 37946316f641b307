// These are explored with the race detector. In each, the scheduler orders two accesses that the code does not.
package races

import (
	"fmt"
	"sync"
	"testing"
	"time"
)

// want fail: DATA RACE
func TestTwoWriters(t *testing.T) {
	count := 0
	var group sync.WaitGroup
	group.Go(func() { count++ })
	group.Go(func() { count++ })
	group.Wait()
}

// want fail: DATA RACE
func TestSleepOrdersNothing(t *testing.T) {
	count := 0
	go func() { count++ }()
	time.Sleep(time.Second)
	count++
}

// want fail: DATA RACE
func TestATimerFollowsOnlyItsSetting(t *testing.T) {
	count := 0
	time.AfterFunc(time.Second, func() { count++ })
	count++
	time.Sleep(time.Minute)
}

// want fail: DATA RACE
func TestRaceAfterTheTest(t *testing.T) {
	count := 0
	go func() {
		time.Sleep(time.Second)
		count++
	}()
	count++
}

// want fail: DATA RACE
func TestPrintingOrdersNothing(t *testing.T) {
	shared := 0
	var group sync.WaitGroup
	for range 2 {
		group.Go(func() {
			shared += len(fmt.Sprint(1))
			_ = fmt.Sprint(2)
		})
	}
	group.Wait()
}
