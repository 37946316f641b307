package testpattern

import "testing"

func TestWithin(t *testing.T) {
	for _, c := range []struct{ pattern, test, want string }{
		{"", "TestA", "^TestA$"},
		{"TestB", "TestA", ""},
		{"TestB/model|TestA", "TestA", "^TestA$"},
		{"TestA|TestB/model", "TestA", "^TestA$"},
		{"A/x|A/[y/]", "TestA", "^TestA$/x|^TestA$/[y/]"},
		{"A/on disk/model|A/other/audit", "TestA/on_disk", "^TestA$/^on_disk$/model"},
		{"A", "TestA/v1.2", `^TestA$/^v1\.2$`},
	} {
		pattern, err := Parse(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got := pattern.Within(c.test); got != c.want {
			t.Errorf("%q within %s is %q, want %q", c.pattern, c.test, got, c.want)
		}
	}
}
