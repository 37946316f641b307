package checker

import (
	"context"
	"fmt"

	"github.com/lockstep/lockstep/model/tla"
)

// Over returns the function [x \in domain |-> at(x)].
func Over(domain []tla.Value, at func(tla.Value) tla.Value) tla.Value {
	pairs := make([]tla.Pair, len(domain))
	for i, x := range domain {
		pairs[i] = tla.Pair{Key: x, Value: at(x)}
	}
	return tla.Function(pairs...)
}

// Where returns the set {x \in domain : holds(x)}.
func Where(domain []tla.Value, holds func(tla.Value) bool) tla.Value {
	var members []tla.Value
	for _, x := range domain {
		if holds(x) {
			members = append(members, x)
		}
	}
	return tla.Set(members...)
}

// PerNode observes one node at a time, and returns each variable that observe names as a
// function over the nodes. Add the other variables to the result. An error names its node.
func PerNode(nodes []tla.Value, observe func(node tla.Value) (tla.State, error)) (tla.State, error) {
	columns := map[string][]tla.Pair{}
	for _, node := range nodes {
		row, err := observe(node)
		if err != nil {
			return nil, fmt.Errorf("node %v: %w", node, err)
		}
		for variable, value := range row {
			if columns[variable] == nil {
				columns[variable] = make([]tla.Pair, 0, len(nodes))
			}
			columns[variable] = append(columns[variable], tla.Pair{Key: node, Value: value})
		}
	}
	state := make(tla.State, 2*len(columns)) // with room for the others
	for variable, column := range columns {
		state[variable] = tla.Function(column...)
	}
	return state, nil
}

// NoWait returns a context that has ended. Give it to a call that would wait for an event, to
// take only what is there already.
func NoWait() context.Context { return ended }

// ended is made outside every synctest bubble, so that all of them can use it.
var ended = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()
