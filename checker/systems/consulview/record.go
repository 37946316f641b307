package consulview

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// A record is what the clients of one run saw. The journal's lock guards all that it points to.
type record struct {
	checker.Journal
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
}

// A span has a zero To while it lasts.
type span struct{ From, To checker.Moment }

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
	span                    // from its gain to its context's end
	LastSeen checker.Moment // the last time before the view was asked and still claimed it, or zero
	Token    uint64
	Cause    string

	term *consulview.Term
}

type fencedWrite struct {
	span
	Token uint64
	Taken bool
}

// during records the span of an act. It leaves that open if the act failed, since it may still take effect.
func (r *record) during(act func() error, lists ...*[]*span) error {
	s := &span{}
	r.Note(func(now checker.Moment) {
		s.From = now
		for _, list := range lists {
			*list = append(*list, s)
		}
	})
	err := act()
	if err == nil {
		r.Note(func(now checker.Moment) { s.To = now })
	}
	return err
}

// watchCalls returns a wire.Link's Watch.
func (r *record) watchCalls(n *nodeRecord) func(context.Context, wire.Call) func(wire.Reply) {
	begun := map[context.Context]*exchange{}
	return func(ctx context.Context, call wire.Call) func(wire.Reply) {
		r.Expect(call.Kind != wire.Confirm || call.Consistent, "%s confirms its session with a read that may be stale", n.ID)
		var e *exchange
		r.Note(func(now checker.Moment) {
			if begun[ctx] == nil {
				begun[ctx] = newExchange(ctx, call, now)
				n.Calls = append(n.Calls, begun[ctx])
			}
			e = begun[ctx]
			e.Session = cmp.Or(e.Session, call.Session)
		})
		return func(reply wire.Reply) {
			r.Note(func(now checker.Moment) {
				e.To, e.Cancelled = now, ctx.Err() == context.Canceled
				e.hear(call.Kind, reply)
			})
		}
	}
}

func newExchange(ctx context.Context, call wire.Call, now checker.Moment) *exchange {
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
	c.record.Note(func(checker.Moment) {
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
