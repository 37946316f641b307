package suggest

import "testing"

func TestSuggestions(t *testing.T) {
	known := []string{"Send", "Receive", "Sent", "StopActivity"}
	for _, c := range []struct{ name, nearest, hint string }{
		{"receve", "Receive", " (did you mean Receive?)"},
		{"Sen", "Send", " (did you mean Send?)"},
		{"SENT", "Sent", " (did you mean Sent?)"},
		{"Stop", "StopActivity", " (did you mean StopActivity?)"},
		{"Quit", "Sent", ""},
	} {
		if nearest, hint := Nearest(c.name, known), Hint(c.name, known); nearest != c.nearest || hint != c.hint {
			t.Errorf("%s: nearest %q, hint %q", c.name, nearest, hint)
		}
	}
	if got := Nearest("x", nil) + Hint("x", nil); got != "" {
		t.Errorf("with nothing known: %q", got)
	}
}
