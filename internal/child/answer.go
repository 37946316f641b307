package child

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strconv"
	"sync"

	"github.com/lockstep/lockstep/checker/verdict"
)

// parent is this process's line to the one that asked it, if any did.
var parent = findParent()

type line struct {
	pipe     *os.File // nil if nobody asked
	question func() ([]byte, error)

	mu       sync.Mutex // lets one of several parallel tests take the question
	answered bool
}

func findParent() *line {
	l := &line{question: sync.OnceValues(func() ([]byte, error) { return io.ReadAll(os.Stdin) })}
	if descriptor, err := strconv.ParseUint(os.Getenv(pipeVariable), 10, 0); err == nil {
		l.pipe = os.NewFile(uintptr(descriptor), "answers")
		_ = os.Unsetenv(pipeVariable) // a program that the code starts has not been asked
	}
	return l
}

// WasAsked reports whether [Ask] started this process.
func WasAsked() bool { return parent.pipe != nil }

// Answer offers the question of [Ask] to serve, which may leave it to a later call. tell is
// safe for concurrent use. Answer reports whether the question has been answered, now or before.
func Answer[Question, Event any](serve func(q Question, tell func(Event)) (taken bool, err error)) (answered bool) {
	parent.mu.Lock()
	defer parent.mu.Unlock()
	if !WasAsked() || parent.answered {
		return parent.answered
	}
	send := func(m message[Event]) {
		// One write is one whole message. Events hold nothing that JSON cannot, and the parent notices a missing end.
		_ = json.NewEncoder(parent.pipe).Encode(m)
	}
	send(message[Event]{}) // from here on, an early end is a crash
	var question Question
	encoded, err := parent.question()
	taken := true
	if err = cmp.Or(err, json.Unmarshal(encoded, &question)); err == nil {
		taken, err = serve(question, func(e Event) { send(message[Event]{Event: &e}) })
	}
	end := message[Event]{Ended: taken, Declined: !taken}
	if err != nil {
		end.Error = &answerError{err.Error(), errors.Is(err, verdict.ErrIncomplete), errors.Is(err, verdict.ErrStale)}
	}
	send(end)
	parent.answered = taken
	return taken
}
