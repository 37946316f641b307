package topology

import (
	"testing"
	"time"
)

func TestClockDiscountsLateTicks(t *testing.T) {
	config, err := Config{}.complete()
	if err != nil {
		t.Fatal(err)
	}
	const tick = 250 * time.Millisecond
	for _, test := range []struct {
		name string
		// late is the delay of the first tick, and want what it and the next 39 count for.
		late, want time.Duration
	}{
		{"on time", tick / 4, 40 * tick},
		{"a hiccup", 100 * time.Millisecond, 4*tick/8 + 36*tick},
		{"a pause", time.Hour, 20*tick/8 + 20*tick},
	} {
		c := newClock(config)
		wall := time.Now()
		c.advance(wall, test.late)
		for range 39 {
			wall = wall.Add(tick)
			c.advance(wall, 0)
		}
		if c.now != test.want {
			t.Errorf("%s: the clock reads %v, want %v", test.name, c.now, test.want)
		}
	}
}
