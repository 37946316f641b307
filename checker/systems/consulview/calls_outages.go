package consulview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/script"
)

// This file has the steps of the workload "calls" in which Consul lets a view down.

// shortOutage is one that the manual says a term survives, with the default settings.
func (p *pair) shortOutage(step script.Step) error {
	if p.timing != defaultTiming {
		return nil
	}
	time.Sleep(p.Lease + p.RenewInterval*time.Duration(step.B%8)/8)
	mode, lasting := wire.Refuse, 3490*ms
	if step.A%2 == 1 {
		mode, lasting = wire.Drop, 1990*ms
	}
	heal := p.leader.link.Break(wire.Fault{Mode: mode})
	time.Sleep(lasting)
	heal()
	time.Sleep(p.Lease)
	cause := context.Cause(p.term.Context())
	return script.Expect(cause == nil, "an outage of %v in the mode %s ended the term: %s", lasting, mode, fmt.Sprint(cause))
}

// longOutage outlasts the lease of the leader or of the follower.
func (p *pair) longOutage(step script.Step) error {
	v := script.Pick([]*linkedView{p.leader, p.leader, p.follower}, step.B)
	before, began := v.Stats(), time.Now()
	heal := v.link.Break(wire.Fault{Mode: script.Pick([]wire.Mode{wire.Refuse, wire.Drop, wire.NoLeader}, step.A)})
	defer heal()
	time.Sleep(p.Lease)
	script.Rest()
	// Nobody has asked the view anything, so only its own timer can have ended the term.
	cause := context.Cause(p.term.Context())
	if v == p.leader && !errors.Is(cause, consulview.ErrLeaseExpired) {
		return fmt.Errorf("after a lease without Consul, the term's cause is %s", fmt.Sprint(cause))
	}
	if err := v.Health(); !errors.Is(err, consulview.ErrLeaseExpired) {
		return fmt.Errorf("after a lease without Consul, the view's health is %s", fmt.Sprint(err))
	}
	_, _, leaderErr := v.Leader(p.env.Context)
	_, membersErr := v.Members(p.env.Context)
	if leaderErr == nil || membersErr == nil || v.RaiseFloor(p.env.Context, 1) == nil {
		return errors.New("one of Leader, Members and RaiseFloor succeeded without Consul")
	}
	expired := before.LeasesExpired
	if v == p.leader {
		expired++
	}
	during := v.Stats()
	heal()
	err := p.settle()
	after := v.Stats()
	counted := during.LeasesExpired == expired && during.Terms == before.Terms && !during.Leading && during.Token == 0 &&
		during.Failures > before.Failures && !during.LastFailure.Before(began) && !during.LastRenewal.After(began) && after.LastError != nil
	return cmp.Or(err, script.Expect(counted, "before, in and after an outage, the Stats are %+v, %+v and %+v", before, during, after))
}

// unheardRenewals keep a session alive without a lease. Its view must give it up, though not early.
func (p *pair) unheardRenewals(script.Step) error {
	session := p.leader.Session()
	defer p.leader.link.Break(wire.Fault{Mode: wire.LoseReply, Kinds: []wire.Kind{wire.Renew}})()
	lives := func() bool {
		entry, _, _ := p.operator.Session().Info(session, nil) // the operator's calls do not fail
		return entry != nil
	}
	time.Sleep(2 * p.SessionTTL)
	if !lives() {
		return errors.New("a view gave up its session before it had gone without a lease for twice SessionTTL")
	}
	time.Sleep(p.Lease + 2*p.MaxBackoff)
	return script.Expect(!lives(), "a view keeps the key's session, though it has had no lease for twice SessionTTL")
}

func (p *pair) invalidate(step script.Step) error {
	v := script.Pick(p.views, step.A)
	before, terms := v.Stats(), p.terms()
	if v == p.leader {
		terms++
	}
	if err := cmp.Or(p.destroy(v.Session()), p.settle()); err != nil {
		return err
	}
	after := v.Stats()
	counted := after.SessionsLost == before.SessionsLost+1 && after.LeasesExpired == before.LeasesExpired && p.terms() == terms
	return script.Expect(counted, "over the loss of a session the Stats went from %+v to %+v, and the terms are %d, not %d", before, after, p.terms(), terms)
}

func (p *pair) terms() uint64 { return p.leader.Stats().Terms + p.follower.Stats().Terms }

// followLeaders is a slow caller of Leaders, through handovers and outages.
func (p *pair) followLeaders(step script.Step) error {
	ctx, cancel := context.WithCancel(p.env.Context)
	defer cancel()
	type answer struct {
		consulview.Member
		err error
	}
	answers, more := make(chan answer, 1), make(chan struct{})
	defer close(more)
	go func() {
		<-more
		for member, err := range p.looker.Leaders(ctx) {
			answers <- answer{member, err}
			if _, wanted := <-more; !wanted {
				return
			}
		}
	}()
	// expect takes one answer, which may be long in coming.
	expect := func(when string, want consulview.Member, fails bool) error {
		timeout := time.After(10 * (p.WaitTime + p.CallTimeout + p.MaxBackoff))
		select {
		case more <- struct{}{}:
		case <-timeout:
			return fmt.Errorf("%s, Leaders is stuck or has ended", when)
		}
		select {
		case got := <-answers:
			return script.Expect(got.Member == want && (got.err != nil) == fails, "%s, Leaders yielded %.40v, %s", when, got.Member, fmt.Sprint(got.err))
		case <-timeout:
			return fmt.Errorf("%s, Leaders yielded nothing", when)
		}
	}
	if err := expect("at first", p.leader.member(), false); err != nil {
		return err
	}
	// Two handovers bring the same ID back, with another session.
	for range 1 + step.A%2 {
		p.leader.Stop()
		time.Sleep(p.MinBackoff + p.MaxBackoff)
		if err := cmp.Or(p.leader.Start(ctx), p.settle()); err != nil {
			return err
		}
	}
	err := expect("after a handover", p.leader.member(), false)
	for range 2 {
		heal := p.looker.link.Break(wire.Fault{Mode: script.Pick([]wire.Mode{wire.Refuse, wire.NoLeader}, step.B)})
		err = cmp.Or(err, expect("in an outage", consulview.Member{}, true))
		time.AfterFunc(3*p.MaxBackoff, heal)
		err = cmp.Or(err, expect("after an outage", p.leader.member(), false))
	}
	failures := p.looker.Stats().Failures
	return cmp.Or(err, script.Expect(failures == 0, "a view that only looks counts %d failures", failures))
}
