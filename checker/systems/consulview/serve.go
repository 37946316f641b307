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
func (d *driver) pass(n *node, held *heldCall, fate string) (err error) {
	if !held.Answered() && fate != "failed" && fate != "failedLate" {
		held, err = d.serveStep(n, held)
		if held == nil {
			return err
		}
	}
	if fate == "failed" || fate == "failedLate" || fate == "lost" {
		held.Answer(nil)
		held.Note.reply, held.Note.grant = wire.Reply{}, 0
	}
	if fate == "late" || fate == "failedLate" {
		held.Keep() // cancelling does not recall a reply
		return nil
	}
	return n.deliver(held)
}

// serveStep serves a step's calls, and returns the last with its reply still held.
// It returns nil if the view breaks the step off.
func (d *driver) serveStep(n *node, held *heldCall) (_ *heldCall, err error) {
	for held != nil {
		if err := d.serve(n, held); err != nil {
			return nil, err
		}
		if !leadsOn(held.Note.Kind, held.Note.reply) {
			return held, nil
		}
		held, err = d.follow(n, held)
	}
	return nil, err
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
func (d *driver) follow(n *node, held *heldCall) (*heldCall, error) {
	n.unfinished.Store(held)
	defer n.unfinished.Store(nil)
	if err := n.deliver(held); err != nil {
		return nil, err
	}
	d.env.Wait()
	next, _ := n.gate.Find(func(next *heldCall) bool { return sameStep(held, next) })
	return next, nil
}

// serve has Consul answer one call. The reply stays held.
func (d *driver) serve(n *node, held *heldCall) error {
	call := &held.Note
	if n.revoked && wire.OnKey(held.Request) {
		held.Answer(wire.Denial(held.Request)) //nolint:bodyclose // the view closes it
		return nil
	}
	if call.admitted == nil {
		call.admitted = d.consul.Admit(wire.Unblocked(held.Request))
	}
	response, err := call.admitted() //nolint:bodyclose // the view closes it
	if err != nil {
		return err
	}
	held.Answer(response)
	call.reply, err = wire.ParseReply(held.Request, call.Call, response)
	if err != nil {
		return err
	}
	if !call.reply.OK {
		body, _ := wire.Buffer(&response.Body)
		return fmt.Errorf("the %s call of %v was rejected with status %d: %s", call.Kind, n.name, response.StatusCode, body)
	}
	return d.account(n, call)
}

// account notes what a call has changed at Consul.
func (d *driver) account(n *node, call *note) error {
	switch call.Kind {
	case wire.Read, wire.Peek, wire.Renew:
		return nil
	case wire.Confirm:
		if !call.Consistent {
			return fmt.Errorf("%v confirms its session with a read that may be stale", n.name)
		}
		return nil
	case wire.Create:
		n.created++
		d.sessions[call.reply.Session] = tla.Seq(n.name, tla.Int(n.starts), tla.Int(n.created))
	case wire.Destroy:
		time.Sleep(shortestDelay)
	case wire.Acquire:
		if call.reply.Index > 0 {
			call.grant = d.grants + 1
			if d.countsGrants {
				d.grants++
			}
		}
	}
	d.server = nil
	return nil
}

// peek serves an acquire's first call alone.
func (d *driver) peek(n *node, run int) error {
	held, err := n.find(wire.Acquire, run, false)
	if err != nil {
		return err
	}
	if held.Note.Kind != wire.Peek {
		return checker.Decline("%v is not peeking at the key", n.name)
	}
	if err := d.serve(n, held); err != nil {
		return err
	}
	_, err = d.follow(n, held)
	return err
}

func (d *driver) admit(n *node, run int) error {
	held, err := n.find(wire.Acquire, run, false)
	if err != nil {
		return err
	}
	if held.Note.Kind != wire.Acquire || held.Note.admitted != nil {
		return checker.Decline("no lock of %v awaits the test of the lock-delay", n.name)
	}
	held.Note.admitted = d.consul.Admit(wire.Unblocked(held.Request))
	return nil
}

// renewStalely answers a renewal as a server would that has not heard of the session's end.
// Such a server cannot answer a consistent read, so what follows goes to one that can.
func (d *driver) renewStalely(n *node, run int) error {
	held, err := n.find(wire.Renew, run, false)
	if err != nil {
		return err
	}
	held.Note.admitted = func() (*http.Response, error) {
		return wire.Respond(http.StatusOK, fmt.Sprintf(`[{"ID":%q}]`, held.Note.Session)), nil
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
	return checker.Decline("%v keeps its session after %d refusals", n.name, patience)
}
