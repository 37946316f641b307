// The comment above each test has its result, and a regular expression for its cause.
package faults

import (
	"context"
	cryptorand "crypto/rand"
	"hash/maphash"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func twice(f func()) {
	var group sync.WaitGroup
	group.Go(f)
	group.Go(f)
	group.Wait()
}

// want fail: oversold.*with 1 preemption:.*preempted before Mutex.Lock +faults/faults_test.go:38
func TestCheckThenAct(t *testing.T) {
	var mu sync.Mutex
	stock := 1
	twice(func() {
		mu.Lock()
		left := stock > 0
		mu.Unlock()
		if left {
			mu.Lock()
			stock--
			mu.Unlock()
		}
	})
	if stock < 0 {
		t.Fatal("oversold")
	}
}

// want fail: with 1 preemption:.*preempted before atomic.Int32.Store
func TestLostUpdate(t *testing.T) {
	var count atomic.Int32
	twice(func() { count.Store(count.Load() + 1) })
	if count.Load() != 2 {
		t.Fail()
	}
}

// want fail: --- FAIL: TestParallelSubtests/
func TestParallelSubtests(t *testing.T) {
	var busy atomic.Bool
	for range 2 {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			if busy.Swap(true) {
				t.Fail()
			}
			busy.Store(false)
		})
	}
}

// want fail: deadlock.*waits in Mutex.Lock, held by goroutine.*waits in Mutex.Lock, held by goroutine
func TestLockOrder(t *testing.T) {
	var locks [2]sync.Mutex
	var next atomic.Int32
	twice(func() {
		mine := next.Add(1) % 2
		locks[mine].Lock()
		defer locks[mine].Unlock()
		locks[1-mine].Lock()
		defer locks[1-mine].Unlock()
	})
}

// want fail: deadlock.*waits in RWMutex.RLock
func TestReadLockTwice(t *testing.T) {
	var mu sync.RWMutex
	go func() {
		mu.Lock()
		defer mu.Unlock()
	}()
	mu.RLock()
	defer mu.RUnlock()
	mu.RLock()
	defer mu.RUnlock()
}

// want fail: the test failed
func TestTryLock(t *testing.T) {
	var mu sync.Mutex
	twice(func() {
		if !mu.TryLock() {
			t.Fail()
			return
		}
		mu.Unlock()
	})
}

// want fail: deadlock.*waits in Cond.Wait
func TestLostSignal(t *testing.T) {
	ready := sync.NewCond(new(sync.Mutex))
	go ready.Signal()
	ready.L.Lock()
	ready.Wait()
}

// want fail: leak.*waits in send
func TestAbandonedSender(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	results := make(chan int)
	go func() { results <- 1 }()
	go cancel()
	select {
	case <-results:
	case <-ctx.Done():
	}
}

// want fail: leak: goroutines outlived their bubble.*waits in time.Sleep
func TestSleeperInABubble(t *testing.T) {
	synctest.Test(t, func(*testing.T) { go time.Sleep(time.Second) })
}

// want fail: panic: close of closed channel
func TestPanicInAGoroutine(t *testing.T) {
	done := make(chan bool)
	twice(func() {
		select {
		case <-done:
		default:
			close(done)
		}
	})
}

// want fail: unlock of unlocked mutex at faults/faults_test.go
func TestFatalError(t *testing.T) { new(sync.Mutex).Unlock() }

// want fail: the test failed
func TestExit(t *testing.T) { os.Exit(3) }

// want fail: the test failed
func TestTimersThatAreDueTogether(t *testing.T) {
	early, late := time.After(time.Second), time.After(time.Second)
	select {
	case <-early:
	case <-late:
		t.Fail()
	}
}

// want fail: the test failed
func TestStopAtTheLastMoment(t *testing.T) {
	timer := time.AfterFunc(time.Second, func() {})
	time.Sleep(time.Second)
	if timer.Stop() {
		t.Fail()
	}
}

// want pass
// with stalls, want fail: clock +\+1ms
func TestShortTimeout(t *testing.T) {
	reply := make(chan int, 1)
	timeout := time.After(time.Millisecond)
	go func() { reply <- 1 }()
	select {
	case <-reply:
	case <-timeout:
		t.Fail()
	}
}

// want fail: clock +\+1ns
func TestInstantTimeout(t *testing.T) {
	if !time.AfterFunc(time.Nanosecond, func() {}).Stop() {
		t.Fail()
	}
}

// want fail: with 0 preemptions
func TestMapOrder(t *testing.T) {
	if slices.Collect(maps.Keys(map[int]bool{1: true, 2: true, 3: true}))[0] == 2 {
		t.Fail()
	}
}

// A run that these steered differently would be incomplete.
//
// want pass
func TestASeedFixesEverything(t *testing.T) {
	var steps atomic.Int32
	steer := func(n uint64) {
		for range n % 64 {
			steps.Add(1)
		}
		runtime.Gosched()
		twice(func() {})
	}
	pointers := map[*uint64]bool{}
	var shared sync.Map
	for n := range uint64(50) {
		pointers[&n] = true
		shared.Store(&n, n)
	}
	for pointer := range pointers {
		steer(*pointer)
		break
	}
	shared.Range(func(_, n any) bool {
		steer(n.(uint64))
		return false
	})
	entries := reflect.ValueOf(pointers).MapRange()
	entries.Next()
	steer(entries.Key().Elem().Uint())
	steer(reflect.ValueOf(pointers).MapKeys()[0].Elem().Uint())
	steer(rand.Uint64())
	steer(uint64(cryptorand.Text()[0]))
	steer(maphash.String(maphash.MakeSeed(), "a"))
	steer(maphash.Comparable(maphash.MakeSeed(), [2]string{"a", "b"}))
	steer(uint64(time.Now().UnixNano()))
}

// want incomplete: two runs of one schedule went different ways after faults/faults_test.go
func TestProcessID(t *testing.T) {
	var steps atomic.Int32
	for range 1 + os.Getpid()%1000 {
		steps.Add(1)
	}
}

// want incomplete: starts a process at faults/faults_test.go
func TestProcess(t *testing.T) { exec.Command(os.Args[0], "-test.list=None").Run() }

// want incomplete: waits for a socket or pipe at faults/faults_test.go
func TestPipe(t *testing.T) {
	reader, writer, _ := os.Pipe()
	go func() {
		time.Sleep(time.Second)
		writer.Close()
	}()
	reader.Read(make([]byte, 1))
}

// want incomplete: does not control runtime.GC at faults/faults_test.go
func TestCollector(t *testing.T) {
	collected := make(chan bool)
	runtime.AddCleanup(new([64]int), func(bool) { collected <- true }, true)
	runtime.GC()
	<-make(chan bool)
}

// want incomplete: skipped.*no server
func TestSkipped(t *testing.T) { t.Skip("no server") }

func loop() {
	for {
		time.Sleep(time.Second)
	}
}

// want incomplete: still running after .* the test had ended.*faults.loop
func TestEndlessLoop(t *testing.T) { go loop() }

// want incomplete: still running
func TestPatience(t *testing.T) {
	var mu sync.Mutex
	twice(func() {
		mu.Lock()
		loop()
	})
}

// want incomplete: time stood still
func TestSpinOnATimer(t *testing.T) {
	var done atomic.Bool
	time.AfterFunc(time.Second, func() { done.Store(true) })
	for !done.Load() {
	}
}

// want fail: starvation.*waits in Mutex.Lock
func TestDeadlockBesideALoop(t *testing.T) {
	go loop()
	var mu sync.Mutex
	twice(mu.Lock)
}

// want fail: starvation.*waits in receive
func TestLeakBesideALoop(t *testing.T) {
	go loop()
	go func() { <-make(chan int) }()
}

// want fail: waits in Mutex.Lock, held by goroutine 2 \(and 19 more like it\).*waits in receive
func TestCrowd(t *testing.T) {
	var mu sync.Mutex
	mu.Lock()
	for range 20 {
		go mu.Lock()
	}
	go func() { <-make(chan int) }()
}

// The lock is free, and the waiter that has been woken for it may not have run when the limit comes.
//
// want incomplete: still running
func TestLongWorkBesideALine(t *testing.T) {
	var mu sync.Mutex
	mu.Lock()
	for range 1500 {
		go func() {
			mu.Lock()
			mu.Unlock()
		}()
	}
	time.Sleep(time.Nanosecond)
	var steps atomic.Int32
	mu.Unlock()
	for {
		steps.Add(1)
	}
}
