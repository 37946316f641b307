package reference

import (
	"context"
	"fmt"
	"io"
	"reflect"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/tla"
)

// setting is one way to run the engine.
type setting struct {
	name       string
	tuning     eval.Tuning
	thresholds search.Thresholds
	workers    int
	output     io.Writer
	shares     *search.Shares // nil in memory
}

const (
	memoryLimit = 1 << 28
	highest     = 1 << 20
)

var extremes = []int64{0, highest}

func defaultSetting() setting {
	return setting{name: "the defaults", tuning: eval.DefaultTuning(), thresholds: search.DefaultThresholds(), workers: 1}
}

// knob is a field of a setting. They are found by reflection, so that none can be added without being tested.
type knob struct {
	name  string
	field reflect.Value
}

func (s *setting) knobs() (list []knob) {
	for _, group := range []reflect.Value{reflect.ValueOf(&s.tuning).Elem(), reflect.ValueOf(&s.thresholds).Elem()} {
		for i := range group.NumField() {
			list = append(list, knob{group.Type().Field(i).Name, group.Field(i)})
		}
	}
	return list
}

func (s *setting) turn(k knob, to int64) {
	switch {
	case k.field.Kind() == reflect.Bool:
		k.field.SetBool(to > 0)
	case k.name == "BatchStates":
		k.field.SetInt(max(to, 1))
	default:
		k.field.SetInt(to)
	}
	s.name += fmt.Sprintf(", %s %v", k.name, k.field)
}

// tunedSetting starts with the code for large models, which generated specs are too small to reach.
func tunedSetting() setting {
	s := defaultSetting()
	s.name = "tuned code"
	s.thresholds.WarmUpStates = 0
	return s
}

// fixedMixes returns the defaults, tuned code, and all knobs at each extreme.
func fixedMixes() []setting {
	settings := []setting{defaultSetting(), tunedSetting()}
	for _, extreme := range extremes {
		all := tunedSetting()
		for _, k := range all.knobs() {
			all.turn(k, extreme)
		}
		settings = append(settings, all)
	}
	return settings
}

func drawMix(t *rapid.T) setting {
	mixed := tunedSetting()
	mixed.workers = rapid.SampledFrom([]int{1, 1, 1, 2}).Draw(t, "workers")
	for _, k := range mixed.knobs() {
		mixed.turn(k, rapid.SampledFrom([]int64{0, 1, 2, 7, 60, highest}).Draw(t, k.name))
	}
	return mixed
}

// singles has each knob alone at each extreme.
var singles = func() (settings []setting) {
	plain := tunedSetting()
	for _, extreme := range extremes {
		for i := range plain.knobs() {
			one := tunedSetting()
			one.turn(one.knobs()[i], extreme)
			if one.tuning != plain.tuning || one.thresholds != plain.thresholds {
				settings = append(settings, one)
			}
		}
	}
	return settings
}()

func (s setting) check(ctx context.Context, program *ir.Program, deadlock bool) search.Outcome {
	run := search.BreadthFirst
	if s.shares != nil {
		run = s.checkOnDisk
	}
	return run(ctx, eval.Analyse(program, s.tuning), search.Options{
		Settings: eval.Settings{Deadlock: deadlock, Output: s.output}, Thresholds: s.thresholds, Workers: s.workers, MaxMemory: memoryLimit,
	})
}

// operator returns a function that evaluates a definition in a state.
func (s setting) operator(program *ir.Program, name string) func(tla.State) (tla.Value, error) {
	run := eval.NewRun(eval.Analyse(program, s.tuning), flat.NewBudget(memoryLimit), eval.Settings{})
	e := run.NewEvaluator(s.thresholds.WarmUpStates == 0)
	formula := e.Operator(must(program.Lookup(name))).Formula
	return func(state tla.State) (result tla.Value, err error) {
		isCanonical := true
		err = e.Try(func() {
			for i, variable := range program.Variables {
				e.Current[i] = e.Import(state[variable])
			}
			id := formula.Value()
			result = e.Export(id, nil)
			isCanonical = e.Import(result) == id
		})
		if !isCanonical {
			err = fmt.Errorf("%s has two IDs", result)
		}
		return result, err
	}
}
