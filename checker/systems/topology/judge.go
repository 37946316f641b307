package topology

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/memo"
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

// models holds the spec for each size and mode of cluster.
var models memo.Map[*model.Model]

func newJudge(env *checker.Env, p plan) (*judge, error) {
	replacements := lists.Where(p.Steps, func(s step) bool { return s.Do == doReplace })
	j := &judge{plan: p, nodes: len(p.Seeds) + len(replacements)}
	constants := map[string]string{"N": strconv.Itoa(j.nodes), "C": strconv.Itoa(p.Clients), "Direct": tla.Bool(p.Direct).String()}
	source := model.Source{FS: env.Files, Spec: "spec/tla/topology/MCTopology.tla", Config: "spec/tla/topology/Churn.cfg", Constants: constants}
	m, err := models.Get(fmt.Sprint(constants), func() (*model.Model, error) { return model.Load(source) })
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
	callers := lists.Map(upTo(j.nodes+j.plan.Clients), tla.Int)
	sights := map[int]sight{} // by the spec's name, of the hosts that run
	for _, a := range s.Hosts {
		sights[j.number(a.Host)] = a
	}
	numbers := newNumbering(sights, j.nodes)
	all := newGrid(len(callers), j.nodes)
	for i, r := range all.rows {
		a := sights[i+1]
		if err := r.fill(a.Members, nil, a.Bridges, a.Client, numbers.of); err != nil {
			return 0, fmt.Errorf("%s: %w", a.ID, err)
		}
		for to, opened := range r.bridge.items {
			if opened.Int() > 0 {
				r.conn.items[to] = tla.String("open")
			}
		}
	}
	state := all.state()
	seeds := checker.Over(callers, func(n tla.Value) tla.Value { return setOf(sights[n.Int()].Seeds, sights[n.Int()].Host) })
	hears := checker.Over(callers, func(n tla.Value) tla.Value {
		a, runs := sights[n.Int()]
		if !runs || a.Client || !j.plan.Beacons {
			return tla.Set()
		}
		return setOf(upTo(len(j.plan.Seeds)), a.Host)
	})
	state["shape"] = tla.Record(tla.State{"seeds": seeds, "hears": hears})
	state["running"] = checker.Where(callers, func(n tla.Value) bool {
		a, runs := sights[n.Int()]
		return runs && !slices.Contains(h.Stopped, a.Host)
	})
	pair := func(r route) tla.Value { return tla.Seq(tla.Int(j.number(r.From)), tla.Int(j.number(r.To))) }
	state["blocked"] = tla.Set(lists.Map(h.Blocked, pair)...)

	// The rest is as it would be if nothing had happened.
	each := func(v tla.Value) tla.Value { return tla.Seq(slices.Repeat([]tla.Value{v}, j.nodes)...) }
	for _, name := range []string{"apart", "paused", "ignored"} {
		state[name] = tla.Set()
	}
	state["excused"] = each(tla.Set())
	state["hushed"] = each(tla.Set())
	state["disputes"] = each(each(tla.Set()))
	state["via"] = each(each(tla.Int(0)))
	state["newest"] = each(each(tla.Int(0)))
	state["faults"] = tla.Int(0)
	return j.machine.StateOf(state)
}

func setOf(hosts []int, except int) tla.Value {
	return tla.Set(lists.Map(lists.Without(hosts, []int{except}), tla.Int)...)
}

// A numbering gives each ID a node of the spec. An ID that a running node has gets that node's
// host, and any other gets a node that is not running.
type numbering struct {
	known map[string]int
	free  []int
}

func newNumbering(sights map[int]sight, nodes int) *numbering {
	numbers := &numbering{known: map[string]int{}}
	for n := 1; n <= nodes; n++ {
		if a, runs := sights[n]; runs {
			numbers.known[a.ID] = n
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
