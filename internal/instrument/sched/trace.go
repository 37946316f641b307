package sched

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// maxEvents is how many events an outcome keeps.
const maxEvents = 100_000

const maxFrames = 64

// HooksFile is the name under which the code that instrumenting adds to each package appears in stacks.
const HooksFile = "lockstep-hooks.go"

func (w *world) record(kind EventKind) {
	if w.request.Trace {
		w.events.push(Event{Goroutine: w.current.number, Operation: w.current.operation, Place: place(), Kind: kind})
	}
}

func (w *world) recordJump(by time.Duration) {
	if w.request.Trace {
		w.events.push(Event{Operation: by.String()})
	}
}

// callers returns the frames of the caller's stack that are in the program's own code or its dependencies.
// What package testing does on a test's behalf has none.
func callers(limit int) []runtime.Frame {
	var counters [maxFrames]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters[:])])
	first, _ := frames.Next() // runtime.Callers itself
	standard := first.File[:strings.LastIndex(first.File, "runtime/")]
	ours, more := frames.Next()
	scheduler := ours.File[:strings.LastIndex(ours.File, "/")+1]

	var found []runtime.Frame
	for more && len(found) < limit {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "testing.(*common).") && len(found) == 0 {
			break
		}
		hidden := strings.HasPrefix(frame.File, standard) || strings.HasPrefix(frame.File, scheduler)
		generated := strings.HasSuffix(frame.File, HooksFile) || strings.HasSuffix(frame.File, "_testmain.go")
		if !hidden && !generated {
			found = append(found, frame)
		}
	}
	return found
}

func placeOf(frame runtime.Frame) string { return frame.File + ":" + strconv.Itoa(frame.Line) }

func place() string {
	frames := callers(1)
	if len(frames) == 0 {
		return ""
	}
	return placeOf(frames[0])
}

func atPlace() string {
	if at := place(); at != "" {
		return " at " + at
	}
	return ""
}

func stack() []string {
	const depth = 8
	var lines []string
	frames := callers(depth)
	for i, frame := range frames {
		if i+1 < len(frames) && placeOf(frames[i+1]) == placeOf(frame) {
			continue // a function that instrumenting has added
		}
		name := frame.Function[strings.LastIndex(frame.Function, "/")+1:]
		lines = append(lines, name+" "+placeOf(frame))
	}
	return lines
}

// describePanic is called while the panic's frames are still on the stack.
func describePanic(value any) string {
	return fmt.Sprintf("panic: %v\n    %s", value, strings.Join(stack(), "\n    "))
}

// Functions returns the names of the functions on the stack of each other task, the innermost first.
func Functions() [][]string {
	w := here()
	var stacks [][]string
	for _, t := range w.tasks {
		if t == w.current {
			continue
		}
		var frames []runtime.Frame
		w.onGoroutineOf(t, func() { frames = callers(maxFrames) })
		var names []string
		for _, frame := range frames {
			names = append(names, frame.Function)
		}
		stacks = append(stacks, names)
	}
	return stacks
}
