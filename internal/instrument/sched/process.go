package sched

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

// A test binary is controlled as a whole if it has these in its environment. Its world starts before
// the first package outside the standard library is initialised, when files cannot yet be read. So the seed
// comes on its own, and the rest of the request takes effect when the tests begin.
const (
	SeedVariable = "LOCKSTEP_SCHEDULE_SEED"
	// FileVariable names a file with the [Request] in JSON. The process replaces that with its [Outcome].
	FileVariable = "LOCKSTEP_SCHEDULE_FILE"
)

var (
	wholeProcess *world
	startTried   bool
	testsBegun   bool
	requestFile  string
)

// Start puts the process under control, if its environment asks for that. Each package calls it before it is initialised.
func Start() bool {
	if startTried {
		return true
	}
	startTried = true
	text, found := setting(SeedVariable)
	if !found {
		return true
	}
	requestFile, _ = setting(FileVariable)     // now, since the program may change its environment
	seed, _ := strconv.ParseUint(text, 10, 64) // we wrote it
	// Each seed has its own time of day, since programs seed their generators from the clock.
	const year2026 = 1_767_225_600 * time.Second
	start := int64(year2026) + int64(mix(seed)%uint64(24*time.Hour))
	wholeProcess = newWorld(Request{Schedule: Schedule{Seed: seed}}, &clock{start: start}, exitWith)
	wholeProcess.main.background = true
	return true
}

func setting(name string) (value string, found bool) {
	for _, entry := range environment() {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

// BeginTests is called by testing.M.Run. Any goroutine may call it.
func BeginTests() {
	w := here()
	if w == nil || w != wholeProcess {
		return
	}
	setLabel(nil)
	text, err := os.ReadFile(requestFile)
	exitOn(err)
	exitOn(json.Unmarshal(text, &w.request))
	testsBegun = true
	w.chooser = newChooser(w.request)
	w.current.background = false
	setLabel(unsafe.Pointer(w))
}

// TestEnded is called by package testing. Any goroutine may call it.
func TestEnded(name string, failed, skipped bool) {
	if w := here(); w != nil && w == wholeProcess {
		w.tests.push(TestEnd{name, failed, skipped})
	}
}

// Exiting is called by os.Exit. If all went well so far, it first lets the tests' goroutines settle. Any goroutine may call it.
func Exiting(status int) {
	w := here()
	switch {
	case w == nil:
		return
	case status != 0 || w != wholeProcess:
		w.end(&Outcome{End: Exited, Cause: "exit status " + strconv.Itoa(status) + atPlace()})
	case !testsBegun || w.current != w.main:
		w.end(&Outcome{End: Uncontrolled, Cause: "the process exited before its tests had run" + atPlace()})
	}
	w.settling = true
	if !w.settled() {
		w.block("os.Exit")
	}
	w.end(&Outcome{End: Finished})
}

func exitWith(outcome *Outcome) {
	if outcome.End == Finished {
		outcome.Schedule = Schedule{} // it may be long, and nobody needs it
	}
	text, err := json.Marshal(outcome)
	exitOn(err)
	exitOn(os.WriteFile(requestFile, text, 0o600))
	syscall.Exit(0) // package testing may have made os.Exit(0) a panic
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "lockstep:", err)
		os.Exit(2)
	}
}
