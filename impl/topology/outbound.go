package topology

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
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

// dial runs an outbound connection from its pause to its loss.
func (v *View) dial(addr string) {
	c := v.newConn()
	v.outbound[addr] = c
	pacer, pause := v.pace(addr)
	// After a hang-up the address may have a new connection, for which this one must not speak.
	step := func(input func()) {
		v.step(func() {
			if v.outbound[addr] == c {
				input()
			}
		})
	}
	v.tasks.Go(func() {
		if pause > 0 && !sleep(c.ctx, pause) {
			return
		}
		err := v.connect(c, addr)
		step(func() {
			pacer.dialled = time.Now()
			if err == nil {
				c.open(v.machine.Connected(addr), 1)
			}
		})
		if err == nil {
			err = v.listenTo(c, addr, step)
		}
		c.end(addr, err)
		step(func() {
			delete(v.outbound, addr)
			v.machine.Lost(addr)
		})
	})
}

func (v *View) connect(c *conn, addr string) error {
	// Peers and beacons supply addresses too, and they must not lead a loopback cluster outside.
	if err := v.config.checkExposure(addr); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, v.config.FailAfter)
	defer cancel()
	socket, err := v.config.Network.Dial(ctx, addr)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	return c.attach(socket, func(socket net.Conn) *tls.Conn {
		config := v.config.TLS
		if config.ServerName == "" {
			config = config.Clone()
			config.ServerName, _, _ = net.SplitHostPort(addr)
		}
		return tls.Client(socket, config)
	})
}

// listenTo feeds the machine the reply, and then the news, until the connection fails.
func (v *View) listenTo(c *conn, addr string, step func(func())) error {
	m, err := c.read(wire.MaxBody)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoReply, err)
	}
	reply, ok := m.(protocol.Reply)
	if !ok {
		return outOfPlace(m)
	}
	step(func() { v.machine.Replied(addr, reply) })
	for {
		m, err := c.read(wire.MaxBody)
		if err != nil {
			return err
		}
		switch m := m.(type) {
		case protocol.Heartbeat:
		case protocol.News:
			step(func() { v.machine.Notified(addr, m.Entries) })
		default:
			return outOfPlace(m)
		}
	}
}
