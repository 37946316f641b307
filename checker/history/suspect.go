package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/tla"
)

// A file that was saved by another convention than the spec's can get either verdict
// by accident. The functions here look for what the spec's actions would not read.

// usage is what a spec's actions make of the values in a history.
type usage struct {
	keyedReads bool // an action that takes no value is called with [key null]
	onlyCas    bool
	plainCas   bool       // some cas has a value that cannot be [key [expected new]]
	nullWrites bool       // an action that needs a value gets none
	anyValue   bool       // some call or answer has one
	missedCas  *operation // is recorded as ok, with the answer false
	unread     []string   // the operations with an answer that no action takes
}

func (s *Spec) usageOf(ctx context.Context, operations []operation) (usage, error) {
	x, err := s.acquire(ctx)
	if err != nil {
		return usage{}, err
	}
	defer s.release(x)
	u := usage{onlyCas: true}
	for i := range operations {
		op := &operations[i]
		if op.failed {
			continue
		}
		action, err := x.action(op.call.F, op.certain)
		if err != nil {
			return usage{}, lineError(op.firstLine(), err)
		}
		u.add(op, action.Params)
	}
	return u, nil
}

func (u *usage) add(op *operation, parameters []string) {
	takes := func(name string) bool { return slices.Contains(parameters, name) }
	value := orNull(op.call.Value)
	answer := Null
	if op.certain {
		answer = orNull(op.completion.Value)
	}
	isCas := actionName(op.call.F) == "Cas"
	u.onlyCas = u.onlyCas && isCas
	u.plainCas = u.plainCas || isCas && (!isPair(value) || !isPair(value.Items()[1]))
	u.keyedReads = u.keyedReads || !takes("value") && isPair(value) && value.Items()[1].Equal(Null)
	// An action that also takes the process, as a lock's do, may let that stand in for the value.
	u.nullWrites = u.nullWrites || takes("value") && !takes("process") && value.Equal(Null)
	u.anyValue = u.anyValue || !value.Equal(Null) || !answer.Equal(Null)
	if takes("result") || answer.Equal(Null) || answer.Equal(value) {
		return
	}
	if isCas && answer.Equal(tla.Bool(false)) && u.missedCas == nil {
		u.missedCas = op
	}
	if !slices.Contains(u.unread, op.call.F) {
		u.unread = append(u.unread, op.call.F)
	}
}

// pairsAreCas reports whether the values are pairs only because a cas takes [expected new].
func (u *usage) pairsAreCas() bool { return u.onlyCas && u.plainCas }

// checkSaved is Check for a history that someone else recorded.
func (s *Spec) checkSaved(ctx context.Context, h History, o Options) (Result, error) {
	operations, err := o.operations(h)
	if err != nil {
		return Result{}, err
	}
	u, err := s.usageOf(ctx, operations)
	if err != nil {
		return resultOf(ctx, err)
	}
	keyed := !o.Independent && mayHoldKeys(operations)
	switch {
	case keyed && u.keyedReads:
		// A read has no use for [key null], so even a pass would be an accident.
		return Result{}, errKeyedValues
	case u.missedCas != nil && s.builtin:
		return Result{}, lineError(u.missedCas.lastLine(), errors.New("the cas is ok, but its answer is false: record one that missed as fail"))
	}
	result, err := s.check(ctx, operations, o)
	switch {
	case keyed && s.builtin && !u.pairsAreCas() && result.Verdict == Violation:
		// With no read to tell by, pairs may be plain values, so a pass stands. But
		// a violation is what several keys give when they are taken for one object.
		return Result{}, errKeyedValues
	case result.Verdict != Linearizable:
		return result, err
	case u.nullWrites && !u.anyValue:
		return Result{Verdict: Incomplete, Explanation: "no operation has a value, so nothing was compared: arguments and answers belong in the field value"}, nil
	}
	if len(u.unread) > 0 {
		result.Explanation += fmt.Sprintf("\nthe answers to %s were not checked, since the spec's actions for them take no result", brief(strings.Join(u.unread, ", ")))
	}
	if listed := slices.Concat(s.model.Invariants(), s.model.Properties()); len(listed) > 0 && !s.builtin {
		result.Explanation += "\nthe spec's own invariants and properties were not checked: " + strings.Join(listed, ", ")
	}
	return result, nil
}
