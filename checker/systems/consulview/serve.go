package consulview

import (
	"fmt"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/model/tla"
)

// pass gives a step its fate, or delivers a late reply. Of a step's several calls,
// the first is the one that fails, and the last the one whose reply is lost or late.
func (d *driver) pass(n *node, held *heldCall, fate string) error {
	if held.late != nil {
		return n.deliver(held)
	}
	if fate == "failed" || fate == "failedLate" {
		return n.release(held, passage{late: fate == "failedLate"})
	}
	p, err := d.serve(n, held)
	for err == nil && leadsOn(held.Kind, p.reply) {
		if held, err = d.follow(n, held, p); held == nil {
			return err
		}
		p, err = d.serve(n, held)
	}
	if err != nil {
		return err
	}
	if fate == "lost" {
		p = passage{}
	}
	p.late = fate == "late"
	return n.release(held, p)
}

// leadsOn reports whether a reply leaves its step unfinished.
func leadsOn(kind wire.Kind, reply wire.Reply) bool {
	switch kind {
	case wire.Peek:
		return reply.OK
	case wire.Renew:
		return reply.Session != ""
	}
	return kind == wire.Release && reply.Stale
}

// follow delivers a reply, and returns the step's next call if the view makes one.
func (d *driver) follow(n *node, held *heldCall, p passage) (*heldCall, error) {
	n.unfinished.Store(held)
	defer n.unfinished.Store(nil)
	if err := n.release(held, p); err != nil {
		return nil, err
	}
	d.env.Wait()
	for _, next := range n.gate.Held() {
		if next.continues(held) {
			return next, nil
		}
	}
	return nil, nil
}

func (d *driver) serve(n *node, held *heldCall) (p passage, err error) {
	if n.revoked && wire.OnKey(held.request) {
		return passage{response: wire.Denial(held.request)}, nil //nolint:bodyclose // the view closes it
	}
	commit := held.admitted
	if commit == nil {
		commit = d.consul.Admit(wire.Unblocked(held.request))
	}
	if p.response, err = commit(); err != nil { //nolint:bodyclose // the view closes it
		return p, err
	}
	if p.reply, err = wire.ParseReply(held.request, held.Call, p.response); err != nil {
		return p, err
	}
	if !p.reply.OK {
		body, _ := wire.Buffer(&p.response.Body)
		return p, fmt.Errorf("the %s call of %v was rejected with status %d: %s", held.Kind, n.name, p.response.StatusCode, body)
	}
	switch held.Kind {
	case wire.Read, wire.Peek, wire.Renew:
		return p, nil
	case wire.Confirm:
		if !held.Consistent {
			return p, fmt.Errorf("%v confirms its session with a read that may be stale", n.name)
		}
		return p, nil
	case wire.Create:
		n.created++
		d.names[p.reply.Session] = tla.Seq(n.name, tla.Int(n.starts), tla.Int(n.created))
	case wire.Destroy:
		time.Sleep(shortestDelay)
	case wire.Acquire:
		if p.reply.Index > 0 {
			p.grant = d.grants + 1
			if d.countsGrants {
				d.grants++
			}
		}
	}
	d.server = nil
	return p, nil
}

// peek serves an acquire's first call alone.
func (d *driver) peek(n *node, run int) error {
	held, err := n.find(wire.Acquire, run, false)
	if err != nil {
		return err
	}
	if held.Kind != wire.Peek {
		return fmt.Errorf("%w: %v is not peeking at the key", checker.ErrDeclined, n.name)
	}
	p, err := d.serve(n, held)
	if err == nil {
		_, err = d.follow(n, held, p)
	}
	return err
}

func (d *driver) admit(n *node, run int) error {
	held, err := n.find(wire.Acquire, run, false)
	if err != nil {
		return err
	}
	if held.Kind != wire.Acquire || held.admitted != nil {
		return fmt.Errorf("%w: no lock of %v awaits the test of the lock-delay", checker.ErrDeclined, n.name)
	}
	held.admitted = d.consul.Admit(wire.Unblocked(held.request))
	return nil
}

// renewStalely answers a renewal as a server would that has not heard of the session's end.
// Such a server cannot answer a consistent read, so what follows goes to one that can.
func (d *driver) renewStalely(n *node, run int) error {
	held, err := n.find(wire.Renew, run, false)
	if err != nil {
		return err
	}
	held.admitted = func() (*http.Response, error) {
		return wire.Respond(http.StatusOK, fmt.Sprintf(`[{"ID":%q}]`, held.Session)), nil
	}
	return d.pass(n, held, "ok")
}

// giveUp refuses a view's reads until it destroys its session.
func (d *driver) giveUp(n *node) error {
	const patience = 10
	for range patience {
		if destroy, err := n.find(wire.Destroy, 0, false); err == nil {
			return d.pass(n, destroy, "ok")
		}
		read, err := n.find(wire.Read, 0, false)
		if err != nil {
			return err
		}
		if err := d.pass(n, read, "ok"); err != nil {
			return err
		}
		time.Sleep(beat)
	}
	return fmt.Errorf("%w: %v keeps its session after %d refusals", checker.ErrDeclined, n.name, patience)
}
