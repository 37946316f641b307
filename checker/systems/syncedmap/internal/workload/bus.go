package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/internal/script"
)

// A BusPlan has one bus publish to the subscribers of another.
type BusPlan struct {
	Settings BusSettings   `json:"settings"`
	Steps    []script.Step `json:"steps"`
}

var (
	subjects = []string{"a", "a.b", "a:b", "A", "b:a", strings.Repeat("a", pgbus.MaxSubjectBytes)}
	// Some sizes are about the most that a notification holds.
	messageSizes = []int{0, 1, 57, 300, 5700, 5850, 5920, 5990, 8000, 20_000}

	busActs = script.Acts[*busRun]{
		"publish":     (*busRun).publishSome,
		"publish-too": (*busRun).publishSome,
		"subscribe":   (*busRun).subscribe,
		"unsubscribe": (*busRun).unsubscribe,
		"stall":       (*busRun).stall,
		"cut-off":     (*busRun).cutOff,
		"silence":     (*busRun).silence,
		"garble":      (*busRun).garble,
		"lose-spill":  (*busRun).loseSpill,
		"bad-input":   (*busRun).badInput,
	}
)

func drawBusPlan(t *rapid.T, scope checker.Scope) BusPlan {
	settings := BusSettings{
		Heartbeat: script.Choose(t, "heartbeat", 0, 300*time.Millisecond, 4*time.Second),
		Timeout:   script.Choose(t, "timeout", 0, 3*time.Second, 20*time.Second),
		QueueSize: script.Choose(t, "queue size", 0, 4, 6),
	}
	if scope.Real {
		settings.Timeout = time.Minute // so that a busy machine causes no reconnection
	}
	return BusPlan{settings, busActs.Draw(t)}
}

type busRun struct {
	*site
	settings    BusSettings
	line        *line // the receiver's
	sender, bus *pgbus.Bus
	subscribers []*subscriber
	reconnects  uint64
}

// A subscriber notes what it hears: messages, and lossNews for one or more losses in a row.
type subscriber struct {
	subject     string
	unsubscribe func() // nil once it has been called
	valve       valve
	due         []string

	mu    sync.Mutex
	heard []string
}

const lossNews = "(a loss)"

func withLoss(news []string) []string {
	if len(news) > 0 && news[len(news)-1] == lossNews {
		return news
	}
	return append(news, lossNews)
}

func (s *subscriber) receive(payload []byte) {
	s.valve.pass()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = append(s.heard, string(payload))
}

func (s *subscriber) missed(error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = withLoss(s.heard)
}

// check asks that it has heard what is due, and no more.
func (s *subscriber) check() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.heard, s.due) {
		return fmt.Errorf("a subscriber to %.20q heard %.12q, not %.12q", s.subject, s.heard, s.due)
	}
	s.heard, s.due = nil, nil
	return nil
}

func playBus(env *checker.Env, plan BusPlan) error {
	return onSite(env, func(s *site) (err error) {
		r := &busRun{site: s, settings: plan.Settings, line: s.newLine()}
		if r.sender, err = s.openBus(s.newLine(), BusSettings{Heartbeat: time.Minute}); err != nil {
			return err
		}
		if r.bus, err = s.openBus(r.line, plan.Settings); err != nil {
			return err
		}
		leaks := script.WatchGoroutines(env, "syncedmap")
		for subject := range uint(3) {
			if err := r.subscribe(script.Step{A: subject}); err != nil {
				return err
			}
		}
		if err := busActs.Play(r, plan.Steps, func() error { return r.soon(r.check) }); err != nil {
			return err
		}
		return cmp.Or(leaks(), r.close())
	})
}

func (r *busRun) check() error {
	for _, s := range r.subscribers {
		if err := cmp.Or(s.check(), r.bus.SubjectErr(s.subject)); err != nil {
			return err
		}
	}
	stats, listeners := r.bus.Stats(), r.line.Listeners.Load()
	return cmp.Or(
		r.bus.Err(),
		script.Expect(stats.Queued == 0 && stats.Reconnects == r.reconnects, "at rest after %d reconnections, the bus has %+v", r.reconnects, stats),
		script.Expect(listeners == 1, "the bus has %d listener connections", listeners),
	)
}

func (r *busRun) close() error {
	r.bus.Close()
	_, err := r.bus.Subscribe("a", func([]byte) {}, func(error) {})
	return cmp.Or(
		expectError("Subscribe after Close", err, pgbus.ErrClosed),
		expectError("Publish after Close", r.bus.Publish(r.env.Context, "a", nil), pgbus.ErrClosed),
		expectError("Err after Close", r.bus.Err(), pgbus.ErrClosed),
	)
}

func (r *busRun) newSubscriber(subject string) (_ *subscriber, err error) {
	s := &subscriber{subject: subject}
	r.atEnd(s.valve.open)
	r.subscribers = append(r.subscribers, s)
	s.unsubscribe, err = r.bus.Subscribe(subject, s.receive, s.missed)
	return s, err
}

func (r *busRun) subscribe(step script.Step) error {
	_, err := r.newSubscriber(script.Pick(subjects, step.A))
	return err
}

func (r *busRun) unsubscribe(step script.Step) error {
	script.Pick(r.subscribers, step.A).leave()
	return nil
}

func (s *subscriber) leave() {
	if s.unsubscribe != nil {
		s.unsubscribe()
		s.unsubscribe() // which must not take another with it
		s.unsubscribe = nil
	}
}

// listening returns the subscribers to a subject, or to any if it is empty.
func (r *busRun) listening(subject string) []*subscriber {
	return lists.Where(r.subscribers, func(s *subscriber) bool { return s.unsubscribe != nil && (subject == "" || s.subject == subject) })
}

func (r *busRun) expectLoss(subject string) {
	for _, s := range r.listening(subject) {
		s.due = withLoss(s.due)
	}
}

// message differs from the others of its size only in its last byte. It is not text.
func message(size int, last byte) string {
	if size == 0 {
		return ""
	}
	return strings.Repeat("\x00:\xff", size)[:size-1] + string([]byte{last})
}

func (r *busRun) publish(from *pgbus.Bus, subject, message string) error {
	for _, s := range r.listening(subject) {
		s.due = append(s.due, message)
	}
	return from.Publish(r.env.Context, subject, []byte(message))
}

// publishSome sends the same message twice, and mixes sizes, so that a small one could overtake a spilled one.
func (r *busRun) publishSome(step script.Step) error {
	subject, from := script.Pick(subjects, step.A), script.Pick([]*pgbus.Bus{r.sender, r.bus}, step.C)
	if len(r.listening(subject)) == 0 && !r.fakeTime() {
		return nil // it could arrive after the next step has subscribed
	}
	size := script.Pick(messageSizes, step.B)
	return errors.Join(
		r.publish(from, subject, message(size, 1)),
		r.publish(from, subject, message(size, 1)),
		r.publish(from, subject, message(size, 2)),
		r.publish(from, subject, "small"),
	)
}

// stall holds one subject's subscriber while its messages pile up, for up to nearly the life of a spill row.
func (r *busRun) stall(step script.Step) error {
	slow, err := r.newSubscriber("slow")
	if err != nil {
		return err
	}
	defer slow.leave()
	other, err := r.newSubscriber("slow.other")
	if err != nil {
		return err
	}
	defer other.leave()
	before := r.bus.Stats()
	slow.valve.close()
	count := script.Pick([]int{2, 5, 7, 12}, step.A)
	for i := range count {
		err = errors.Join(err, r.publish(r.sender, slow.subject, message(script.Pick(messageSizes[1:], step.B+uint(i)), byte(i))))
	}
	if err := errors.Join(err, r.publish(r.sender, other.subject, "passing"), r.soon(other.check)); err != nil {
		return fmt.Errorf("while another subject's subscriber is slow: %w", err)
	}
	if r.fakeTime() {
		time.Sleep(script.Pick([]time.Duration{3 * time.Second, 5 * time.Second, 3 * time.Second, 9 * time.Minute}, step.C))
		err := cmp.Or(r.bus.SubjectErr(other.subject), script.Expect(r.bus.SubjectErr(slow.subject) != nil, "a subject that is seconds behind has no error"))
		if err != nil {
			return err
		}
	}
	// One is being delivered, and the others wait.
	kept := min(count, 1+cmp.Or(r.settings.QueueSize, 4096))
	if kept < count {
		slow.due = withLoss(slow.due[:kept])
	}
	after := r.bus.Stats()
	slow.valve.open()
	counted := after.Dropped-before.Dropped == uint64(count-kept) && after.Messages-before.Messages == uint64(kept+1) && after.Queued >= kept
	return cmp.Or(r.soon(slow.check), script.Expect(counted, "of %d messages %d fit the queue, but the bus went from %+v to %+v", count, kept, before, after))
}

func (r *busRun) cutOff(step script.Step) error {
	mend, err := r.line.cutOff(r.env.Context)
	defer mend()
	err = cmp.Or(err, r.soon(func() error {
		return script.Expect(r.bus.Err() != nil && r.bus.SubjectErr("a") != nil, "the bus has no listener, and no error")
	}))
	if err != nil {
		return err
	}
	if r.fakeTime() {
		time.Sleep(script.Pick([]time.Duration{0, time.Second, 20 * time.Second, 20 * time.Minute}, step.A))
	}
	mend()
	return r.reconnected(redialTime)
}

func (r *busRun) silence(script.Step) error {
	if !r.fakeTime() {
		return nil // it takes too long
	}
	r.line.Silence()
	return r.reconnected(r.settings.silenceTime())
}

func (r *busRun) reconnected(limit time.Duration) error {
	r.reconnects++
	r.expectLoss("")
	return script.Within(r.env, limit, r.check)
}

func (r *busRun) garble(step script.Step) error {
	if len(r.listening("")) == 0 {
		return nil // nobody could tell when it has arrived
	}
	r.expectLoss("")
	return pgdb.Exec(r.env.Context, r.db, postgres.NotifySQL, script.Pick([]string{"", "not a message", "2:inline::a"}, step.A))
}

// loseSpill announces a spill row that does not exist.
func (r *busRun) loseSpill(step script.Step) error {
	subject := script.Pick(subjects, step.A)
	if len(r.listening(subject)) == 0 {
		return nil
	}
	r.expectLoss(subject)
	return pgdb.Exec(r.env.Context, r.db, postgres.NotifySQL, "1:spill:-1:"+subject)
}

func (r *busRun) badInput(step script.Step) error {
	subject := script.Pick([]string{"", "a\x00", "\xff", strings.Repeat("é", pgbus.MaxSubjectBytes/2+1)}, step.A)
	_, err := r.bus.Subscribe(subject, func([]byte) {}, func(error) {})
	return cmp.Or(
		r.openDeaf(),
		expectError(fmt.Sprintf("Subscribe to %.20q", subject), err, syncstate.ErrInvalid),
		expectError(fmt.Sprintf("Publish on %.20q", subject), r.bus.Publish(r.env.Context, subject, nil), syncstate.ErrInvalid),
	)
}

// openDeaf opens a bus whose listener hears nothing, as behind a transaction pooler.
func (r *busRun) openDeaf() error {
	if !r.fakeTime() {
		return nil // it waits for a timeout
	}
	deaf := r.newLine()
	config := r.busConfig(deaf, r.settings)
	config.Dial = func(ctx context.Context) (pgbus.Listener, error) {
		listener, err := deaf.Dial(ctx)
		return deafListener{listener}, err
	}
	bus, err := pgbus.Open(r.env.Context, deaf, config)
	if err == nil {
		bus.Close()
	}
	return cmp.Or(
		expectError("Open with a deaf listener", err, pgbus.ErrNoDelivery),
		script.Expect(deaf.Listeners.Load() == 0, "an Open that failed left its listener open"),
	)
}

type deafListener struct{ pgbus.Listener }

func (deafListener) WaitForNotification(ctx context.Context) (*pgconn.Notification, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}
