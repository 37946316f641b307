package topology

import "time"

const (
	// ticksPerBeat is how finely time is cut, within a Heartbeat or a Grace.
	ticksPerBeat = 4
	// slowdown is how much slower the clock runs while the process is under strain.
	slowdown = 8
	// recovery is how long strain lasts, as a multiple of the delay that showed it.
	recovery = 8
	// jitter is how late a timer can be on a machine that is not under strain.
	jitter = 10 * time.Millisecond
)

// A clock measures the time during which this process could have heard its peers. Every timeout
// that can lead to a suspicion runs on it. It stands still while the process is paused, and slows
// down once its ticks come late, since the peers' answers are then waiting for the processor too.
type clock struct {
	tick time.Duration
	// longestStrain bounds how long one late tick slows the clock.
	longestStrain time.Duration
	now           time.Duration
	calmAt        time.Time
}

func newClock(config Config) clock {
	return clock{tick: min(config.Heartbeat, config.Grace) / ticksPerBeat, longestStrain: config.FailAfter}
}

// after returns the reading at which d will have passed.
func (c *clock) after(d time.Duration) time.Duration { return c.now + d }

// advance takes a tick that came late by so much, and returns the time that it counts for.
func (c *clock) advance(wall time.Time, late time.Duration) time.Duration {
	if late > max(c.tick/4, jitter) {
		calmAt := wall.Add(recovery * min(late, c.longestStrain/recovery))
		if calmAt.After(c.calmAt) {
			c.calmAt = calmAt
		}
	}
	passed := c.tick
	if wall.Before(c.calmAt) {
		passed /= slowdown
	}
	c.now += passed
	return passed
}
