// Each test here is true of Go. It must pass under go test, and under every schedule.
package language

import (
	"context"
	"errors"
	"io"
	"iter"
	"maps"
	"math"
	"net"
	"reflect"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	. "time"
)

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}

type (
	numbers chan int
	flag    bool
)

func pair() (int, string) { return 1, "a" }

func put[T any](into chan<- T, values ...T) {
	for _, value := range values {
		into <- value
	}
}

func TestGoEvaluatesItsArgumentsFirst(t *testing.T) {
	results := make(numbers)
	x, shift := 1, 3
	go func(n int, small uint8, p *int) { results <- n + int(small) }(x, 1<<shift, nil)
	x = 100
	equal(t, <-results, 9)

	go func(n int, s string) { results <- n + len(s) }(pair())
	equal(t, <-results, 2)
	go put(results, []int{4, 5}...)
	equal(t, 10*<-results+<-results, 45)
	go close(results)
	_, open := <-results
	equal(t, open, false)
}

func first(a, b <-chan int) int {
	select {
	case n := <-a:
		return n
	case n := <-b:
		return n
	}
}

func TestSelect(t *testing.T) {
	ready := make(chan int, 3)
	ready <- 7
	equal(t, first(nil, ready), 7)

	var order []string
	note := func(name string, c chan error) chan error {
		order = append(order, name)
		return c
	}
	failures := make(chan error, 1)
	select {
	case <-note("a", nil):
	default:
		t.Fatal("the send was ready")
	case note("b", failures) <- io.EOF:
	}
	equal(t, strings.Join(order, ""), "ab")

	got := map[string]error{}
	var ok flag
	select {
	case got["x"], ok = (<-failures):
	}
	equal(t, got["x"] == io.EOF && bool(ok), true)

	rounds := 0
outer:
	for {
		rounds++
	inner:
		select {
		case ready <- rounds:
			if rounds == 1 {
				break inner
			}
			continue outer
		default:
			break outer
		}
	}
	equal(t, rounds, 4)
}

func TestLinesAreKept(t *testing.T) {
	line := func() int {
		_, _, n, _ := runtime.Caller(1)
		return n
	}
	lines := make(chan int, 1)
	start := line()
	select {
	case <-make(chan int):
		t.Fatal("nothing was sent")
	case lines <- line():
		equal(t, line(), start+5)
	}
	equal(t, <-lines, start+4)
	equal(t, line(), start+8)
}

func drain[C ~chan T, T any](c C) (all []T) {
	for value := range c {
		all = append(all, value)
	}
	return all
}

func TestChannelsKeepTheirOrder(t *testing.T) {
	for _, room := range []int{0, 1, 5} {
		c := make(numbers, room)
		go func() {
			defer close(c)
			put(c, 1, 2, 3)
		}()
		equal(t, slices.Equal(drain(c), []int{1, 2, 3}), true)
	}
}

func TestClosedChannels(t *testing.T) {
	c := make(chan int)
	result := make(chan bool)
	go func() { result <- panics(func() { c <- 1 }) }()
	Sleep(Millisecond)
	if raceDetector {
		<-c // closing under a sender is a race
		equal(t, <-result, false)
		return
	}
	close(c)
	equal(t, <-result, true)
	equal(t, panics(func() { close(c) }), true)
}

func TestAWaitingReceiverLeavesTheBufferFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := make(chan int, 1)
		go func() { <-c }()
		synctest.Wait()
		for range 2 {
			select {
			case c <- 1:
			default:
				t.Fatal("the channel is full")
			}
		}
	})
}

func TestMapsChangeWhileTheyAreRanged(t *testing.T) {
	table := map[int]int{1: 1, 2: 2, 3: 3}
	visits := 0
	for range maps.Keys(table) {
		clear(table)
		visits++
	}
	equal(t, visits, 1)

	odd := map[float64]int{1: 1}
	odd[math.NaN()] = 2
	odd[math.NaN()] = 4
	var sum, value int
	for _, value = range odd {
		sum += value
	}
	equal(t, sum, 7)

	var later []func() float64
	for key := range map[float64]bool{1: true, 2: true} {
		later = append(later, func() float64 { return key })
	}
	equal(t, later[0]()+later[1](), 3)
}

func TestReflection(t *testing.T) {
	hidden := struct{ table map[string]int }{map[string]int{"a": 1, "b": 2, "c": 4}}
	sum := 0
	for entries := reflect.ValueOf(hidden).Field(0).MapRange(); entries.Next(); {
		equal(t, entries.Value().CanInterface(), false)
		sum += int(entries.Value().Int())
	}
	equal(t, sum, 7)

	c := make(chan int)
	go func() {
		reflect.ValueOf(c).Send(reflect.ValueOf(5))
		reflect.ValueOf(c).Close()
	}()
	cases := []reflect.SelectCase{{Dir: reflect.SelectRecv}, {Dir: reflect.SelectRecv, Chan: reflect.ValueOf(c)}}
	chosen, value, _ := reflect.Select(cases)
	equal(t, chosen*int(value.Int()), 5)
	_, open := <-c
	equal(t, open, false)
}

type guarded struct {
	sync.RWMutex
	count int
}

func TestLocksExclude(t *testing.T) {
	var g guarded
	var once sync.Once
	var group sync.WaitGroup
	var locker sync.Locker = &g
	for _, lock := range []func(){g.Lock, locker.Lock, func() { (*guarded).Lock(&g) }} {
		group.Go(func() {
			once.Do(func() {
				runtime.Gosched()
				g.count = 10
			})
			lock()
			seen := g.count
			runtime.Gosched()
			g.count = seen + 1
			g.Unlock()
			g.RLock()
			defer g.RUnlock()
			if g.count <= 10 {
				t.Error("a write is lost")
			}
		})
	}
	group.Wait()
	equal(t, g.count, 13)
}

func TestCond(t *testing.T) {
	changed := sync.NewCond(new(sync.Mutex))
	turn := 0
	var group sync.WaitGroup
	for mine := range 3 {
		group.Go(func() {
			changed.L.Lock()
			defer changed.L.Unlock()
			for turn != mine {
				changed.Wait()
			}
			turn++
			changed.Broadcast()
		})
	}
	group.Wait()
	equal(t, turn, 3)
}

func TestSpinning(t *testing.T) {
	var done int32
	go atomic.StoreInt32(&done, 1)
	for atomic.LoadInt32(&done) == 0 {
	}
}

func TestTimers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := Now()
		equal(t, start.Equal(Date(2000, 1, 1, 0, 0, 0, 0, UTC)), true)

		timer := NewTimer(Second)
		Sleep(2 * Second)
		equal(t, timer.Reset(Minute), true) // nobody has received from it
		equal(t, (<-timer.C).Sub(start), 62*Second)
		equal(t, timer.Stop(), false)

		go func() {
			Sleep(Second)
			timer.Reset(Second)
		}()
		<-timer.C
		equal(t, Since(start), 64*Second)

		ticker := NewTicker(Second)
		Sleep(3500 * Millisecond)
		equal(t, (<-ticker.C).Sub(start), 65*Second)
		equal(t, (<-ticker.C).Sub(start), 68*Second)

		var calls atomic.Int32
		equal(t, AfterFunc(Second, func() { calls.Add(10) }).Stop(), true)
		AfterFunc(Second, func() { calls.Add(1) })
		Sleep(Second)
		synctest.Wait()
		equal(t, calls.Load(), 1)
	})
}

func TestWorkTakesNoTime(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), Minute)
	defer cancel()
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		pprof.Do(ctx, pprof.Labels("a", "b"), func(context.Context) { io.WriteString(far, "hello") })
	}()
	text, err := io.ReadAll(near)
	equal(t, string(text), "hello")
	equal(t, errors.Join(err, ctx.Err()), nil)
}

func TestValuesPassThroughTimersAndPools(t *testing.T) {
	var pool sync.Pool
	written := 1
	done := make(chan int)
	AfterFunc(Millisecond, func() {
		pool.Put(&[]int{written})
		done <- written
	})
	go func() {
		Sleep(2 * Millisecond)
		if got, ok := pool.Get().(*[]int); ok {
			(*got)[0]++
		}
		done <- 0
	}()
	equal(t, <-done+<-done, 1)
}

func TestCoroutines(t *testing.T) {
	c := make(chan int)
	next, stop := iter.Pull(func(yield func(int) bool) { yield(<-c) })
	defer stop()
	got := make(chan int)
	go func() {
		n, _ := next()
		got <- n
	}()
	c <- 3
	equal(t, <-got, 3)
}

func TestParallelSubtests(t *testing.T) {
	var ran atomic.Int32
	t.Cleanup(func() { equal(t, ran.Load(), 2) })
	for range 2 {
		t.Run("bubble", func(t *testing.T) {
			t.Parallel()
			t.Deadline()
			synctest.Test(t, func(t *testing.T) {
				start := Now()
				Sleep(Hour)
				equal(t, Since(start), Hour)
				ran.Add(1)
			})
		})
	}
}

func TestUntypedValuesTakeTheirTypesFromTheirUse(t *testing.T) {
	results := make(numbers)
	n := 2
	var missing *int
	go func(a, b flag, c, d Duration) {
		if a && !b {
			results <- int(c + d)
		}
	}(n == 2, missing != nil && !(*missing > 0), 1<<n+10, -(1 << n))
	n = 0
	var open flag
	n, open = <-results
	equal(t, n, 10)
	equal(t, open, true)
}

// hog holds a lock nearly all the time, in some goroutines. Package sync still lets another have its turn.
func hog(t *testing.T, hogs int, theirs, ours sync.Locker) {
	var stop atomic.Bool
	var group sync.WaitGroup
	var turns atomic.Int32
	for range hogs {
		group.Go(func() {
			for !stop.Load() && turns.Add(1) < 50 {
				theirs.Lock()
				Sleep(10 * Millisecond)
				theirs.Unlock()
			}
		})
	}
	Sleep(Millisecond)
	before := turns.Load()
	ours.Lock()
	waited := turns.Load() - before
	stop.Store(true)
	ours.Unlock()
	group.Wait()
	if waited > 30 {
		t.Errorf("waited for %d turns", waited)
	}
}

func TestLocksAreFair(t *testing.T) {
	var mu sync.Mutex
	var rw sync.RWMutex
	hog(t, 1, &mu, &mu)
	hog(t, 2, &rw, rw.RLocker())
	hog(t, 2, &rw, &rw)
	hog(t, 2, rw.RLocker(), &rw)
}

// Tools that look for leaks know a test's parent by this.
func TestStacksLookAsUsual(t *testing.T) {
	buffer := make([]byte, 1<<16)
	for !strings.Contains(string(buffer[:runtime.Stack(buffer, true)]), "[chan receive]:\ntesting.(*T).Run(") {
		Sleep(Millisecond)
	}
	own := strings.Split(string(buffer[:runtime.Stack(buffer, false)]), "\n")
	equal(t, strings.Contains(own[1], "TestStacksLookAsUsual"), true)
}
