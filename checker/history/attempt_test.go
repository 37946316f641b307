package history

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/tla"
)

// blamedBy runs one kind of attempt to its end on a history of one key. It returns 0 if that finds an order.
func blamedBy(t *rapid.T, spec *Spec, h History, eager bool) (line int) {
	operations, err := h.operations()
	if err != nil {
		t.Fatal(err)
	}
	searches, certain := partition(operations, false)
	if certain == 0 {
		t.Skip("nothing completed")
	}
	s := searches[0]
	s.limits = unlimited()
	s.stepper, err = spec.acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer spec.release(s.stepper)
	if err := s.prepare(); err != nil {
		t.Fatal(err)
	}
	s.active = newAttempt(s, s.active.items.allWaiting(), eager)
	for !s.active.done && s.err == nil {
		s.active.move()
	}
	s.finish()
	switch {
	case s.err != nil:
		t.Fatal(s.err)
	case s.isStuck():
		return s.blamed().lastLine()
	}
	return 0
}

// Short histories seldom stall, so a whole check would hardly ever try the eager attempt.
func TestEachAttemptAgreesWithPlainPorcupine(t *testing.T) {
	specs := map[string]*Spec{"register": builtin(t, "register"), "kv": builtin(t, "kv")}
	rapid.Check(t, func(t *rapid.T) {
		w := workload{
			spec:       rapid.SampledFrom([]string{"register", "kv"}).Draw(t, "spec"),
			operations: 20,
			clients:    rapid.IntRange(2, 5).Draw(t, "clients"),
			keys:       1,
			lost:       rapid.SampledFrom([]float64{0.25, 0.1, 0}).Draw(t, "lost"),
			lies:       rapid.SampledFrom([]float64{0.1, 0}).Draw(t, "lies"),
		}
		first := rapid.Uint64().Draw(t, "seed")
		for i := range uint64(5) {
			h := w.record(first + i)
			sparing, eager := blamedBy(t, specs[w.spec], h, false), blamedBy(t, specs[w.spec], h, true)
			want := peerCheck(h)
			if sparing != eager || want != Incomplete && (want == Linearizable) != (eager == 0) {
				t.Fatalf("the attempts blame lines %d and %d, and the peer says %s, for %s", sparing, eager, want, summary(h))
			}
		}
	})
}

// Either attempt alone would run out of memory on one of these.
func TestManyLostAnswers(t *testing.T) {
	for seed := range uint64(5) {
		appends := workload{spec: "kv", operations: 5000, clients: 10, keys: 10, lost: 0.2}.record(seed)
		if got := check(t, builtin(t, "kv"), appends, Options{MaxMemory: 256 << 20}); got.Verdict != Linearizable {
			t.Errorf("lost appends, seed %d: got %+v", seed, got)
		}
	}
	var r Recorder
	for i := range 60 {
		r.Invoke(0, "write", Null, tla.Int(i)).Info()
	}
	r.Invoke(0, "read", Null, Null).OK(tla.Int(60))
	if got := check(t, builtin(t, "register"), r.History(), Options{MaxMemory: 256 << 20}); got.Verdict != Violation {
		t.Errorf("lost writes: got %+v", got)
	}
}

func TestMoreClientsAtOnceThanAWordHasBits(t *testing.T) {
	const clients = 150
	for last, want := range map[int]Verdict{clients: Linearizable, clients - 1: Violation} {
		// The swaps fit together only against the order of their completions.
		var r Recorder
		r.Invoke(0, "put", Null, tla.String("0")).OK(Null)
		calls := make([]Call, clients)
		for i := range calls {
			calls[i] = r.Invoke(i, "swap", Null, tla.String(fmt.Sprint(clients-i)))
		}
		for i, call := range calls {
			call.OK(tla.String(fmt.Sprint(clients - i - 1)))
		}
		r.Invoke(0, "get", Null, Null).OK(tla.String(fmt.Sprint(last)))
		if got := check(t, builtin(t, "kv"), r.History(), Options{}); got.Verdict != want {
			t.Errorf("a get of %d: got %+v", last, got)
		}
	}
}
