package consulview

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// A record is what the clients of one run saw. Its lock guards all that it points to.
type record struct {
	Timing   timing
	FakeTime bool // only then do durations prove anything
	Nodes    []*nodeRecord
	Writes   []fencedWrite
	// Upsets are the operator's acts that can take the key from a leader unawares.
	Upsets []*span
	// Rewinds are the upsets that took Consul's index back.
	Rewinds []*span
	// Overwrites are the times at which an operator wrote the key.
	Overwrites []*span
	// Breaches are the broken promises that a client could see by itself.
	Breaches []string

	mu    sync.Mutex
	began time.Time
	order int
}

// A moment has a time since the run began and, since much happens in one instant, an order.
type moment struct {
	Order int
	At    time.Duration
}

// A span has a zero To while it lasts.
type span struct{ From, To moment }

type nodeRecord struct {
	ID        string
	Lifecycle []*lifecycleCall
	Calls     []*exchange
	Terms     []*termRecord
	// What it logged.
	Notices, Warnings int
}

type lifecycleCall struct {
	span
	Run    int // of a Start, from 1; 0 for a Stop
	Failed bool
}

// An exchange is one call to Consul, or a few in a row that share a deadline. It has the
// kind of its main call, and a reply only if it was taken to its end.
type exchange struct {
	span
	wire.Call
	Reply     wire.Reply
	Run       int           // the Start that it follows from, or lookUpRun
	Timeout   time.Duration // 0 without a deadline
	Cancelled bool
	Peeked    uint64 // the highest token that its peeks found
}

// lookUpRun marks the calls of Leader and Members.
const lookUpRun = -1

type termRecord struct {
	span            // from its gain to its context's end
	LastSeen moment // the last time before the view was asked and still claimed it
	Token    uint64
	Cause    string

	term *consulview.Term
}

type fencedWrite struct {
	span
	Token uint64
	Taken bool
}

func (r *record) locked(change func(now moment)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.order++
	change(moment{r.order, time.Since(r.began)})
}

func (r *record) now() (m moment) {
	r.locked(func(now moment) { m = now })
	return m
}

func (r *record) breach(format string, args ...any) {
	r.locked(func(now moment) {
		r.Breaches = append(r.Breaches, fmt.Sprintf("at %v: ", now.At)+fmt.Sprintf(format, args...))
	})
}

// during records the span of an act. It leaves that open if the act failed, since it may still take effect.
func (r *record) during(act func() error, lists ...*[]*span) error {
	s := &span{}
	r.locked(func(now moment) {
		s.From = now
		for _, list := range lists {
			*list = append(*list, s)
		}
	})
	err := act()
	if err == nil {
		r.locked(func(now moment) { s.To = now })
	}
	return err
}

// watchCalls returns a wire.Link's Watch.
func (r *record) watchCalls(n *nodeRecord) func(context.Context, wire.Call) func(wire.Reply) {
	begun := map[context.Context]*exchange{}
	return func(ctx context.Context, call wire.Call) func(wire.Reply) {
		if call.Kind == wire.Confirm && !call.Consistent {
			r.breach("%s confirms its session with a read that may be stale", n.ID)
		}
		var e *exchange
		r.locked(func(now moment) {
			if begun[ctx] == nil {
				begun[ctx] = newExchange(ctx, call, now)
				n.Calls = append(n.Calls, begun[ctx])
			}
			e = begun[ctx]
			e.Session = cmp.Or(e.Session, call.Session)
		})
		return func(reply wire.Reply) {
			r.locked(func(now moment) {
				e.To, e.Cancelled = now, ctx.Err() == context.Canceled
				e.hear(call.Kind, reply)
			})
		}
	}
}

func newExchange(ctx context.Context, call wire.Call, now moment) *exchange {
	e := &exchange{span: span{From: now}, Call: call}
	if call.Kind == wire.Peek {
		e.Kind = wire.Acquire
	}
	e.Run, _ = ctx.Value(runKey{}).(int)
	if deadline, bounded := ctx.Deadline(); bounded {
		e.Timeout = max(time.Until(deadline), 1)
	}
	return e
}

func (e *exchange) hear(kind wire.Kind, reply wire.Reply) {
	if kind == wire.Peek {
		e.Peeked = max(e.Peeked, reply.Token)
	}
	switch {
	case leadsOn(kind, reply):
	case kind != wire.Confirm:
		e.Reply = reply
	case reply.Session == e.Session:
		e.Reply = wire.Reply{OK: true, Session: e.Session}
	}
}

// logCounter counts what a view logs, and passes it on.
type logCounter struct {
	slog.Handler
	record *record
	node   *nodeRecord
}

func (c logCounter) Enabled(context.Context, slog.Level) bool { return true }

func (c logCounter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logCounter{c.Handler.WithAttrs(attrs), c.record, c.node}
}

func (c logCounter) Handle(ctx context.Context, entry slog.Record) error {
	c.record.locked(func(moment) {
		if entry.Level >= slog.LevelWarn {
			c.node.Warnings++
		} else {
			c.node.Notices++
		}
	})
	if !c.Handler.Enabled(ctx, entry.Level) {
		return nil
	}
	return c.Handler.Handle(ctx, entry)
}
