package workload

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/model/tla"
)

func TestJudgeSightings(t *testing.T) {
	versions := []Version{
		{Key: "k", Value: "a", Revision: 1}, {Key: "k", Value: "b", Revision: 4}, {Key: "k", Revision: 3},
		{Key: "other", Value: "o", Revision: 2}, {Key: "k", Value: "maybe", Uncertain: true},
	}
	read := func(value string) Sighting { return Sighting{View: "m", Key: "k", Value: value} }
	wrote := func(value string, revision int64) Sighting {
		return Sighting{View: "m", Key: "k", Value: value, AtLeast: revision, Wrote: true}
	}
	for name, c := range map[string]struct {
		sightings []Sighting
		valid     bool
	}{
		"every version in order":      {[]Sighting{read(""), read("a"), read("a"), read(""), read("b")}, true},
		"a stale read on another map": {[]Sighting{read("b"), {View: "n", Key: "k", Value: "a"}}, true},
		"an uncertain write":          {[]Sighting{read("b"), read("maybe")}, true},
		"newer than an own write":     {[]Sighting{wrote("a", 1), read("b")}, true},
		"a phantom":                   {[]Sighting{read("never")}, false},
		"another key's value":         {[]Sighting{read("o")}, false},
		"going backwards":             {[]Sighting{read("b"), read("a")}, false},
		"vanishing":                   {[]Sighting{read("b"), read("")}, false},
		"a resurrected delete":        {[]Sighting{read("a"), read(""), read("a")}, false},
		"older than an own delete":    {[]Sighting{wrote("", 3), read("a")}, false},
		"older than its revision":     {[]Sighting{{View: "m", Key: "k", Value: "a", AtLeast: 3}}, false},
		"a write's wrong revision":    {[]Sighting{wrote("a", 2)}, false},
	} {
		if err := judgeSightings(versions, c.sightings); (err == nil) != c.valid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestASavedRecordIsAHistoryWithTheSameVerdict(t *testing.T) {
	var calls history.Recorder
	calls.Invoke(1, "put", tla.String("k"), tla.String("v")).OK(history.Null)
	calls.Invoke(2, "get", tla.String("k"), history.Null).OK(history.Null)
	var saved bytes.Buffer
	if err := (Record{History: calls.History()}).WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "history.jsonl")
	if err := os.WriteFile(path, saved.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	read, err := history.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := judge(&checker.Env{Context: t.Context()}, Record{History: read}); err == nil || !bytes.Contains([]byte(err.Error()), []byte("not linearizable")) {
		t.Errorf("a lost write was judged: %v", err)
	}
}

func TestJudgeRecovery(t *testing.T) {
	for name, c := range map[string]struct {
		recoveries []Recovery
		valid      bool
	}{
		"in time":         {[]Recovery{{Took: recoveryTime}}, true},
		"too late":        {[]Recovery{{}, {Took: recoveryTime + 1}}, false},
		"an unseen write": {[]Recovery{{Unseen: []string{"one"}}}, false},
		"no rewind":       {nil, false},
	} {
		if err := judgeRecovery(&checker.Env{}, c.recoveries); (err == nil) != c.valid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestConditionalWritesAreJudged(t *testing.T) {
	for _, c := range []struct {
		operation     string
		first, second tla.Value
		valid         bool
	}{
		{"swap", history.Null, tla.String("a"), true},
		{"swap", history.Null, history.Null, false},
		{"create", tla.Bool(true), tla.Bool(false), true},
		{"create", tla.Bool(true), tla.Bool(true), false},
		{"create", tla.Bool(false), tla.Bool(false), false},
	} {
		var calls history.Recorder
		first := calls.Invoke(1, c.operation, tla.String("k"), tla.String("a"))
		calls.Invoke(2, c.operation, tla.String("k"), tla.String("b")).OK(c.second)
		first.OK(c.first)
		if err := judge(&checker.Env{Context: t.Context()}, Record{History: calls.History()}); (err == nil) != c.valid {
			t.Errorf("%s answering %v and %v: got %v", c.operation, c.first, c.second, err)
		}
	}
}
