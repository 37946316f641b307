package topology

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/lockstep/lockstep/impl/topology/protocol"
)

// A pacer spaces out the dials to one address, whether they fail or lead to short-lived connections.
type pacer struct {
	backoff backoff.ExponentialBackOff
	// dialled is when the latest dial ended, or zero while one is under way.
	dialled time.Time
}

func (v *View) rested(p *pacer) bool {
	return !p.dialled.IsZero() && time.Since(p.dialled) > 2*v.config.Retry
}

func (v *View) prunePacers() {
	maps.DeleteFunc(v.pacers, func(_ string, p *pacer) bool { return v.rested(p) })
}

// pace returns how long to wait before dialling addr.
func (v *View) pace(addr string) (*pacer, time.Duration) {
	if p := v.pacers[addr]; p != nil && !v.rested(p) {
		p.dialled = time.Time{}
		return p, p.backoff.NextBackOff()
	}
	p := &pacer{backoff: backoff.ExponentialBackOff{
		InitialInterval:     v.config.Retry / 32,
		MaxInterval:         v.config.Retry,
		Multiplier:          2,
		RandomizationFactor: 0.25,
	}}
	v.pacers[addr] = p
	return p, 0
}

// shareAbove is the size above which two members' calls to each other share one socket. Below it
// sockets are plentiful, and two of them fail less often than one.
const shareAbove = 8

// A call is an outbound connection, from the decision to dial until it is lost.
type call struct {
	addr string
	// pacer is nil while the call is postponed.
	pacer *pacer
	// pause is nil once the pause before the dial is over.
	pause *time.Timer
	// turnAt is until when the call lets its target dial first.
	turnAt time.Duration

	// conn is nil until the call is placed.
	conn *conn
	// greeted is set once the hello is sent.
	greeted bool
	// peer is the ID in the reply.
	peer string
}

func (v *View) sharing() bool { return v.core != nil && v.machine.Size() > shareAbove }

// canWait reports whether a dial is in no hurry. Every member makes the one that hearsay leads to,
// and in a symmetric cluster a call back is only one more of those.
func (v *View) canWait(from source) bool {
	return v.core != nil && (from == hearsay || from == fromCaller && !v.config.DirectOnly)
}

// dial starts a call.
func (v *View) dial(addr string, from source) {
	out := &call{addr: addr}
	v.outbound[addr] = out
	if from == hearsay && v.sharing() && addr < v.addr && v.spare[addr] == nil {
		// If both ends dialled, they would have a socket each.
		out.turnAt = v.clock.after(v.config.FailAfter / 2)
	}
	if v.canWait(from) {
		v.postpone(out)
	} else {
		v.schedule(out, 0)
	}
}

// postpone lets the news get round first. Until then a call costs next to nothing.
func (v *View) postpone(out *call) {
	if len(v.postponed) == 0 {
		time.AfterFunc(v.linger()/2, func() { v.step(v.schedulePostponed) })
	}
	v.postponed = append(v.postponed, out)
}

// schedulePostponed spreads the calls out, so that they do not all arrive at once.
func (v *View) schedulePostponed() {
	for _, out := range v.postponed {
		if v.outbound[out.addr] == out {
			v.schedule(out, rand.N(v.linger()/2))
		}
	}
	v.postponed = nil
}

// schedule places a call after a pause, or later if its address has just been dialled.
func (v *View) schedule(out *call, pause time.Duration) {
	pacer, rest := v.pace(out.addr)
	out.pacer = pacer
	out.pause = time.AfterFunc(max(pause, rest), func() {
		v.step(func() {
			out.pause = nil
			v.place(out)
		})
	})
}

// offer makes a member's incoming connection available for the call to that member.
func (v *View) offer(c *conn) {
	addr := c.caller.From.Addr
	v.spare[addr] = c
	if out := v.outbound[addr]; out != nil {
		out.turnAt = 0
		v.place(out)
	}
}

// place makes a call whose time has come: on the target's own connection if that is alive, or else
// on a new one.
func (v *View) place(out *call) {
	due := out.pacer != nil && out.pause == nil && out.turnAt <= v.clock.now
	if !due || v.outbound[out.addr] != out || out.conn != nil {
		return
	}
	spare := v.spare[out.addr]
	if spare != nil && v.sharing() && spare.lively() {
		delete(v.spare, out.addr)
		spare.silence.due = v.clock.after(v.config.FailAfter)
		spare.carry(out)
		spare.greet()
		return
	}
	c := v.newConn(true)
	c.carry(out)
	serverName := v.seeds.serverName(out.addr)
	v.tasks.Go(func() { c.end(out.addr, c.run(out, serverName)) })
}

func (c *conn) carry(out *call) {
	c.call = out
	out.conn = c
}

// run opens a socket for a call, and takes in its frames until it fails.
func (c *conn) run(out *call, serverName string) error {
	v := c.view
	// Peers and beacons supply addresses too, and they must not lead a loopback cluster outside.
	if err := v.config.checkExposure(out.addr); err != nil {
		return err
	}
	socket, err := v.config.Network.Dial(c.ctx, out.addr)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	if err := c.attach(socket, serverName); err != nil {
		return err
	}
	c.stepIf(c.current, c.greet)
	err = c.converse()
	// Only this goroutine sets the peer.
	if out.peer == "" {
		return fmt.Errorf("%w: %w", errNoReply, err)
	}
	return err
}

// current reports whether the connection carries a call that the machine still wants. After a
// hang-up the address may have a new call, for which this one must not speak.
func (c *conn) current() bool { return c.call != nil && c.view.outbound[c.call.addr] == c.call }

// listening reports whether this side's call has been answered.
func (c *conn) listening() bool { return c.call != nil && c.call.peer != "" }

func (c *conn) greet() {
	c.call.pacer.dialled = time.Now()
	c.call.greeted = true
	c.calling.Store(true)
	c.send(c.view.machine.Connected(c.call.addr), 1)
}

func (c *conn) replied(reply protocol.Reply) bool {
	expected := func() bool { return c.call != nil && !c.listening() }
	return c.stepIf(expected, func() {
		c.call.peer = reply.From.ID
		c.silence.due = 0
		if c.current() {
			c.view.machine.Replied(c.call.addr, reply)
			c.view.applyEffects(hearsay)
		}
	})
}

func (c *conn) notified(news protocol.News) bool {
	return c.stepIf(c.listening, func() {
		if c.current() {
			c.view.machine.Notified(c.call.addr, news.Entries)
			c.view.applyEffects(hearsay)
		}
	})
}

func (c *conn) callEnded(silent bool) {
	if !c.current() {
		return
	}
	v, out := c.view, c.call
	if !out.greeted {
		out.pacer.dialled = time.Now()
	}
	delete(v.outbound, out.addr)
	if silent {
		v.machine.Silent(out.addr)
	} else {
		v.machine.Lost(out.addr)
	}
}

func (v *View) hangUp(addr string) {
	out := v.outbound[addr]
	delete(v.outbound, addr)
	if out.conn != nil {
		out.conn.close()
	}
}
