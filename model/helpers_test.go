package model_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// load makes the module M of body, whose first line is the file's second. Further modules come whole.
func load(t testing.TB, body, config string, others ...string) *model.Model {
	t.Helper()
	files := fstest.MapFS{
		"M.tla": {Data: []byte("---- MODULE M ---- EXTENDS Integers, Sequences, FiniteSets, TLC\n" + body + "\n====")},
		"M.cfg": {Data: []byte(config)},
	}
	for _, other := range others {
		files[strings.Fields(other)[2]+".tla"] = &fstest.MapFile{Data: []byte(other + "\n====")}
	}
	m, err := model.Load(model.Source{FS: files, Spec: "M.tla"})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func actionsOf(trace *tla.Trace) string {
	if trace == nil {
		return ""
	}
	var names []string
	for _, step := range trace.Steps[1:] {
		names = append(names, step.Action.String())
	}
	if trace.Loop != nil {
		names = append(names, "loop:"+trace.Loop.Action.String())
	}
	return strings.Join(names, " ")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
