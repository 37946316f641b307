package repl_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/internal/repl"
	"github.com/lockstep/lockstep/model"
)

// interrupter ends a context when an expression prints, so that it ends in the middle of an evaluation.
type interrupter context.CancelFunc

func (interrupt interrupter) Write(text []byte) (int, error) {
	interrupt()
	return len(text), nil
}

func TestASessionOutlivesAnInterrupt(t *testing.T) {
	files := fstest.MapFS{"M.tla": {Data: []byte("---- MODULE M ----\nEXTENDS Naturals\nVARIABLE x\nInit == x = {0}\nNext == x' = {n + 1 : n \\in x}\n====")}}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	session, err := repl.Open(model.Source{FS: files, Spec: "M.tla"}, interrupter(interrupt))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := session.Begin(t.Context()); err != nil {
		t.Fatal(err)
	}
	run := func(lines ...string) (value string) {
		for _, line := range lines {
			reply, err := session.Run(t.Context(), line)
			if err != nil {
				t.Fatal(line, err)
			}
			value = reply.Value.String()
		}
		return value
	}
	run("Both == <<x, x>>", ":take Next", ":take Next", ":undo")

	_, err = session.Run(ctx, `PrintT("begun") /\ \E i, j \in 1..1000000 : i + j = 0`)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want an interrupt", err)
	}
	if got := run(":redo", ":take Next", "Both"); got != "<<{3}, {3}>>" {
		t.Errorf("got %s", got)
	}
}

func TestInputFromAnyEditorGivesTheSameLines(t *testing.T) {
	input := repl.NewInput(strings.NewReader("\ufeff:take 1\r\n\r\n\tx + 1"), io.Discard)
	for _, want := range []string{":take 1", "x + 1"} {
		if got, err := input.ReadLine(t.Context()); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	if _, err := input.ReadLine(t.Context()); !errors.Is(err, io.EOF) {
		t.Errorf("got %v at the end", err)
	}
}

func TestWaitingForInputCanBeInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	pipe, writer := io.Pipe()
	defer writer.Close()
	go func() {
		_, _ = writer.Write([]byte("half a line")) // it returns once that has been read
		interrupt()
	}()
	if _, err := repl.NewInput(pipe, io.Discard).ReadLine(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
