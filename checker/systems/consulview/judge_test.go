package consulview

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// eventful has a write in each of two terms, between which the first leader is cut off until its session expires.
var eventful = plan{Timing: defaultTiming, Nodes: 2, Operations: []operation{
	{Do: doWrite, Node: atLeader},
	{After: 2500 * ms, Do: doBreak, Node: atLeader, For: 40 * time.Second, Fault: &wire.Fault{Mode: wire.Refuse}},
	{After: 35 * time.Second, Do: doWrite, Node: atLeader},
}}

// A doctor makes a sound record look like that of faulty code.
type doctor struct {
	*record
	first, second *nodeRecord // in the order of their terms
}

func (n *nodeRecord) where(match func(*exchange) bool) []*exchange {
	return slices.DeleteFunc(slices.Clone(n.Calls), func(e *exchange) bool { return !match(e) })
}

func (n *nodeRecord) all(kind wire.Kind) []*exchange {
	return n.where(func(e *exchange) bool { return e.Kind == kind })
}

func (n *nodeRecord) failedReads() []*exchange {
	return n.where(func(e *exchange) bool { return e.Kind == wire.Read && !e.Reply.OK && !e.Cancelled })
}

// overlapAfterUpset has the first term last so long into the second, which an upset just precedes.
func (d doctor) overlapAfterUpset(length time.Duration) {
	old, next := d.first.Terms[0], d.second.Terms[0]
	d.Upsets = []*span{{d.second.grantOf(next).From, next.From}}
	old.LastSeen.Order = next.From.Order + 1
	old.To = checker.Moment{Order: old.LastSeen.Order, At: next.From.At + length}
	next.LastSeen = checker.Moment{Order: old.LastSeen.Order + 1, At: old.To.At}
	next.To = checker.Moment{Order: next.To.Order, At: old.To.At}
}

func play(t *testing.T, p plan) (d doctor) {
	synctest.Test(t, func(t *testing.T) { d = playInBubble(t, p) })
	return d
}

func playInBubble(t *testing.T, p plan) doctor {
	r, err := runPlan(&checker.Env{Context: t.Context(), Log: slog.New(slog.DiscardHandler)}, p)
	if err != nil {
		t.Fatal(err)
	}
	d := doctor{r, r.Nodes[0], r.Nodes[1]}
	if d.second.Terms[0].Token < d.first.Terms[0].Token {
		d.first, d.second = d.second, d.first
	}
	return d
}

func TestAnUpsetExcusesAnOverlapOfOneLease(t *testing.T) {
	d := play(t, eventful)
	d.overlapAfterUpset(d.Timing.Lease)
	if err := d.checkOverlaps(); err != nil {
		t.Error(err)
	}
	d.Upsets = nil
	if d.checkOverlaps() == nil {
		t.Error("it passed without the upset")
	}
}

func TestATermThatIsHeardOfAfterItsEndOverlapsNoLaterOne(t *testing.T) {
	var d doctor
	synctest.Test(t, func(t *testing.T) {
		d = playInBubble(t, eventful)
		ended := d.first.Terms[0].term
		d.first.Terms = nil
		c := &candidate{record: d.record, nodeRecord: d.first}
		late := c.noteGain(ended)
		late.To = d.Now()
	})
	env := &checker.Env{Context: t.Context()}
	expectVerdict(t, judgeLock(env, d.record), "")
	expectVerdict(t, d.checkOverlaps(), "")

	// It still led when its grant arrived.
	d.first.grantOf(d.first.Terms[0]).To = d.Now()
	expectVerdict(t, judgeLock(env, d.record), "as those of one lock")
}

func TestOnlyARewindExcusesALowerToken(t *testing.T) {
	d := play(t, eventful)
	old, next := d.first.Terms[0], d.second.Terms[0]
	d.Writes = nil
	d.second.grantOf(next).Reply.Token = old.Token - 1
	next.Token = old.Token - 1
	d.Upsets = []*span{{old.LastSeen, old.To}}
	env := &checker.Env{Context: t.Context()}
	if judgeLock(env, d.record) == nil {
		t.Error("it passed after an upset that was no rewind")
	}
	d.Rewinds = d.Upsets
	if err := judgeLock(env, d.record); err != nil {
		t.Errorf("after a rewind: %v", err)
	}
}

func TestJudgeRejectsEachKindOfFault(t *testing.T) {
	for want, change := range map[string]func(doctor){
		"":                           func(doctor) {},
		"as those of one lock":       func(d doctor) { d.first.Terms[0].LastSeen.Order = d.second.Terms[0].From.Order + 1 },
		"writes as those":            func(d doctor) { d.Writes[0].Token, d.Writes[1].Token = d.Writes[1].Token, d.Writes[0].Token },
		"is not that of a lock":      func(d doctor) { d.first.Terms[0].Token = 1 },
		"though it had seen":         func(d doctor) { d.second.grantOf(d.second.Terms[0]).Peeked = 1000 },
		"not within a lease":         func(d doctor) { d.overlapAfterUpset(d.Timing.Lease + ms) },
		"but had no lease":           func(d doctor) { d.first.Terms[0].To.At += ms },
		"cause that does not hold":   func(d doctor) { d.first.Terms[0].Cause = consulview.ErrKeyLost.Error() },
		"a client saw this":          func(d doctor) { d.Breach("a client saw this") },
		"has the timeout 0s":         func(d doctor) { d.first.all(wire.Renew)[0].Timeout = 0 },
		"a consistent answer":        func(d doctor) { d.first.all(wire.Read)[0].Consistent = false },
		"lacks the values":           func(d doctor) { d.second.all(wire.Release)[0].Run = 0 },
		"asks for the TTL":           func(d doctor) { d.first.Calls[0].Settings.TTL = "" },
		"asks for the lock-delay":    func(d doctor) { d.first.Calls[0].Settings.LockDelay = "5s" },
		"a health check can end":     func(d doctor) { d.first.Calls[0].Settings.NodeChecks = nil },
		"but its calls succeeded":    func(d doctor) { d.first.Lifecycle[0].Failed = true },
		"after its renew call ended": func(d doctor) { d.second.all(wire.Renew)[3].From.At += ms },
		"after its read call ended":  func(d doctor) { d.first.failedReads()[3].From = d.first.failedReads()[2].To },
		"does not wait for a change": func(d doctor) { e := d.second.all(wire.Read)[1]; e.Index, e.Timeout = 0, d.Timing.CallTimeout },
		"waits on the index":         func(d doctor) { d.second.all(wire.Read)[1].Index-- },
		"it logged 0 warnings":       func(d doctor) { d.first.Warnings = 0 },
		"and 0 notices for 1 terms":  func(d doctor) { d.second.Notices = 0 },
		"without jitter": func(d doctor) {
			reads := d.first.failedReads()
			for i := 5; i < 12; i++ {
				reads[i].From.At = reads[i-1].To.At + 400*ms
				reads[i].To.At = reads[i].From.At
			}
		},
	} {
		d := play(t, eventful)
		change(d)
		expectVerdict(t, judgeRecord(&checker.Env{Context: t.Context()}, d.record), want)
	}
}

func TestJudgeRejectsAFloodOfReads(t *testing.T) {
	c := conduct{timing: defaultTiming}
	if err := c.checkRate(slices.Repeat([]*exchange{{}}, 4)); err != nil {
		t.Errorf("a burst of four: %v", err)
	}
	if c.checkRate(slices.Repeat([]*exchange{{}}, 5)) == nil {
		t.Error("five reads in one instant passed")
	}
}

func TestJudgeAllowsForTheRateLimitersRounding(t *testing.T) {
	c := conduct{nodeRecord: &nodeRecord{}, timing: defaultTiming}
	answered := &exchange{Call: wire.Call{Kind: wire.Read}, Reply: wire.Reply{OK: true, Session: "rival", Index: 7}}
	for late, passes := range map[time.Duration]bool{time.Nanosecond: true, ms: false} {
		next := &exchange{span: span{From: checker.Moment{At: c.MinBackoff + late}}, Call: wire.Call{Kind: wire.Read, Index: 7}}
		if err := c.checkBlocking([]*exchange{answered, next}); (err == nil) != passes {
			t.Errorf("a read that is %v late: %v", late, err)
		}
	}
}

func TestJudgeExpectsAWarningFromAWatchThatOutrunsStart(t *testing.T) {
	start := &lifecycleCall{span: span{To: checker.Moment{Order: 3}}, Run: 1}
	read := &exchange{span: span{To: checker.Moment{Order: 2}}, Call: wire.Call{Kind: wire.Read}, Run: 1}
	c := conduct{nodeRecord: &nodeRecord{Lifecycle: []*lifecycleCall{start}, Calls: []*exchange{read}}}
	expectVerdict(t, c.checkLog(), "it logged 0 warnings")
	c.Warnings = 1
	expectVerdict(t, c.checkLog(), "")
}

func TestCrowdsJudgeRejectsEachKindOfFault(t *testing.T) {
	for want, change := range map[string]func(*crowdRecord){
		"":                  func(*crowdRecord) {},
		"a client saw this": func(r *crowdRecord) { r.Breach("a client saw this") },
		"17 calls":          func(r *crowdRecord) { r.Calls++ },
		"49 watched":        func(r *crowdRecord) { r.Watches++ },
		"0 polled":          func(r *crowdRecord) { r.Polling = 0 },
		"33 kept":           func(r *crowdRecord) { r.Keepers++ },
	} {
		r := &crowdRecord{Views: 60, Watches: 48, Calls: 16, Keepers: 32, Polling: 12}
		change(r)
		expectVerdict(t, judgeCrowd(nil, r), want)
	}
}

// expectVerdict takes a part of the error's text, or "" for a pass.
func expectVerdict(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}
