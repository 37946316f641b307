package topology

import (
	"os"
	"runtime"
	"time"

	"github.com/lockstep/lockstep/impl/topology/protocol"
)

// This file finds the connections that have fallen silent. Each heartbeat, a node pings the few
// bridges that its machine watches, and one more in turn. Once anyone is suspected, it checks all
// the others too. All times are readings of the view's clock.

// silence is what is known of a connection's signs of life.
type silence struct {
	// due, unless 0, is when the first exchange must be over.
	due     time.Duration
	heardAt time.Duration
	// bridgedAt is when this side last had a bridge to the caller, or else when it called.
	bridgedAt time.Duration
	// answerBy, unless 0, is when a ping must have been answered.
	answerBy time.Duration
	// watching says that this side has promised to ping again, and promised that the peer has.
	watching, promised bool
}

// rounds times the pings.
type rounds struct {
	beatAt time.Time
	// doubting says that every bridge is to be checked, unless it has been heard since doubtedAt.
	doubting  bool
	doubtedAt time.Duration
}

func (r *rounds) doubt(now time.Duration) {
	if !r.doubting {
		r.doubting = true
		r.doubtedAt = now
	}
}

// keepTime ticks until the view is closed.
func (v *View) keepTime() {
	v.step(func() { v.rounds.beatAt = time.Now() })
	for {
		due := time.Now().Add(v.clock.tick)
		if !sleep(v.ctx, v.clock.tick) {
			return
		}
		// A timer jumps the scheduler's queue. This waits in it, as the peers' answers do.
		runtime.Gosched()
		v.step(func() { v.tick(time.Since(due)) })
		v.watchExpiry()
	}
}

func (v *View) tick(late time.Duration) {
	passed := v.clock.advance(time.Now(), late)
	bridged := map[string]bool{}
	for _, out := range v.outbound {
		if out.peer != "" {
			bridged[out.peer] = true
		}
		v.place(out)
	}
	for c := range v.conns {
		if c.answering() && bridged[c.caller.From.ID] {
			c.silence.bridgedAt = v.clock.now
		}
		c.checkSilence()
	}
	v.machine.Elapse(passed, v.config.Grace)
	if time.Since(v.rounds.beatAt) >= v.config.Heartbeat {
		v.rounds.beatAt = time.Now()
		v.beat()
		v.retrySeeds()
	}
	// The suspicion itself comes back over most bridges, which saves asking those.
	if v.rounds.doubting && v.clock.now-v.rounds.doubtedAt >= v.config.Heartbeat/2 {
		v.rounds.doubting = false
		v.checkBridges(func(c *conn) bool { return c.silence.heardAt <= v.rounds.doubtedAt })
	}
}

// beat pings the watched bridges, and the one of the rest that has been quiet for longest.
func (v *View) beat() {
	watched := v.machine.Watched()
	callers := map[string]bool{}
	for c := range v.listeners {
		callers[c.caller.From.ID] = true
	}
	var quietest *conn
	for addr, out := range v.outbound {
		if out.peer == "" {
			continue
		}
		c := out.conn
		// A peer that cannot call back has only these pings to go by.
		watch := watched[addr] || !callers[out.peer]
		if watch || c.silence.watching {
			c.silence.watching = watch
			c.ping()
		} else if quietest == nil || c.silence.heardAt < quietest.silence.heardAt {
			quietest = c
		}
	}
	if quietest != nil {
		quietest.ping()
	}
}

func (v *View) checkBridges(chosen func(*conn) bool) {
	for _, out := range v.outbound {
		if out.peer != "" && out.conn.silence.answerBy == 0 && chosen(out.conn) {
			out.conn.ping()
		}
	}
}

func (c *conn) ping() {
	config := &c.view.config
	if c.silence.answerBy == 0 {
		// With a heartbeat before it and the grace after it, this stays within FailAfter.
		c.silence.answerBy = c.view.clock.after((config.FailAfter - config.Heartbeat) / 4)
	}
	c.sendHeartbeat(protocol.Ping{Again: c.silence.watching})
}

// lively reports whether the peer was heard on this connection just now.
func (c *conn) lively() bool {
	return c.ctx.Err() == nil && c.view.clock.now-c.silence.heardAt <= c.view.config.Heartbeat
}

// checkSilence gives up the connection if the peer is overdue.
func (c *conn) checkSilence() {
	v, s := c.view, &c.silence
	now := v.clock.now
	if c.heard.Swap(false) {
		s.heardAt = now
		s.answerBy = 0
	}
	quiet := now - s.heardAt
	switch {
	case s.due != 0 && now >= s.due, s.answerBy != 0 && now >= s.answerBy:
		c.cancel(os.ErrDeadlineExceeded)
	case !c.answering():
	case s.promised && quiet >= v.config.FailAfter:
		c.cancel(os.ErrDeadlineExceeded)
	case min(quiet, now-s.bridgedAt) >= v.config.FailAfter:
		// A caller that is not called back pings all the time.
		c.cancel(os.ErrDeadlineExceeded)
	case s.promised && quiet > v.config.Heartbeat:
		// This may be the only node that the caller reaches, so that no other would miss it.
		v.checkBridges(func(bridge *conn) bool {
			return bridge.call.peer == c.caller.From.ID && now-bridge.silence.heardAt > v.config.Heartbeat
		})
	case c.call == nil && quiet/time.Duration(v.machine.Size()+1) >= v.config.FailAfter:
		// The caller would have pinged every one of its bridges by now.
		c.cancel(os.ErrDeadlineExceeded)
	}
}
