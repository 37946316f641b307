package manifest_test

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/toy"
)

func readManifest(text string) (*manifest.Manifest, error) {
	return manifest.Read(module.Tree{FS: fstest.MapFS{"spec/m.json": {Data: []byte(text)}}}, "spec/m.json")
}

func TestManifestDefaultsAndPaths(t *testing.T) {
	const text = `{"version": 1, "system": "s", "spec": "S.tla", "library": ["/lib", "../also.go"],
	"models": [{"roles": ["check"]}],
	"safeguards": [
		{"name": "A", "origin": "original", "property": "P", "config": "A.cfg", "maskers": ["B"], "also": [{"property": "Q"}]},
		{"name": "B", "origin": "added", "property": "P", "spec": "/T.tla", "backend": "real"}]}`
	m, err := readManifest(text)
	if err != nil {
		t.Fatal(err)
	}
	a := manifest.Setup{Spec: "spec/S.tla", Config: "spec/A.cfg", Without: []string{"A", "B"}}
	want := []manifest.StoredTrace{
		{Name: "A", Path: "spec/traces/A.itf.json", Safeguard: "A", Property: "P", Setup: a, Maskers: []string{"B"}, Real: true},
		{Name: "A.Q", Path: "spec/traces/A.Q.itf.json", Safeguard: "A", Property: "Q", Setup: a, Maskers: []string{"B"}, Real: true},
		{Name: "B", Path: "spec/traces/B.itf.json", Safeguard: "B", Property: "P", Setup: manifest.Setup{Spec: "T.tla", Config: "T.cfg", Without: []string{"B"}}, Real: true},
	}
	if got := m.StoredTraces(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if !reflect.DeepEqual(m.Library, []string{"lib", "also.go"}) || !reflect.DeepEqual(m.Published, []string{"A"}) || m.Models[0].Config != "spec/S.cfg" {
		t.Errorf("got %+v", m)
	}
	if saved, err := readManifest("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n\r\n")); err != nil || !reflect.DeepEqual(saved, m) {
		t.Errorf("as Windows saves it: %+v, %v", saved, err)
	}
}

func TestBadManifests(t *testing.T) {
	good, err := os.ReadFile("../../" + toy.Dir + "/manifest.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, says string }{
		{`"version": 1`, `"version": 2`, "reads version 1"},
		{`"system": "toy",`, `"system": "toy"`, "line 4"},
		{`"summary": "a counter"`, `"summary": 1`, "line 4"},
		{`"summary"`, `"abstract"`, `unknown field "abstract"`},
		{`"tour"`, `"tours"`, `"tours" is not`},
		{`"roles"`, `"without": ["Locking"], "roles"`, "cannot conform"},
		{`["CompareAndSet"]`, `["CompareAndSwap"]`, "did you mean CompareAndSet"},
		{`["CompareAndSet"]`, `["Locking"]`, "mask itself"},
		{`"name": "UnlockOnError"`, `"name": "Locking"`, "listed twice"},
		{`"one-by-one"`, `"../one"`, "not a name"},
		{`"../counter"`, `"../../counter"`, "out of the module"},
		{`"original"`, `"new"`, "origin of Locking"},
		{`"spec": "Counter.tla",`, ``, `no "spec"`},
	} {
		if _, err := readManifest(strings.Replace(string(good), c.old, c.new, 1)); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %q", c.new, err, c.says)
		}
	}
}
