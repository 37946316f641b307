package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
	"github.com/lockstep/lockstep/spec"
)

var builtins = map[string]string{
	"register": "tla/register/Register.tla",
	"kv":       "tla/kv/KV.tla",
	"lock":     "tla/lock/Lock.tla",
}

// A stepper that has grown beyond this is not kept for the next history.
const maxIdleBytes = 32 << 20

// Spec is a sequential TLA+ spec. It is safe for concurrent use.
//
// It has Init, and an action for each operation's name: AddMember, or else
// AddMemberOp, for "add-member". An action's parameters are any of process, key,
// value (the call's) and result (the completion's). Where the result is unknown,
// an action that takes it gives way to AddMemberUnknown. If the spec defines
// PerKey == TRUE, it describes one key, and each key is checked on its own.
type Spec struct {
	model       *model.Model
	builtin     bool
	perKey      bool
	modelValues map[string]bool // strings with these texts stand for the spec's model values
	idle        sync.Pool       // of *stepper
}

// Builtins lists the names that Builtin knows.
func Builtins() []string { return slices.Sorted(maps.Keys(builtins)) }

// Builtin loads the register, kv or lock spec.
func Builtin(name string) (*Spec, error) {
	path, known := builtins[name]
	if !known {
		return nil, fmt.Errorf("no built-in spec is called %q%s: there are %s", name, suggest.Hint(name, Builtins()), strings.Join(Builtins(), ", "))
	}
	s, err := Load(context.Background(), model.Source{FS: spec.FS, Spec: path})
	if err != nil {
		return nil, err
	}
	s.builtin = true
	return s, nil
}

// Notes say where the spec's PlusCal algorithm and its stored translation disagree, as [model.Model.Notes] does.
func (s *Spec) Notes() []string { return s.model.Notes() }

// Load loads a spec that follows the convention of [Spec]. The end of ctx interrupts its Init.
func Load(ctx context.Context, source model.Source) (*Spec, error) {
	source.DefaultInit = true
	m, err := model.Load(source)
	if err != nil {
		return nil, err
	}
	if err := m.Prepare(ctx); err != nil {
		return nil, err
	}
	s := &Spec{model: m, modelValues: map[string]bool{}}
	for _, constant := range m.Constants() {
		s.findModelValues(constant)
	}
	first, err := newStepper(ctx, s)
	if err != nil {
		return nil, err
	}
	defer s.release(first)
	s.perKey, err = first.isPerKey()
	return s, err
}

func (s *Spec) findModelValues(v tla.Value) {
	if v.Kind() == tla.KindModelValue && !v.Equal(Null) {
		s.modelValues[v.Text()] = true
	}
	for _, part := range slices.Concat(v.Members(), v.Items()) {
		s.findModelValues(part)
	}
}

// adapt reads a history's value as the spec would have it.
func (s *Spec) adapt(v tla.Value) tla.Value {
	switch {
	case len(s.modelValues) == 0:
	case v.Kind() == tla.KindString && s.modelValues[v.Text()]:
		return tla.ModelValue(v.Text())
	case v.Kind() == tla.KindSet:
		members := make([]tla.Value, v.Len())
		for i, member := range v.Members() {
			members[i] = s.adapt(member)
		}
		return tla.Set(members...)
	case v.Kind() == tla.KindFunction:
		var pairs []tla.Pair
		for key, value := range v.Pairs() {
			pairs = append(pairs, tla.Pair{Key: s.adapt(key), Value: s.adapt(value)})
		}
		return tla.Function(pairs...)
	}
	return orNull(v)
}

func (s *Spec) acquire(ctx context.Context) (*stepper, error) {
	idle, ok := s.idle.Get().(*stepper)
	if ok {
		idle.detach = idle.machine.StopWith(ctx)
		return idle, nil
	}
	return newStepper(ctx, s)
}

func (s *Spec) release(x *stepper) {
	if x.detach() && x.bytes() < maxIdleBytes {
		s.idle.Put(x)
	}
}

// actionName turns "add-member" into AddMember.
func actionName(f string) string {
	var name strings.Builder
	for _, word := range strings.FieldsFunc(f, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		initial, size := utf8.DecodeRuneInString(word)
		name.WriteRune(unicode.ToUpper(initial))
		name.WriteString(word[size:])
	}
	return name.String()
}
