package topology

import (
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/topology"
)

// quietPair is two bridged nodes and a client, with nothing wrong.
func quietPair() snapshot {
	at := func(host, distance int) topology.Member {
		return topology.Member{ID: name(host), Addr: addr(host), Incarnation: 1, Distance: distance}
	}
	list := func(members ...topology.Member) []topology.Member { return members }
	return snapshot{Hosts: []sight{
		{ID: name(1), Addr: addr(1), Members: list(at(1, 0), at(2, 1)), Bridges: list(at(2, 1))},
		{ID: name(2), Addr: addr(2), Members: list(at(1, 1), at(2, 0)), Bridges: list(at(1, 1)), Seeds: []string{addr(1)}},
		{ID: name(3), Client: true, Members: list(at(1, 1), at(2, 2)), Bridges: list(at(1, 1))},
	}}
}

func TestQuietClusterIsJudged(t *testing.T) {
	if err := quietPair().check(); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*snapshot){
		"Complete":       func(s *snapshot) { s.Hosts[0].Members = s.Hosts[0].Members[:1] },
		"Accurate":       func(s *snapshot) { s.Hosts = s.Hosts[:1] },
		"Bridged":        func(s *snapshot) { s.Hosts[1].Bridges = nil },
		"ClientsFollow":  func(s *snapshot) { s.Hosts[2].Members = s.Hosts[2].Members[:1] },
		"within reach":   func(s *snapshot) { s.Hosts[2].Apart = true },
		"but that node":  func(s *snapshot) { s.Hosts[0].Members[1].Incarnation++ },
		"at distance 2":  func(s *snapshot) { s.Hosts[0].Members[1].Distance++ },
		"have forgotten": func(s *snapshot) { s.Forgotten, s.Hosts[0].Departed = true, s.Hosts[1].Members },
		"its counters":   func(s *snapshot) { s.Hosts[0].Stats.Invalid++ },
	} {
		s := quietPair()
		spoil(&s)
		if err := s.check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}

func TestViewIsJudged(t *testing.T) {
	event := func(from, to int64, number uint64, up bool) *viewLine {
		return &viewLine{From: from, To: to, Number: number, Event: &topology.Event{Up: up, Member: topology.Member{ID: "a"}}}
	}
	read := func(from int64, members ...string) *viewLine {
		return &viewLine{From: from, To: from + 1, Members: members}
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
