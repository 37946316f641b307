package pluscal

import (
	"strings"
	"testing"
)

func TestTextAfterTheEnd(t *testing.T) {
	for after, wantNote := range map[string]bool{
		"":                                     false,
		"; }":                                  false,
		`\* b: x := 5`:                         false,
		"Note: it ends.":                       false,
		"if all goes well, it ends":            false,
		"The statement x := 1 is atomic; see.": false,
		"; b: x := 5;":                         true,
		"x[1] := 5":                            true,
		"await x = 1;":                         true,
		"process (Q = 2) { b: skip }":          true,
	} {
		for _, algorithm := range []string{"--algorithm A { { skip } } ", "--algorithm A begin skip end algorithm "} {
			_, c := mustUpdate(t, inModule(algorithm+after+"\n"))
			if got := strings.Contains(strings.Join(c.Warnings, ""), "the algorithm has ended"); got != wantNote {
				t.Errorf("%s%s: notes %q", algorithm, after, c.Warnings)
			}
		}
	}
}

func TestUpdateNotesRenamingAndStoresNoGuard(t *testing.T) {
	text, c := mustUpdate(t, inModule("--algorithm A { process (P = 1) { cs: skip } process (Q = 1) { cs: skip } }"))
	if len(c.Warnings) != 1 || !strings.HasPrefix(c.Warnings[0], "M.tla:2:38: Label cs of process P is renamed to cs_") {
		t.Errorf("notes %q", c.Warnings)
	}
	if strings.Contains(text, "Assert") {
		t.Error(text)
	}
}
