package merge_test

import (
	"errors"
	"testing"

	"github.com/lockstep/lockstep/internal/merge"
	"github.com/lockstep/lockstep/internal/need"
)

func TestTexts(t *testing.T) {
	need.Program(t, "git")
	for name, c := range map[string]struct{ base, ours, theirs, want string }{
		"apart":        {"a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"},
		"neighbours":   {"f(a)\ng(b)\n", "f(x)\ng(b)\n", "f(a)\ng(y)\n", "f(x)\ng(y)\n"},
		"one line":     {"größe(a, b)", "größe(x, b)", "größe(a, y)", "größe(x, y)"},
		"alike":        {"a\n", "b\n", "b\n", "b\n"},
		"one word":     {"count\n", "mount\n", "counts\n", ""},
		"edit of gone": {"a\nf(b)\nc\n", "a\nf(x)\nc\n", "a\nc\n", ""},
	} {
		got, err := merge.Texts(t.Context(), c.base, c.ours, c.theirs)
		if got != c.want || errors.Is(err, merge.ErrConflict) != (c.want == "") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
