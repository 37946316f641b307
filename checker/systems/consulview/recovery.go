package consulview

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/impl/consulview"
)

// realPatience is how long a real election may take to recover, on a busy machine.
const realPatience = time.Minute

// rest lets everything under way finish, and then demands a sound election in time.
func (e *election) rest() {
	_ = e.operations.Wait() // the group keeps the error for the end of the run
	for _, c := range e.candidates {
		c.resigning.Store(false)
		c.link.Wait()
	}
	t, began := e.record.Timing, time.Now()
	// Without faults, a handover needs one retry at most, or the lock-delay of a stop that raced an acquire.
	patience := t.MaxBackoff + t.MinBackoff + t.Lease*11/10
	switch {
	case !e.record.FakeTime:
		patience = realPatience
	case e.troubled: // a hung watch, an abandoned session and its lock-delay
		patience += 2*t.WaitTime + 2*t.CallTimeout + 2*t.SessionTTL + 2*t.Lease
	}
	defer func() { e.troubled = e.deafWatch() }()
	for pause := t.MinBackoff; e.env.Context.Err() == nil; pause = min(2*pause, t.Lease/2) {
		time.Sleep(pause)
		err := e.checkSound()
		if err == nil {
			return
		}
		if time.Since(began) > patience {
			e.record.Breach("%v after the last operation, %v", time.Since(began), err)
			return
		}
	}
}

// deafWatch reports whether a fault may have left a watch that will miss the next change, though
// the election is sound for now: its reply was dropped, or it waits on an index from before a rewind.
func (e *election) deafWatch() bool {
	longestWait := e.record.Timing.WaitTime * 17 / 16
	now := e.record.Now()
	// A query that the rewind woke is answered with the old index, so the next one is deaf too.
	recent := func(rewind *span) bool { return now.At-rewind.To.At <= 2*longestWait }
	return slices.ContainsFunc(e.record.Rewinds, recent) || slices.ContainsFunc(e.candidates, func(c *candidate) bool { return c.link.Hanging() })
}

// checkSound asks that one started view leads, and that Consul and the listeners agree.
func (e *election) checkSound() error {
	var started, leaders []consulview.Member
	var token, highest uint64 // the leader's, and the highest that a started view has had
	for _, c := range e.candidates {
		running, known := c.running()
		if !known {
			c.start(e.env.Context)
			return fmt.Errorf("%s cannot start", c.ID)
		}
		member := consulview.Member{ID: c.ID, Session: c.view.Session()}
		term, leads := c.view.Term()
		if !c.heardOf(term) {
			return fmt.Errorf("%s's listeners have not heard that its leadership is now %t", c.ID, leads)
		}
		if running {
			started = append(started, member)
			highest = max(highest, c.highestToken())
		}
		if leads {
			leaders = append(leaders, member)
			token = term.Token()
		}
	}
	members, err := e.looker.Members(e.env.Context)
	if err != nil {
		return err
	}
	if !slices.Equal(members, started) {
		e.hurryExpiry(members, started)
		return fmt.Errorf("the members are %v, but the started views are %v", members, started)
	}
	holder, held, err := e.looker.Leader(e.env.Context)
	if err != nil {
		return err
	}
	if len(leaders) != min(len(started), 1) || held != (len(leaders) == 1) || held && holder != leaders[0] {
		return fmt.Errorf("of the started views %v, those that lead are %v, and Consul names %v", started, leaders, holder)
	}
	if announced := e.announced.Load(); announced == nil || *announced != holder {
		return fmt.Errorf("the key's holder is %v, but Leaders last yielded %v", holder, announced)
	}
	if err := firstError(e.candidates, func(c *candidate) error { return c.checkReports(holder) }); err != nil {
		return err
	}
	// An operator's write hides from the followers which token the leader has.
	if token < highest && len(e.record.Overwrites) == 0 {
		return fmt.Errorf("%v leads with the token %d, though a started view has had %d", leaders, token, highest)
	}
	return nil
}

// checkReports asks that Health and Stats describe a view in a sound election.
func (c *candidate) checkReports(holder consulview.Member) error {
	running, _ := c.running()
	health, stats := c.view.Health(), c.view.Stats()
	if running && health != nil || !running && !errors.Is(health, consulview.ErrStopped) {
		return fmt.Errorf("%s is started: %t, but its health is %s", c.ID, running, fmt.Sprint(health))
	}
	if session := c.view.Session(); !running && session != "" {
		return fmt.Errorf("%s is stopped, but has the session %s", c.ID, session)
	}
	leads := running && holder.Session == c.view.Session()
	highest := c.highestToken()
	if running && stats.Leader != holder || stats.Leading != leads || leads && stats.Token != highest || stats.Floor < highest {
		return fmt.Errorf("%v leads, and %s has had the token %d, but its Stats are %+v", holder, c.ID, highest, stats)
	}
	return nil
}

// hurryExpiry spares a run on real time the wait for abandoned sessions to expire.
func (e *election) hurryExpiry(members, started []consulview.Member) {
	if e.record.FakeTime {
		return
	}
	ctx, cancel := context.WithTimeout(e.env.Context, serverTimeout)
	defer cancel()
	for _, member := range members {
		if !slices.Contains(started, member) {
			e.meddled.Store(true)
			_, _ = e.operator.Session().Destroy(member.Session, new(api.WriteOptions).WithContext(ctx)) // the next look tries again
		}
	}
}
