package unreached

import (
	"slices"
	"testing"
)

func TestBlocksThatNeverRanBecomeGaps(t *testing.T) {
	profile, err := parseProfile([]byte(`mode: set
m/p/a.go:4.2,4.9 1 0
m/p/a.go:1.10,2.5 2 1
m/p/a.go:2.5,3.3 1 0
m/p/a.go:5.2,5.9 1 1
m/p/a.go:6.2,6.2 0 0
m/p/a.go:7.2,7.9 1 0
m/p/b.go:1.1,1.9 1 0
`))
	if err != nil {
		t.Fatal(err)
	}
	got := gapsIn("a.go", "one\r\n\ttwo\r\nthree\r\nfour\r\nfive\r\nsix\r\nseven\r\n", profile["m/p/a.go"])
	if want := []Gap{{"a.go", 2, 4, "two"}, {"a.go", 7, 7, "seven"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := parseProfile([]byte("mode: set\nnot a block\n")); err == nil {
		t.Error("a line that is no block was read")
	}
}
