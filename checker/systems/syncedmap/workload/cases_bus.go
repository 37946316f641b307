package workload

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/systems/syncedmap/backend"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

var busCases = []scripted{
	{name: "two buses carry sets, deletes and spills, keep families apart, and recover a missed row", run: twoBuses},
	{name: "messages arrive in order and byte for byte", run: messagesArriveIntact},
	{name: "a session that dies with its socket open is replaced", run: silentListener},
	{name: "a dropped listener fails health checks and redials until it is back", run: droppedListener},
	{name: "a transaction pooler fails the start", run: behindPooler},
	{name: "a stuck subscriber does not stop the listener from draining", run: stuckSubscriber},
	{name: "unreadable notifications are reported as missed", run: unreadableNotifications},
	{name: "a bus refuses what it cannot carry", run: busRefusals},
	{name: "spill rows last ten minutes", run: spillIsPurged, simulated: true},
	{name: "the bus's default deadlines hold", run: busDeadlines, simulated: true},
}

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
	w.ok(pgdb.QueryRow(w.ctx, w.db, backend.CountSpillSQL, nil, &count))
	return count
}

func twoBuses(w *world) {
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
	w.equal("hydrates while deltas arrive", b.count("scan-entries"), 2)
	w.equal("writes by a replica that only applies", b.count("advance"), 0)

	restore := w.cutOff(b)
	w.ok(jobsA.Set(w.ctx, "missed", "2"))
	w.equal("a row in the cache of a deaf replica", second(jobsB.Get("missed")), false)
	restore()
	becomes(w, "the replica that reconnected", jobsB.List, []string{large, "2"})
	w.equal("the other family", tasksB.Snapshot(), texts{})
	w.equal("the other family's revision", tasksB.Revision(), int64(0))
}

func messagesArriveIntact(w *world) {
	a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{})
	const subject = "it's:a \"subject\""
	own, first, leaving, other := w.subscribe(a, subject), w.subscribe(b, subject), w.subscribe(b, subject), w.subscribe(b, "other")
	payloads := append(slices.Clone(w.inputs.Payloads), nil, []byte("again"), []byte("again"))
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
	spillReads := b.count("read-spill")
	w.ok(a.bus.Publish(w.ctx, "nobody listens", make([]byte, 9000)))
	w.ok(a.bus.Publish(w.ctx, subject, []byte("last")))
	becomes(w, "the messages", first.messages.all, append(want, "last"))
	w.equal("messages after unsubscribing", leaving.messages.len(), len(want))
	w.equal("messages on another subject", other.messages.len(), 0)
	w.equal("spill rows read for nobody", b.count("read-spill"), spillReads)
	w.equal("losses", first.missed.len(), 0)
	w.equal("listener connections", b.dials.Load(), int32(1))
}

func silentListener(w *world) {
	a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{Heartbeat: 50 * time.Millisecond, Timeout: 2 * time.Second})
	writer, reader := w.join(a, "f"), w.join(b, "f")
	b.silence()
	w.ok(writer.Set(w.ctx, "k", "v"))
	becomes(w, "the replica whose session died", reader.Snapshot, texts{"k": "v"})
	w.warns("heartbeat")
	w.equal("open listener connections", b.open.Load(), int32(1))
}

func droppedListener(w *world) {
	h := w.host(pgbus.Config{})
	in, other := w.subscribe(h, "s"), w.subscribe(h, "other")
	w.ok(h.bus.Err())
	restore := w.cutOff(h)
	w.until("several redials", func() bool { return h.dials.Load() > 3 })
	w.fails(h.bus.Err(), errInjected)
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
	w.equal("listener connections after Close", h.open.Load(), int32(0))
}

func behindPooler(w *world) {
	l := newLink(w.db)
	l.pooled.Store(true)
	w.fails(second(pgbus.Open(w.ctx, l, pgbus.Config{Dial: l.dial, Timeout: 2 * time.Second})), pgbus.ErrNoDelivery, "transaction pooler")
	w.equal("listener connections left open", l.open.Load(), int32(0))
}

func stuckSubscriber(w *world) {
	const queueSize, sent = 4, 20
	a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{QueueSize: queueSize})
	writer, reader := w.join(a, "f"), w.join(b, "f")
	stuck, unstick := w.latch()
	var entered list[bool]
	w.ok(second(b.bus.Subscribe("slow", func([]byte) { entered.add(true); <-stuck }, func(error) {})))
	w.ok(a.bus.Publish(w.ctx, "slow", nil))
	becomes(w, "calls of the subscriber", entered.len, 1)
	heard := b.heard.Load()
	for i := range sent {
		w.ok(writer.Set(w.ctx, "k", strconv.Itoa(i)))
	}
	becomes(w, "notifications taken from the server", b.heard.Load, heard+sent)
	unstick()
	becomes(w, "the replica that overflowed", reader.Snapshot, texts{"k": strconv.Itoa(sent - 1)})
	w.warns("overflowed")
}

func unreadableNotifications(w *world) {
	h := w.host(pgbus.Config{})
	in := w.subscribe(h, "s")
	w.ok(h.bus.Publish(w.ctx, "unheard", make([]byte, 9000))) // makes spill row 1
	for i, payload := range []string{"", "1:inline:s", "2:inline::s", "1:inline:!:s", "1:other:1:s", "1:spill:x:s", "1:spill:99:s"} {
		w.exec(backend.NotifySQL, payload)
		becomes(w, "losses told after "+strconv.Quote(payload), in.missed.len, i+1)
	}
	w.equal("spill rows asked for", h.count("read-spill"), 1)
	w.ok(h.bus.Publish(w.ctx, "s", []byte("7")))
	becomes(w, "the messages", in.messages.all, []string{"7"})

	var numbers list[int]
	var missed list[error]
	w.ok(second(syncstate.SubscribeJSON(h.bus, "json", numbers.add, missed.add)))
	w.ok(h.bus.Publish(w.ctx, "json", []byte(`"seven"`)))
	w.ok(h.bus.Publish(w.ctx, "json", []byte(`7`)))
	becomes(w, "the decoded messages", numbers.all, []int{7})
	w.equal("losses told", missed.len(), 1)
}

func busRefusals(w *world) {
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
	h.on(refuse)
	huge := make([]byte, pgbus.MaxPayloadBytes+1)
	w.fails(h.bus.Publish(w.ctx, "s", huge), syncstate.ErrInvalid, "67108864")
	w.fails(h.bus.Publish(w.ctx, "s", huge[1:]), errInjected)

	l := newLink(w.db)
	for _, config := range []pgbus.Config{{Heartbeat: -1}, {Timeout: -1}, {QueueSize: -1}} {
		w.fails(second(pgbus.Open(w.ctx, l, config)), nil, "negative")
	}
	w.fails(second(pgbus.Open(w.ctx, l, pgbus.Config{})), nil, "Config.Dial")
	l.on(refuse, "publish")
	w.fails(second(pgbus.Open(w.ctx, l, pgbus.Config{Dial: l.dial})), errInjected)
	l.refuseDials.Store(true)
	w.fails(second(pgbus.Open(w.ctx, l, pgbus.Config{Dial: l.dial})), errInjected, "connect")
	dead := func(ctx context.Context) (pgbus.Listener, error) {
		listener, err := w.db.Dial(ctx)
		w.ok(err)
		return listener, w.db.Terminate(ctx, listener)
	}
	w.fails(second(pgbus.Open(w.ctx, w.db, pgbus.Config{Dial: dead})), nil, "pgbus: listen")

	w.equal("warnings", w.warnings.String(), "")
	h.bus.Close()
	w.equal("warnings after Close", w.warnings.String(), "")
	w.equal("dials", h.dials.Load(), int32(1))
	w.fails(h.bus.Err(), pgbus.ErrClosed)
	w.fails(h.bus.Publish(w.ctx, "s", nil), pgbus.ErrClosed)
	w.fails(second(h.bus.Subscribe("s", receive, missed)), pgbus.ErrClosed)
}

func spillIsPurged(w *world) {
	h := w.host(pgbus.Config{})
	w.ok(h.bus.Publish(w.ctx, "s", make([]byte, 9000)))
	time.Sleep(10*time.Minute - time.Second)
	w.equal("spill rows just before ten minutes", w.spillRows(), int64(1))
	time.Sleep(2 * time.Second)
	w.equal("spill rows just after", w.spillRows(), int64(0))
	w.equal("dials of an idle bus", h.dials.Load(), int32(1))
	w.equal("warnings", w.warnings.String(), "")
	h.on(hang, "purge-spill")
	time.Sleep(time.Minute)
	w.warns("not purged")
}

func busDeadlines(w *world) {
	h := w.host(pgbus.Config{})
	h.silence()
	time.Sleep(20*time.Second - time.Millisecond)
	w.equal("dials before the heartbeat has failed", h.dials.Load(), int32(1))
	time.Sleep(2 * time.Millisecond)
	w.equal("dials after it", h.dials.Load(), int32(2))

	in := w.subscribe(h, "s")
	h.on(hang, "read-spill")
	w.ok(h.bus.Publish(w.ctx, "s", make([]byte, 9000)))
	becomes(w, "losses told when a spill row does not come", in.missed.len, 1)
	h.on(hang)
	w.takes(10*time.Second, func() { w.fails(h.bus.Publish(w.ctx, "s", nil), context.DeadlineExceeded) })

	h.heal()
	restore := w.cutOff(h)
	time.Sleep(20 * time.Minute)
	w.equal("redials in 20 minutes are at least 2 s apart, on average", h.dials.Load() < 700, true)
	restore()
	time.Sleep(3*time.Second + time.Millisecond)
	w.ok(h.bus.Err())
}
