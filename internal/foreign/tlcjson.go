package foreign

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// readTLCJSON reads what -dumpTrace json writes: numbered states, and [from, action, to] edges between them.
func readTLCJSON(graph itf.JSON) (*Trace, error) {
	states, ok := graph.Field("state").Items()
	if !ok {
		return nil, errors.New(`not a counterexample of TLC's: it has no array "state"`)
	}
	if err := graph.Check(); err != nil {
		return nil, err
	}
	t := &Trace{steps: make([]step, len(states)), fromTLC: true, hidesFault: true}
	for i, numbered := range states {
		index, state := t.numbered(numbered)
		if index < 0 || t.steps[index].state != nil {
			return nil, fmt.Errorf(`item %d of "state" must be [number, state], with a number of its own from 1 to %d`, i+1, len(states))
		}
		t.steps[index].state = map[string]itf.JSON{}
		for name, value := range state.Fields() {
			loose, err := loosen(parseKeys(value.Value()))
			if err != nil {
				return nil, err
			}
			t.steps[index].state[name] = loose
		}
	}
	edges, _ := graph.Field("action").Items()
	for i, edge := range edges {
		if !t.addEdge(edge) {
			return nil, fmt.Errorf(`item %d of "action" must be [from, action, to], between states of the trace`, i+1)
		}
	}
	return t, nil
}

// numbered reads [number, state]. The index is -1 if the pair is no such thing.
func (t *Trace) numbered(pair itf.JSON) (index int, state itf.JSON) {
	if parts, _ := pair.Items(); len(parts) == 2 && parts[1].IsObject() {
		if n, _ := parts[0].Int(); n >= 1 && n <= len(t.steps) {
			return n - 1, parts[1]
		}
	}
	return -1, itf.JSON{}
}

// addEdge notes an edge's action as a hint, and reports whether the edge is well formed.
func (t *Trace) addEdge(edge itf.JSON) bool {
	parts, _ := edge.Items()
	if len(parts) != 3 {
		return false
	}
	from, _ := t.numbered(parts[0])
	to, _ := t.numbered(parts[2])
	if from < 0 || to < 0 {
		return false
	}
	var h hint
	h.name, _ = parts[1].Field("name").Text()
	parameters, _ := parts[1].Field("parameters").Items()
	for _, parameter := range parameters {
		name, _ := parameter.Text()
		h.args = append(h.args, parts[1].Field("context").Field(name))
	}
	if to <= from {
		t.loop = &loop{to: to, hint: h}
	} else {
		t.steps[to].hint = h
	}
	return true
}

// parseKeys restores the keys that TLC had to write as text, such as "<<n1, n2>>".
func parseKeys(v tla.Value) tla.Value {
	if v.Kind() != tla.KindFunction {
		return v
	}
	var pairs []tla.Pair
	for key, image := range v.Pairs() {
		parsed, rest, err := model.CutValue(key.Text())
		if err == nil && rest == "" && (parsed.Kind() == tla.KindSet || parsed.Kind() == tla.KindFunction) {
			key = parsed
		}
		pairs = append(pairs, tla.Pair{Key: key, Value: parseKeys(image)})
	}
	return tla.Function(pairs...)
}
