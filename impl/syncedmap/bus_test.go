package syncedmap_test

import (
	"bytes"
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

// An inbox is a subscriber.
type inbox struct {
	messages    list[string]
	missed      list[error]
	unsubscribe func()
}

func (w *world) subscribe(h host, subject string) *inbox {
	in := &inbox{}
	var err error
	in.unsubscribe, err = h.bus.Subscribe(subject, func(payload []byte) { in.messages.add(string(payload)) }, in.missed.add)
	w.ok(err)
	return in
}

func (w *world) spillRows() (count int64) {
	w.ok(pgdb.QueryRow(w.ctx, w.db, countSpillSQL, nil, &count))
	return count
}

// Two buses carry sets, deletes and spills, keep families apart, and recover a missed row.
func TestTwoBusesCarrySets(t *testing.T) {
	onBoth(t, func(w *world) {
		a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{})
		jobsA, jobsB, tasksB := w.join(a, "jobs"), w.join(b, "jobs"), w.join(b, "tasks")
		w.ok(jobsA.Set(w.ctx, "small", "1"))
		becomes(w, "the other replica", jobsB.Snapshot, texts{"small": "1"})
		w.equal("spill rows", w.spillRows(), int64(0))
		large := strings.Repeat("é\x00\"", 4000)
		w.ok(jobsA.Set(w.ctx, "large", large))
		w.ok(jobsA.Delete(w.ctx, "small"))
		becomes(w, "the other replica", jobsB.Snapshot, texts{"large": large})
		w.equal("spill rows", w.spillRows(), int64(1))
		w.equal("hydrates while deltas arrive", b.Count("scan-entries"), 2)
		w.equal("writes by a replica that only applies", b.Count("write"), 0)

		restore := w.cutOff(b)
		w.ok(jobsA.Set(w.ctx, "missed", "2"))
		w.equal("a row in the cache of a deaf replica", second(jobsB.Get("missed")), false)
		restore()
		becomes(w, "the replica that reconnected", jobsB.List, []string{large, "2"})
		w.equal("the other family", tasksB.Snapshot(), texts{})
		w.equal("the other family's revision", tasksB.Revision(), int64(0))
	})
}

func TestMessagesArriveInOrderAndByteForByte(t *testing.T) {
	onBoth(t, func(w *world) {
		a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{})
		const subject = "it's:a \"subject\""
		own, first, leaving, other := w.subscribe(a, subject), w.subscribe(b, subject), w.subscribe(b, subject), w.subscribe(b, "other")
		payloads := append(examples(rapid.SliceOf(rapid.Byte())), nil, []byte("again"), []byte("again"))
		for _, size := range []int{5890, 5900, 5910, 7999, 8000, 100_000} {
			payloads = append(payloads, bytes.Repeat([]byte{0, 0xff, ':', '\n'}, size)[:size])
		}
		var want []string
		for _, payload := range payloads {
			w.ok(a.bus.Publish(w.ctx, subject, payload))
			want = append(want, string(payload))
		}
		for _, in := range []*inbox{own, first, leaving} {
			becomes(w, "the messages", in.messages.all, want)
		}
		leaving.unsubscribe()
		leaving.unsubscribe()
		spillReads := b.Count("read-spill")
		w.ok(a.bus.Publish(w.ctx, "nobody listens", make([]byte, 9000)))
		w.ok(a.bus.Publish(w.ctx, subject, []byte("last")))
		becomes(w, "the messages", first.messages.all, append(want, "last"))
		w.equal("messages after unsubscribing", leaving.messages.len(), len(want))
		w.equal("messages on another subject", other.messages.len(), 0)
		w.equal("spill rows read for nobody", b.Count("read-spill"), spillReads)
		w.equal("losses", first.missed.len(), 0)
		w.equal("listener connections", b.Dials.Load(), int32(1))
	})
}

func TestASessionThatDiesWithItsSocketOpenIsReplaced(t *testing.T) {
	onBoth(t, func(w *world) {
		a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{Heartbeat: 50 * time.Millisecond, Timeout: 2 * time.Second})
		writer, reader := w.join(a, "f"), w.join(b, "f")
		b.Silence()
		w.ok(writer.Set(w.ctx, "k", "v"))
		becomes(w, "the replica whose session died", reader.Snapshot, texts{"k": "v"})
		w.warns("heartbeat")
		becomes(w, "open listener connections", b.Listeners.Load, 1)
	})
}

func TestADroppedListenerFailsHealthChecksAndRedialsUntilItIsBack(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		in, other := w.subscribe(h, "s"), w.subscribe(h, "other")
		w.ok(h.bus.Err())
		restore := w.cutOff(h)
		w.until("several redials", func() bool { return h.Dials.Load() > 3 })
		w.fails(h.bus.Err(), postgres.ErrInjected)
		w.warns("the listener is down")
		w.equal("losses told before messages can arrive again", in.missed.len(), 0)
		restore()
		becomes(w, "losses told", in.missed.len, 1)
		becomes(w, "losses told on another subject", other.missed.len, 1)
		w.ok(h.bus.Err())
		w.ok(h.bus.Publish(w.ctx, "s", []byte("back")))
		becomes(w, "the messages", in.messages.all, []string{"back"})

		w.cutOff(h)
		h.bus.Close()
		w.equal("listener connections after Close", h.Listeners.Load(), int32(0))
	})
}

func TestATransactionPoolerFailsTheStart(t *testing.T) {
	onBoth(t, func(w *world) {
		l := newLink(w.db)
		l.Pooled.Store(true)
		w.hearsNothing(l, pgbus.Config{Dial: l.Dial})
		w.equal("listener connections left open", l.Listeners.Load(), int32(0))
	})
}

func TestAStuckSubscriberDoesNotStopTheListenerFromDraining(t *testing.T) {
	onBoth(t, func(w *world) {
		const queueSize, sent = 4, 20
		a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{QueueSize: queueSize})
		writer, reader := w.join(a, "f"), w.join(b, "f")
		stuck, unstick := w.latch()
		var entered list[bool]
		w.ok(second(b.bus.Subscribe(syncstate.Subject("f"), func([]byte) { entered.add(true); <-stuck }, func(error) {})))
		w.ok(writer.Set(w.ctx, "k", "first"))
		becomes(w, "calls of the subscriber", entered.len, 1)
		heard := b.Heard.Load()
		for i := range sent {
			w.ok(writer.Set(w.ctx, "k", strconv.Itoa(i)))
		}
		becomes(w, "notifications taken from the server", b.Heard.Load, heard+sent)
		dropped := func() uint64 { return b.bus.Stats().Dropped }
		becomes(w, "notifications dropped", dropped, sent-queueSize)
		w.fails(reader.Health(), syncstate.ErrStale, "overflowed")
		unstick()
		becomes(w, "the replica that overflowed", reader.Snapshot, texts{"k": strconv.Itoa(sent - 1)})
		w.warns("overflowed")
	})
}

func TestUnreadableNotificationsAreReportedAsMissed(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		in := w.subscribe(h, "s")
		w.ok(h.bus.Publish(w.ctx, "unheard", make([]byte, 9000))) // makes a spill row
		for i, payload := range []string{"", "1:inline:s", "2:inline::s", "1:inline:!:s", "1:other:1:s", "1:spill:x:s", "1:spill:99:s"} {
			w.exec(postgres.NotifySQL, payload)
			becomes(w, "losses told after "+strconv.Quote(payload), in.missed.len, i+1)
		}
		w.equal("spill rows asked for", h.Count("read-spill"), 1)
		w.ok(h.bus.Publish(w.ctx, "s", []byte("7")))
		becomes(w, "the messages", in.messages.all, []string{"7"})

		var numbers list[int]
		var missed list[error]
		w.ok(second(syncstate.SubscribeJSON(h.bus, "json", numbers.add, missed.add)))
		w.ok(h.bus.Publish(w.ctx, "json", []byte(`"seven"`)))
		w.ok(h.bus.Publish(w.ctx, "json", []byte(`7`)))
		becomes(w, "the decoded messages", numbers.all, []int{7})
		w.equal("losses told", missed.len(), 1)
	})
}

func TestABusRefusesWhatItCannotCarry(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		receive, missed := func([]byte) {}, func(error) {}
		longest := strings.Repeat("s", pgbus.MaxSubjectBytes)
		w.ok(h.bus.Publish(w.ctx, longest, nil))
		for _, subject := range []string{"", "a\x00", "\xff", longest + "s"} {
			w.fails(h.bus.Publish(w.ctx, subject, nil), syncstate.ErrInvalid, "subject")
			w.fails(pgbus.Publish(w.ctx, h, subject, nil), syncstate.ErrInvalid, "subject")
			w.fails(second(h.bus.Subscribe(subject, receive, missed)), syncstate.ErrInvalid, "subject")
		}
		w.fails(second(h.bus.Subscribe("s", nil, missed)), syncstate.ErrInvalid)
		w.fails(second(h.bus.Subscribe("s", receive, nil)), syncstate.ErrInvalid)
		h.On(refuseBatch)
		huge := make([]byte, pgbus.MaxPayloadBytes+1)
		w.fails(h.bus.Publish(w.ctx, "s", huge), syncstate.ErrInvalid, "67108864")
		w.fails(h.bus.Publish(w.ctx, "s", huge[1:]), postgres.ErrInjected)

		l := newLink(w.db)
		for _, config := range []pgbus.Config{{Heartbeat: -1}, {Timeout: -1}, {QueueSize: -1}} {
			w.fails(second(pgbus.Open(w.ctx, l, config)), nil, "negative")
		}
		w.fails(second(pgbus.Open(w.ctx, l, pgbus.Config{})), nil, "Config.Dial")
		l.On(refuseBatch, "publish")
		w.fails(second(pgbus.Open(w.ctx, l, pgbus.Config{Dial: l.Dial})), postgres.ErrInjected)
		l.RefuseDials.Store(true)
		w.fails(second(pgbus.Open(w.ctx, l, pgbus.Config{Dial: l.Dial})), postgres.ErrInjected, "connect")
		dead := func(ctx context.Context) (pgbus.Listener, error) {
			listener, err := w.db.Dial(ctx)
			w.ok(err)
			return listener, w.db.Terminate(ctx, listener)
		}
		w.fails(second(pgbus.Open(w.ctx, w.db, pgbus.Config{Dial: dead})), nil, "pgbus: listen")

		w.equal("warnings", w.warnings.String(), "")
		h.bus.Close()
		w.equal("warnings after Close", w.warnings.String(), "")
		w.equal("dials", h.Dials.Load(), int32(1))
		w.fails(h.bus.Err(), pgbus.ErrClosed)
		w.fails(h.bus.Publish(w.ctx, "s", nil), pgbus.ErrClosed)
		w.fails(second(h.bus.Subscribe("s", receive, missed)), pgbus.ErrClosed)
	})
}

func TestSpillRowsLastTenMinutes(t *testing.T) {
	onFakeTime(t, func(w *world) {
		h := w.host(pgbus.Config{})
		w.ok(h.bus.Publish(w.ctx, "s", make([]byte, 9000)))
		time.Sleep(10*time.Minute - time.Second)
		w.equal("spill rows just before ten minutes", w.spillRows(), int64(1))
		time.Sleep(2 * time.Second)
		w.equal("spill rows just after", w.spillRows(), int64(0))
		w.equal("dials of an idle bus", h.Dials.Load(), int32(1))
		w.equal("warnings", w.warnings.String(), "")
		h.On(hangBatch, "purge-spill")
		time.Sleep(time.Minute)
		w.warns("not purged")
	})
}

func TestTheBussDefaultDeadlinesHold(t *testing.T) {
	onFakeTime(t, func(w *world) {
		h := w.host(pgbus.Config{})
		h.Silence()
		time.Sleep(11*time.Second - time.Millisecond)
		w.equal("dials before the heartbeat has failed", h.Dials.Load(), int32(1))
		time.Sleep(2 * time.Millisecond)
		w.equal("dials after it", h.Dials.Load(), int32(2))

		in := w.subscribe(h, "s")
		h.On(hangBatch, "read-spill")
		w.ok(h.bus.Publish(w.ctx, "s", make([]byte, 9000)))
		becomes(w, "losses told when a spill row does not come", in.missed.len, 1)
		h.On(hangBatch)
		w.takes(10*time.Second, func() { w.fails(h.bus.Publish(w.ctx, "s", nil), context.DeadlineExceeded) })

		h.Heal()
		restore := w.cutOff(h)
		time.Sleep(20 * time.Minute)
		w.equal("redials in 20 minutes are about 1 s apart", h.Dials.Load() < 1400, true)
		restore()
		time.Sleep(1501 * time.Millisecond)
		w.ok(h.bus.Err())
	})
}
