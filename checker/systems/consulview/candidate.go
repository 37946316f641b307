package consulview

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// A candidate is one view in a workload, with the clients that use it.
type candidate struct {
	*nodeRecord
	record *record
	view   *consulview.View
	link   *wire.Link

	resigning atomic.Bool
	lazyMu    sync.Mutex
	lazy      *consulview.Listener // asked only now and then
	lazyLast  consulview.Event
}

func (c *candidate) begin(isStart bool) *lifecycleCall {
	call := &lifecycleCall{}
	c.record.locked(func(now moment) {
		call.From, c.Lifecycle = now, append(c.Lifecycle, call)
		if isStart {
			call.Run = len(c.Lifecycle)
		}
	})
	return call
}

// end reports whether the call had the view to itself.
func (c *candidate) end(call *lifecycleCall, failed bool) (alone bool) {
	c.record.locked(func(now moment) {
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
	c.record.locked(func(moment) {
		last := c.Lifecycle[len(c.Lifecycle)-1]
		// A Start that gave up may have found the view started.
		started, known = last.Run > 0, last.To.Order > 0 && !last.Failed && c.alone(last)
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
	leads, session, gained := c.view.IsLeader(), c.view.Session(), c.pollLazily()
	if !c.end(call, false) {
		return
	}
	if leads || session != "" || gained {
		c.record.breach("%s after Stop: leader %t, session %q, handed a gain %t", c.ID, leads, session, gained)
	}
	if took := call.To.At - call.From.At; c.record.FakeTime && took > 2*c.record.Timing.CallTimeout {
		c.record.breach("Stop took %s %v, more than its two calls may", c.ID, took)
	}
}

// pollLazily takes the events that are due at the lazy listener.
func (c *candidate) pollLazily() (gained bool) {
	c.lazyMu.Lock()
	defer c.lazyMu.Unlock()
	polling, cancel := context.WithCancel(context.Background())
	cancel()
	for range 3 { // a loss, a gain, and room for one too many
		event, err := c.lazy.Next(polling)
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
		c.record.breach("%s's events do not alternate, or lack a term: %+v came after %+v", c.ID, event, *last)
	case event.Leading && last.Term != nil && event.Term.Token() <= last.Term.Token():
		c.record.breach("%s gained token %d after token %d", c.ID, event.Term.Token(), last.Term.Token())
	case !event.Leading && (event.Term != last.Term || event.Term.Context().Err() == nil):
		c.record.breach("%s was told of the loss of a term that goes on, or that it never gained", c.ID)
	}
	*last = event
}

// listen follows the view's events until ctx ends. It calls onGain once each term is on record.
func (c *candidate) listen(ctx context.Context, onGain func()) {
	var last consulview.Event
	var ends sync.WaitGroup
	defer ends.Wait()
	for event := range c.view.Events(ctx) {
		if c.checkOrder(&last, event); !event.Leading || event.Term == nil {
			continue
		}
		term := &termRecord{Token: event.Term.Token(), term: event.Term}
		c.record.locked(func(now moment) { term.From, term.LastSeen, c.Terms = now, now, append(c.Terms, term) })
		if event.Term.Context().Value(runKey{}) == nil {
			c.record.breach("%s's term lacks the values of Start's context", c.ID)
		}
		ends.Go(func() { c.awaitEnd(ctx, term) })
		if onGain(); c.resigning.Swap(false) {
			c.stop()
		}
	}
	if c.record.FakeTime && last.Leading {
		c.record.breach("%s's listener never heard of its last loss", c.ID)
	}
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
	c.record.locked(func(now moment) { term.To, term.Cause = now, cause })
}

// probe notes that the view still claims its term, if it does.
func (c *candidate) probe() {
	before := c.record.now()
	current, _ := c.view.Term()
	c.record.locked(func(moment) {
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
	c.record.locked(func(moment) { heard = term == nil || len(c.Terms) > 0 && c.Terms[len(c.Terms)-1].term == term })
	c.lazyMu.Lock()
	defer c.lazyMu.Unlock()
	return heard && c.lazyLast.Leading == (term != nil)
}

func (c *candidate) highestToken() (token uint64) {
	c.record.locked(func(moment) {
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
	write := fencedWrite{span: span{From: c.record.now()}, Token: term.Token()}
	write.Taken = fence.write(write.Token)
	c.record.locked(func(now moment) {
		write.To = now
		c.record.Writes = append(c.record.Writes, write)
	})
}
