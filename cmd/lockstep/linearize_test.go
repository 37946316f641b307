package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLinearize(t *testing.T) {
	const write = `{"process":0,"type":"invoke","f":"write","value":1}
{"process":0,"type":"ok","f":"write","value":1}
`
	const cell = `---- MODULE Cell ----
VARIABLE x
Init == x = 0
Write(value) == x' = value
====`
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"good.jsonl":  write,
		"stale.edn":   "{:process 0 :type :invoke :f :read}\n{:process 0 :type :ok :f :read :value 1}",
		"empty.jsonl": "",
		"torn.jsonl":  write + `{"process":`,
		"Cell.tla":    cell,
		"Only.tla":    strings.NewReplacer("Cell", "Only", "VARIABLE", "CONSTANT Allowed VARIABLE", "x' =", `value \in Allowed /\ x' =`).Replace(cell),
		"Only.cfg":    "CONSTANT Allowed = {1}",
		"other.cfg":   "CONSTANT Allowed = {2}",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args    string
		status  int
		results string
		says    string
	}{
		{"register good.jsonl", 0, "linearizable", "good.jsonl: linearizable"},
		{"register good.jsonl empty.jsonl", 3, "linearizable incomplete", "no operation completed"},
		{"register stale.edn empty.jsonl ./stale.edn --html out", 1, "violation incomplete violation", "process 0: read -> 1"},
		{"register torn.jsonl stale.edn", 2, "error violation", "torn.jsonl: line 3: "},
		{"register missing.jsonl", 2, "error", "missing.jsonl"},
		{"register good.jsonl --timeout 1ns", 3, "incomplete", "the time limit of 1ns was reached"},
		{"register good.jsonl --max-memory lots", 2, "", "--max-memory"},
		{"register good.jsonl --config other.cfg", 2, "", "a spec of your own"},
		{"registr good.jsonl", 2, "", "did you mean register?"},
		{"kv good.jsonl", 2, "error", `good.jsonl: line 1: KV has no action for the operation "write"`},
		{"Cell.tla good.jsonl", 0, "linearizable", ""},
		{"Only.tla good.jsonl", 0, "linearizable", ""},
		{"Only.tla good.jsonl --config other.cfg", 1, "violation", ""},
	} {
		var stdout, stderr strings.Builder
		status := execute(t.Context(), strings.Fields("linearize --json --model "+c.args), &stdout, &stderr)
		var results []string
		for text := range strings.Lines(stdout.String()) {
			var line linearized
			if err := json.Unmarshal([]byte(text), &line); err != nil || line.File == "" {
				t.Errorf("%s: printed %q", c.args, text)
			}
			results = append(results, line.Result)
		}
		if status != c.status || strings.Join(results, " ") != c.results || !strings.Contains(stderr.String(), c.says) {
			t.Errorf("%s: status %d, results %v\n%s", c.args, status, results, &stderr)
		}
	}
	if pages, _ := filepath.Glob("out/stale.edn*.html"); len(pages) != 2 {
		t.Errorf("wrote the views %v", pages)
	}
}
