package consulview

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// A candidate is one view in a workload, with the clients that use it.
type candidate struct {
	*nodeRecord
	record  *record
	view    *consulview.View
	link    *wire.Link
	replies replies

	resigning atomic.Bool
	lazyMu    sync.Mutex
	lazy      *consulview.Listener // asked only now and then
	lazyLast  consulview.Event
}

func (c *candidate) begin(isStart bool) *lifecycleCall {
	call := &lifecycleCall{}
	c.record.Note(func(now checker.Moment) {
		call.From = now
		c.Lifecycle = append(c.Lifecycle, call)
		if isStart {
			call.Run = len(c.Lifecycle)
		}
	})
	return call
}

// end reports whether the call had the view to itself.
func (c *candidate) end(call *lifecycleCall, failed bool) (alone bool) {
	c.record.Note(func(now checker.Moment) {
		call.To, call.Failed = now, failed
		alone = c.alone(call)
	})
	return alone
}

func (n *nodeRecord) alone(call *lifecycleCall) bool {
	return !slices.ContainsFunc(n.Lifecycle, func(other *lifecycleCall) bool {
		return other != call && (other.To.Order == 0 || other.To.Order > call.From.Order)
	})
}

// running says whether the view is started, if the calls so far leave no doubt.
func (c *candidate) running() (started, known bool) {
	c.record.Note(func(checker.Moment) {
		last := c.Lifecycle[len(c.Lifecycle)-1]
		// A Start that gave up may have found the view started.
		known = last.To.Order > 0 && !last.Failed && c.alone(last)
		started = last.Run > 0
	})
	return started, known
}

func (c *candidate) start(ctx context.Context) {
	call := c.begin(true)
	ctx, cancel := context.WithCancel(context.WithValue(ctx, runKey{}, call.Run))
	defer cancel()
	c.end(call, c.view.Start(ctx) != nil)
}

func (c *candidate) stop() {
	call := c.begin(false)
	c.view.Stop()
	leads, session := c.view.IsLeader(), c.view.Session()
	gained := c.pollLazily()
	if !c.end(call, false) {
		return
	}
	c.record.Expect(!leads && session == "" && !gained, "%s after Stop: leader %t, session %q, handed a gain %t", c.ID, leads, session, gained)
	took := call.To.At - call.From.At
	c.record.Expect(!c.record.FakeTime || took <= 2*c.record.Timing.CallTimeout, "Stop took %s %v, more than its two calls may", c.ID, took)
}

// pollLazily takes the events that are due at the lazy listener.
func (c *candidate) pollLazily() (gained bool) {
	c.lazyMu.Lock()
	defer c.lazyMu.Unlock()
	for range 3 { // a loss, a gain, and room for one too many
		event, err := c.lazy.Next(checker.NoWait())
		if err != nil {
			break
		}
		c.checkOrder(&c.lazyLast, event)
		gained = gained || event.Leading
	}
	return gained
}

func (c *candidate) checkOrder(last *consulview.Event, event consulview.Event) {
	switch {
	case event.Term == nil || event.Leading == last.Leading:
		c.record.Breach("%s's events do not alternate, or lack a term: %+v came after %+v", c.ID, event, *last)
	case event.Leading && last.Term != nil && event.Term.Token() <= last.Term.Token():
		c.record.Breach("%s gained token %d after token %d", c.ID, event.Term.Token(), last.Term.Token())
	case !event.Leading && (event.Term != last.Term || event.Term.Context().Err() == nil):
		c.record.Breach("%s was told of the loss of a term that goes on, or that it never gained", c.ID)
	}
	*last = event
}

// listen follows the view's events until ctx ends. It calls onGain once each term is on record.
func (c *candidate) listen(ctx context.Context, onGain func()) {
	var last consulview.Event
	var ends sync.WaitGroup
	defer ends.Wait()
	for event := range c.view.Events(ctx) {
		c.checkOrder(&last, event)
		if !event.Leading || event.Term == nil {
			continue
		}
		term := c.noteGain(event.Term)
		c.record.Expect(event.Term.Context().Value(runKey{}) != nil, "%s's term lacks the values of Start's context", c.ID)
		ends.Go(func() { c.awaitEnd(ctx, term) })
		onGain()
		if c.resigning.Swap(false) {
			c.stop()
		}
	}
	c.record.Expect(!c.record.FakeTime || !last.Leading, "%s's listener never heard of its last loss", c.ID)
}

func (c *candidate) noteGain(gained *consulview.Term) *termRecord {
	term := &termRecord{Token: gained.Token(), term: gained}
	c.record.Note(func(now checker.Moment) {
		term.From = now
		// The event may be taken after the term has ended, when another view leads already.
		if gained.Context().Err() == nil {
			term.LastSeen = now
		}
		c.Terms = append(c.Terms, term)
	})
	return term
}

func (c *candidate) awaitEnd(ctx context.Context, term *termRecord) {
	cause := "nothing: its context outlived Stop"
	select {
	case <-term.term.Context().Done():
	case <-ctx.Done():
	}
	if err := context.Cause(term.term.Context()); err != nil {
		cause = err.Error()
	}
	c.record.Note(func(now checker.Moment) { term.To, term.Cause = now, cause })
}

// probe notes that the view still claims its term, if it does.
func (c *candidate) probe() {
	before := c.record.Now()
	current, _ := c.view.Term()
	c.record.Note(func(checker.Moment) {
		for _, term := range c.Terms {
			if term.term == current && term.LastSeen.Order < before.Order {
				term.LastSeen = before
			}
		}
	})
}

// heardOf reports whether both listeners know of the view's current term, or that it has none.
func (c *candidate) heardOf(term *consulview.Term) (heard bool) {
	c.pollLazily()
	c.record.Note(func(checker.Moment) { heard = term == nil || len(c.Terms) > 0 && c.Terms[len(c.Terms)-1].term == term })
	c.lazyMu.Lock()
	defer c.lazyMu.Unlock()
	return heard && c.lazyLast.Leading == (term != nil)
}

func (c *candidate) highestToken() (token uint64) {
	c.record.Note(func(checker.Moment) {
		for _, term := range c.Terms {
			token = max(token, term.Token)
		}
	})
	return token
}

func (c *candidate) write(fence *resource, after time.Duration) {
	term, leads := c.view.Term()
	if !leads {
		return
	}
	time.Sleep(after)
	write := fencedWrite{span: span{From: c.record.Now()}, Token: term.Token()}
	write.Taken = fence.write(write.Token)
	c.record.Note(func(now checker.Moment) {
		write.To = now
		c.record.Writes = append(c.record.Writes, write)
	})
}
