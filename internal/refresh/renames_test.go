package refresh

import (
	"maps"
	"testing"
)

func TestOnlyRenamesThatFitTheFilesAreKept(t *testing.T) {
	const diff = "-pass\n+relay\n~\n-pass\n+relay\n~\n-pass\n+other\n~\n" + // the most frequent wins
		"-tie\n+one\n~\n-tie\n+two\n~\n" + // none does
		"-is\n+was\n~\n" + // a word of a comment
		"-left\n+right\n~\n" + // an edit, as the files had both
		"-added\n+joined\n~\n-if\n+for\n~\n"
	base := texts{"a.go": "pass(left, right, tie) // pass is slow"}
	patched := texts{"a.go": "added(left)"}
	current := texts{"a.go": "relay(right, right, one) // pass is slow"}
	found := replacements(diff).within(base, patched, current)
	if want := (renames{"pass": "relay", "added": "joined"}); !maps.Equal(found, want) {
		t.Fatalf("got %v, want %v", found, want)
	}
	const source = `größe := pass(passed, "pass") // pass`
	if got := found.inIdentifiers(source); got != `größe := relay(passed, "pass") // pass` {
		t.Error(got)
	}
	if got := found.everywhere(source); got != `größe := relay(passed, "relay") // relay` {
		t.Error(got)
	}
}
