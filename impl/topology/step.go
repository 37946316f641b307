package topology

import (
	"github.com/lockstep/lockstep/impl/topology/protocol"
)

// A trouble is something to count and log.
type trouble struct {
	peer  string
	cause error
}

// step gives the machine inputs and does what it asks, as one atomic change. Once the view is
// closed it does nothing.
func (v *View) step(input func()) {
	_ = v.tryStep(input) // only the user's own calls need to know
}

func (v *View) tryStep(input func()) error {
	v.mu.Lock()
	if v.stopped {
		v.mu.Unlock()
		return ErrClosed
	}
	input()
	v.applyEffects(firstHand)
	troubles := v.troubles
	v.troubles = nil
	v.mu.Unlock()

	// The logger is the user's code, so it runs outside the lock.
	for _, t := range troubles {
		v.refuse(t.peer, t.cause)
	}
	return nil
}

// A source is where inputs came from. It decides how soon their effects are due.
type source int

const (
	// firstHand is what this node found out or did. Its news and its dials are urgent.
	firstHand source = iota
	// fromCaller is a hello. Its news is urgent, and calling back is not.
	fromCaller
	// hearsay is another node's news, which most of the listeners have had too.
	hearsay
)

// applyEffects does what the inputs so far have called for.
func (v *View) applyEffects(from source) {
	effects := v.machine.Drain()
	for _, addr := range effects.Hangup {
		v.hangUp(addr)
	}
	for _, addr := range effects.Dial {
		v.dial(addr, from)
	}
	refuting := effects.Announce != protocol.Announce{}
	if len(effects.Notify) > 0 && len(v.listeners) > 0 {
		// In a symmetric cluster the listeners have nearly always had hearsay from its source.
		v.notify(effects.Notify, from == hearsay && !refuting && !v.config.DirectOnly)
	}
	if refuting {
		v.announce(effects.Announce)
	}
	for _, change := range effects.Changes {
		for w := range v.watchers {
			w.push(change)
		}
	}
	if effects.Doubt {
		v.rounds.doubt(v.clock.now)
	}
	for _, p := range effects.Duplicates {
		v.troubles = append(v.troubles, trouble{p.Addr, errDuplicateID})
	}
	for range effects.Refused {
		v.troubles = append(v.troubles, trouble{"", errFull})
	}
}

func (v *View) announce(m protocol.Announce) {
	for _, out := range v.outbound {
		if out.greeted {
			out.conn.send(m, 1)
		}
	}
}
