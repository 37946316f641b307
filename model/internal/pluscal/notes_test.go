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

func TestAProcedureThatCanMissItsReturn(t *testing.T) {
	const warning = "M.tla:3:11: procedure P can reach its end without a return"
	for body, wantWarning := range map[string]bool{
		"p: x := 1":                                      true,
		"p: if (x = 0) return":                           true,
		"p: either return or { q: skip }":                true,
		"p: while (x = 0) { return }":                    true,
		"p: call P()":                                    true,
		"p: while (TRUE) { goto q }; q: skip":            true,
		"p: if (x = 0) assert FALSE":                     true,
		"p: x := 1; return":                              false,
		"p: call P(); return":                            false,
		"p: if (x = 0) return else goto p":               false,
		"p: if (x = 0) return else assert FALSE":         false,
		"p: with (y = 1) { return }":                     false,
		"p: while (TRUE) { if (x = 0) return }; q: skip": false,
		"p: goto Done":                                   false,
	} {
		_, c := mustUpdate(t, inModule("--algorithm A { variable x = 0;\nprocedure P() { "+body+" } { a: call P() } }"))
		if got := strings.Contains(strings.Join(c.Warnings, ""), warning); got != wantWarning {
			t.Errorf("%s: notes %q", body, c.Warnings)
		}
	}
}
