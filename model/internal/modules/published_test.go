package modules

import "testing"

func TestACopyIsKnownByItsText(t *testing.T) {
	const operator, text = "Extras!Fold", "Fold(op(_, _), base) == base"
	defer func(table string) { published = table }(published)
	published += operator + " " + Digest(operator, text) + "\n"
	for _, c := range []struct {
		operator, text string
		want           bool
	}{
		{operator, text, true},
		{operator, "Fold(op(_, _), base) ==\r\n\tbase", true},
		{operator, "Fold(op(_, _), base) == op(base, base)", false},
		{"Mine!Fold", text, false},
	} {
		if got := IsPublished(c.operator, c.text); got != c.want {
			t.Errorf("%s, %q: got %t", c.operator, c.text, got)
		}
	}
}
