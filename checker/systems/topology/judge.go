package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// A judge turns snapshots into states of the spec, and asks the spec about them.
type judge struct {
	plan       plan
	machine    *model.Machine
	invariants []string
	// nodes is the spec's N. It counts the hosts that are nodes, and then the IDs that they gave up.
	nodes int
}

func newJudge(env *checker.Env, p plan) (*judge, error) {
	j := &judge{plan: p, nodes: len(p.Seeds)}
	for _, s := range p.Steps {
		if s.Do == doReplace {
			j.nodes++
		}
	}
	constants := map[string]string{"N": strconv.Itoa(j.nodes), "C": strconv.Itoa(p.Clients), "Direct": tla.Bool(p.Direct).String()}
	m, err := model.Load(model.Source{
		FS: env.Files, Spec: "spec/tla/topology/MCTopology.tla", Config: "spec/tla/topology/Churn.cfg", Constants: constants,
	})
	if err != nil {
		return nil, &verdict.InputError{Err: err}
	}
	j.invariants = slices.Clone(m.Invariants())
	if p.tree() {
		j.invariants = append(j.invariants, "ShortestDistance")
	}
	j.machine, err = m.NewMachine()
	return j, err
}

// checkQuiet names the first of the spec's invariants that a snapshot breaks, or what else is wrong with it.
func (j *judge) checkQuiet(s snapshot) error {
	state, err := j.stateOf(s, harm{Blocked: s.Blocked})
	if err != nil {
		return err
	}
	for _, name := range j.invariants {
		holds, err := j.ask(name, state)
		if err != nil {
			return err
		}
		if !holds.Bool() {
			return fmt.Errorf("the quiet cluster breaks %s:%s", name, s.describe())
		}
	}
	for _, a := range s.Hosts {
		sources, err := j.ask("Sources", state, j.number(a.Host))
		if err != nil {
			return err
		}
		if err := s.checkBooks(a, s.idsOf(sources)); err != nil {
			return fmt.Errorf("%s: %w", a.ID, err)
		}
	}
	return nil
}

// checkDrops is NoFalseDown. A member counts as healthy if it would have been with all of the
// faults between two snapshots at once.
func (j *judge) checkDrops(before, after snapshot) error {
	state, err := j.stateOf(before, after.Harm)
	if err != nil {
		return err
	}
	for _, d := range after.Drops {
		healthy, err := j.ask("Healthy", state, j.number(d.Host))
		if err != nil {
			return err
		}
		if slices.Contains(before.idsOf(healthy), d.Member) {
			return fmt.Errorf("host %d reported %s down, which was healthy throughout, against NoFalseDown", d.Host, d.Member)
		}
	}
	return nil
}

func (j *judge) ask(name string, state model.State, args ...int) (tla.Value, error) {
	operator, err := j.machine.Operator(name)
	if err != nil {
		return tla.Value{}, err
	}
	refs := make([]model.Ref, len(args))
	for i, arg := range args {
		if refs[i], err = j.machine.Intern(tla.Int(arg)); err != nil {
			return tla.Value{}, err
		}
	}
	result, err := operator.Eval(state, refs...)
	if err != nil {
		return tla.Value{}, err
	}
	return j.machine.Value(result), nil
}

// number returns the spec's name for a host.
func (j *judge) number(host int) int {
	if host > len(j.plan.Seeds) {
		return host - len(j.plan.Seeds) + j.nodes
	}
	return host
}

// stateOf returns a snapshot as a state in which nothing is in flight, and the harm has been done.
func (j *judge) stateOf(s snapshot, h harm) (model.State, error) {
	callers := j.nodes + j.plan.Clients
	repeat := func(v tla.Value, count int) []tla.Value { return slices.Repeat([]tla.Value{v}, count) }
	table := func(v tla.Value, rows int) tla.Value { return tla.Seq(repeat(tla.Seq(repeat(v, j.nodes)...), rows)...) }

	all := make([]*rows, callers)
	for i := range all {
		all[i] = blankRows(j.nodes)
	}
	seeds := repeat(tla.Set(), callers)
	hears := repeat(tla.Set(), callers)
	numbers := newNumbering(s, len(j.plan.Seeds), j.nodes)
	var running, blocked []tla.Value
	for _, a := range s.Hosts {
		n := j.number(a.Host)
		if err := all[n-1].fill(a.Members, nil, a.Bridges, a.Client, numbers.of); err != nil {
			return 0, fmt.Errorf("%s: %w", a.ID, err)
		}
		for i, opened := range all[n-1].bridge {
			if opened.Int() > 0 {
				all[n-1].conn[i] = tla.String("open")
			}
		}
		seeds[n-1] = setOf(a.Seeds, a.Host)
		if j.plan.Beacons && !a.Client {
			hears[n-1] = setOf(j.plan.nodes(), a.Host)
		}
		if !slices.Contains(h.Stopped, a.Host) {
			running = append(running, tla.Int(n))
		}
	}
	for _, r := range h.Blocked {
		blocked = append(blocked, tla.Seq(tla.Int(j.number(r.From)), tla.Int(j.number(r.To))))
	}

	state := stateOfRows(all)
	state["shape"] = tla.Record(map[string]tla.Value{"seeds": tla.Seq(seeds...), "hears": tla.Seq(hears...)})
	state["running"] = tla.Set(running...)
	state["blocked"] = tla.Set(blocked...)
	for _, name := range []string{"apart", "paused", "ignored"} {
		state[name] = tla.Set()
	}
	state["excused"] = tla.Seq(repeat(tla.Set(), j.nodes)...)
	state["hushed"] = state["excused"]
	state["disputes"] = table(tla.Set(), j.nodes)
	state["via"] = table(tla.Int(0), j.nodes)
	state["newest"] = state["via"]
	state["faults"] = tla.Int(0)
	return j.machine.StateOf(state)
}

func setOf(hosts []int, except int) tla.Value {
	var members []tla.Value
	for _, host := range hosts {
		if host != except {
			members = append(members, tla.Int(host))
		}
	}
	return tla.Set(members...)
}

// A numbering gives each ID a node of the spec. An ID that a running node has gets that node's
// host, and any other gets a node that is not running.
type numbering struct {
	known map[string]int
	free  []int
}

func newNumbering(s snapshot, hosts, nodes int) *numbering {
	numbers := &numbering{known: map[string]int{}}
	for n := 1; n <= nodes; n++ {
		i := slices.IndexFunc(s.Hosts, func(a sight) bool { return a.Host == n })
		if i >= 0 && n <= hosts {
			numbers.known[s.Hosts[i].ID] = n
		} else {
			numbers.free = append(numbers.free, n)
		}
	}
	return numbers
}

func (numbers *numbering) of(id, _ string) (int, error) {
	if _, ok := numbers.known[id]; !ok {
		if len(numbers.free) == 0 {
			return 0, fmt.Errorf("there never was a node %q", id)
		}
		numbers.known[id] = numbers.free[0]
		numbers.free = numbers.free[1:]
	}
	return numbers.known[id], nil
}

// idsOf returns the IDs of a set of running nodes.
func (s snapshot) idsOf(nodes tla.Value) []string {
	var found []string
	for _, a := range s.Hosts {
		if !a.Client && nodes.Has(tla.Int(a.Host)) {
			found = append(found, a.ID)
		}
	}
	return found
}

func (s snapshot) describe() string {
	var text strings.Builder
	for _, a := range s.Hosts {
		fmt.Fprintf(&text, "\n%s has bridges to %v, and lists", a.ID, ids(a.Bridges))
		for _, m := range a.Members {
			fmt.Fprintf(&text, " %s#%d@%d", m.ID, m.Incarnation, m.Distance)
			if m.Suspect {
				text.WriteString("?")
			}
		}
	}
	fmt.Fprintf(&text, "\n(ID#incarnation@distance, with ? for a suspect.) These routes are blocked: %v", s.Blocked)
	return text.String()
}
