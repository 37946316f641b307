package topology

import (
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/topology"
)

var pairPlan = plan{Seeds: [][]int{{}, {1}}, Clients: 1, Direct: true}

// quietPair is two bridged nodes and a client, with nothing wrong.
func quietPair() snapshot {
	at := func(host, distance int) topology.Member {
		return topology.Member{ID: name(host), Addr: addr(host), Incarnation: 1, Distance: distance}
	}
	list := func(members ...topology.Member) []topology.Member { return members }
	return snapshot{Hosts: []sight{
		{Host: 1, ID: name(1), Addr: addr(1), Members: list(at(1, 0), at(2, 1)), Bridges: list(at(2, 1))},
		{Host: 2, ID: name(2), Addr: addr(2), Members: list(at(1, 1), at(2, 0)), Bridges: list(at(1, 1)), Seeds: []int{1}},
		{Host: 3, ID: name(3), Client: true, Members: list(at(1, 1), at(2, 2)), Bridges: list(at(1, 1))},
	}}
}

func at(order int) checker.Moment { return checker.Moment{Order: order} }

func judgePair(t *testing.T, quiet ...snapshot) error {
	env := &checker.Env{Context: t.Context(), Files: os.DirFS("../../..")}
	views := []*viewLog{{Name: "n1", Lines: []*viewLine{{From: at(1), To: at(2)}}}}
	return judgeChurn(env, &record{Plan: pairPlan, Quiet: quiet, Views: views})
}

func TestQuietClusterIsJudged(t *testing.T) {
	if err := judgePair(t, quietPair()); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		want  string
		spoil func(*snapshot)
	}{
		{"breaks Complete", func(s *snapshot) { s.Hosts[0].Members = s.Hosts[0].Members[:1] }},
		{"breaks Complete", func(s *snapshot) { s.Hosts[0].Members[1].Suspect = true }},
		{"breaks Accurate", func(s *snapshot) {
			s.Hosts = s.Hosts[:1]
			s.Hosts[0].Bridges = nil
		}},
		{"breaks Accurate", func(s *snapshot) { s.Blocked = []route{{1, 2}, {2, 1}} }},
		{"breaks Bridged", func(s *snapshot) { s.Hosts[1].Bridges = nil }},
		{"breaks DirectOnly", func(s *snapshot) { s.Hosts[1].Seeds = nil }},
		{"breaks NoSelfBridge", func(s *snapshot) { s.Hosts[0].Bridges = s.Hosts[0].Members }},
		{"breaks ClientsFollow", func(s *snapshot) { s.Hosts[2].Members = s.Hosts[2].Members[:1] }},
		{"breaks ClientsFollow", func(s *snapshot) { s.Blocked = []route{{3, 1}} }},
		{"breaks ClientsFollow", func(s *snapshot) { s.Hosts[2].Bridges = s.Hosts[2].Members }},
		{"breaks Current", func(s *snapshot) { s.Hosts[0].Members[1].Incarnation++ }},
		{"breaks Current", func(s *snapshot) { s.Hosts[2].Members[1].Incarnation++ }},
		{"breaks TrueDistance", func(s *snapshot) { s.Hosts[0].Members[1].Distance++ }},
		{"breaks BoundedDistance", func(s *snapshot) { s.Hosts[0].Members[1].Distance = 4 }},
		{"never was a node", func(s *snapshot) { s.Hosts[0].Members[1].ID = "ghost" }},
		{"but that node", func(s *snapshot) { s.Hosts[0].Members[1].Addr = addr(9) }},
		{"but that node", func(s *snapshot) { s.Hosts[2].Members[1].Meta = "stale" }},
		{"have forgotten", func(s *snapshot) { s.Hosts[2].Departed = s.Hosts[1].Members }},
		{"its counters", func(s *snapshot) { s.Hosts[0].Stats.Invalid++ }},
	} {
		s := quietPair()
		test.spoil(&s)
		if err := judgePair(t, s); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want an error with %q", err, test.want)
		}
	}
}

func TestDropsAreJudged(t *testing.T) {
	for _, test := range []struct {
		name  string
		harm  harm
		legal bool
	}{
		{"nothing was wrong", harm{}, false},
		{"only the client was cut off", harm{Blocked: []route{{3, 1}}}, false},
		{"the member was restarted", harm{Stopped: []int{2}}, true},
		{"the two were severed", harm{Blocked: []route{{1, 2}, {2, 1}}}, true},
	} {
		after := quietPair()
		after.Harm = test.harm
		after.Drops = []drop{{Host: 1, Member: name(2)}}
		err := judgePair(t, quietPair(), after)
		if (err == nil) != test.legal || err != nil && !strings.Contains(err.Error(), "NoFalseDown") {
			t.Errorf("%s: %v", test.name, err)
		}
	}
}

func TestViewIsJudged(t *testing.T) {
	event := func(from, to int, number uint64, up bool) *viewLine {
		return &viewLine{From: at(from), To: at(to), Number: number, Event: &topology.Event{Up: up, Member: topology.Member{ID: "a"}}}
	}
	read := func(from int, members ...string) *viewLine {
		return &viewLine{From: at(from), To: at(from + 1), Members: members}
	}
	env := &checker.Env{Context: t.Context(), Files: os.DirFS("../../..")}
	for _, test := range []struct {
		name  string
		lines []*viewLine
		legal bool
	}{
		{"reads on both sides of an event", []*viewLine{event(1, 9, 1, true), read(2), read(4, "a")}, true},
		{"a read goes back", []*viewLine{event(1, 9, 1, true), read(2, "a"), read(4)}, false},
		{"a read lags behind its event", []*viewLine{event(1, 2, 1, true), read(3)}, false},
		{"a change has no event", []*viewLine{read(1, "a")}, false},
		{"events are swapped", []*viewLine{event(1, 3, 1, false), event(2, 4, 2, true)}, false},
	} {
		err := checkViews(env, []*viewLog{{Name: "n1", Lines: test.lines}})
		if (err == nil) != test.legal || err != nil && !strings.Contains(err.Error(), "no order") {
			t.Errorf("%s: %v", test.name, err)
		}
	}
}
