package audit

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// version is one configuration, before or after the change.
type version struct {
	*model.Model
	config model.Configuration
}

func loadVersion(s *checker.Suite, setup checker.Setup) (version, error) {
	m, err := s.Load(setup)
	if err != nil {
		return version{}, err
	}
	return version{m, m.Configuration()}, nil
}

// limits lists the formulas that say which behaviours are searched, by the configuration's keyword.
func (v version) limits() map[string][]string {
	given := func(name string) []string {
		if name == "" {
			return nil
		}
		return []string{name}
	}
	c := v.config
	return map[string][]string{
		"SPECIFICATION": given(c.Specification), "INIT": given(c.Init), "NEXT": given(c.Next),
		"CONSTRAINT": c.Constraints, "ACTION_CONSTRAINT": c.ActionConstraints, "VIEW": given(c.View), "SYMMETRY": given(c.Symmetry),
	}
}

// promises lists all that a search checks.
func (v version) promises() []string { return append(promises(v.Model), v.config.Postconditions...) }

func (v version) defines(name string) bool {
	_, err := v.Definition(name)
	return err == nil
}

// runs reports whether an operator of the root module is a part of the next-state relation.
func (v version) runs(name string) bool {
	return name == v.config.Next || v.uses(cmp.Or(v.config.Specification, v.config.Next), name)
}

// uses reports whether a formula depends on a constant or an operator of the root module.
func (v version) uses(formula, name string) bool {
	definition, err := v.Definition(formula)
	return err == nil && slices.Contains(definition.Uses, name)
}

// isBoundedBy reports whether a constant has a say in which behaviours are searched.
func (v version) isBoundedBy(constant string) bool {
	formulas := slices.Concat(v.config.Behaviour(), v.config.Constraints, v.config.ActionConstraints)
	return slices.ContainsFunc(formulas, func(formula string) bool { return v.uses(formula, constant) })
}

// saysTheSame reports whether both versions define a name alike, but for what the opaque names stand for.
func saysTheSame(was, now version, name string, opaque []string) bool {
	before, errBefore := was.Definition(name, opaque...)
	after, errAfter := now.Definition(name, opaque...)
	return errBefore == nil && errAfter == nil && before.Digest == after.Digest
}

// compareModels names whatever a changed spec or configuration promises less of, and holds it to the base's promises.
func (h *hearing) compareModels(ctx context.Context) error {
	if !h.changesModel() {
		return nil
	}
	h.say("%s: comparing the models", h.Name)
	kept := h.current.Manifest.Setups()
	for _, setup := range h.base.Manifest.Setups() {
		if !slices.ContainsFunc(kept, func(other checker.Setup) bool { return other.Spec == setup.Spec && other.Config == setup.Config }) {
			h.object(verdict.Fail, setup.Name(), "the configuration %s is no longer used", setup.Config)
			continue
		}
		now, err := loadVersion(h.current, setup)
		if err != nil {
			return fmt.Errorf("after the change: %w", err)
		}
		was, err := loadVersion(h.base, setup)
		if err != nil {
			h.object(verdict.Incomplete, setup.Name(), "the base's model cannot be read, so it cannot judge the change: %v", err)
			continue
		}
		h.compareDeclarations(setup, was, now)
		h.compareBounds(ctx, setup, was, now)
		h.compareFairness(was, now)
		h.compareAsserts(was, now)
		redefined := h.compareDefinitions(was, now)
		i := slices.IndexFunc(h.base.Manifest.Models, func(entry checker.Model) bool { return entry.Config == setup.Config && checked(entry, h.Deep) })
		reconfigured := !reflect.DeepEqual(was.config, now.config) || !slices.Equal(was.promises(), now.promises())
		if i >= 0 && (len(redefined) > 0 || reconfigured) {
			h.holdToBase(ctx, h.base.Manifest.Models[i].Setup, was, now, redefined)
		}
	}
	return ctx.Err()
}

func actionNames(m *model.Model) (names []string) {
	for _, action := range m.Actions() {
		names = append(names, action.Name)
	}
	return names
}

func (h *hearing) compareDeclarations(setup checker.Setup, was, now version) {
	for _, name := range lists.Without(was.promises(), now.promises()) {
		h.object(verdict.Fail, name, "the property %s is removed from %s", name, setup.Config)
	}
	for _, name := range lists.Without(was.Invariants(), now.Invariants()) {
		h.object(verdict.Fail, name, "%s is no longer an INVARIANT in %s, so only initial states are held to it", name, setup.Config)
	}
	for _, name := range lists.Without(actionNames(was.Model), actionNames(now.Model)) {
		h.object(verdict.Fail, name, "the action %s is removed from %s", name, setup.Spec)
	}
	for _, name := range lists.Without(was.Variables(), now.Variables()) {
		if internal := h.manifest.Internal.Variables; !slices.Contains(internal, name) && !slices.Contains(internal, was.Name()+"!"+name) {
			h.object(verdict.Fail, name, "the variable %s is removed from %s, so it is no longer observed", name, setup.Spec)
		}
	}
	oldLimits, newLimits := was.limits(), now.limits()
	for _, keyword := range slices.Sorted(maps.Keys(newLimits)) {
		for _, name := range lists.Without(newLimits[keyword], oldLimits[keyword]) {
			h.object(verdict.Fail, setup.Name()+"."+keyword, "%s now has %s %s, which may hide behaviours", setup.Config, keyword, name)
		}
	}
	if was.config.CheckDeadlock && !now.config.CheckDeadlock {
		h.object(verdict.Fail, setup.Name()+".CHECK_DEADLOCK", "%s now has CHECK_DEADLOCK FALSE, which may hide behaviours", setup.Config)
	}
	for _, name := range slices.Sorted(maps.Keys(now.config.Assigned)) {
		_, isBound := was.Constants()[name] // compareBounds judges those by their values
		existed := was.defines(name) || strings.Contains(name, "!")
		if existed && !isBound && now.config.Assigned[name] != was.config.Assigned[name] {
			h.object(verdict.Fail, name, "%s replaces the definition of %s", setup.Config, name)
		}
	}
}

func (h *hearing) compareBounds(ctx context.Context, setup checker.Setup, was, now version) {
	old, current := was.Constants(), now.Constants()
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if value, kept := current[name]; !kept {
			h.object(verdict.Fail, name, "the constant %s is removed", name)
		} else if !covers(value, old[name]) {
			h.object(verdict.Fail, name, "a smaller bound: %s has %s = %s, where it had %s", setup.Config, name, value, old[name])
		}
	}
	for _, name := range was.Definitions() {
		if definition, err := was.Definition(name); err == nil && definition.Literal && !saysTheSame(was, now, name, nil) {
			before, after := evaluate(ctx, was.Model, name), evaluate(ctx, now.Model, name)
			if !before.IsZero() && !after.IsZero() && !covers(after, before) {
				h.object(verdict.Fail, name, "a smaller bound: %s is %s, where it was %s", name, after, before)
			}
		}
	}
}

// covers reports whether a constant's new value is no smaller a bound than its old one.
func covers(now, was tla.Value) bool {
	switch {
	case now.Kind() == tla.KindInt && was.Kind() == tla.KindInt:
		return now.Int() >= was.Int()
	case now.Kind() == tla.KindSet && was.Kind() == tla.KindSet:
		return !slices.ContainsFunc(was.Members(), func(member tla.Value) bool { return !now.Has(member) })
	}
	return now.Equal(was)
}

// evaluate returns a constant definition's value, or none.
func evaluate(ctx context.Context, m *model.Model, name string) tla.Value {
	machine, err := m.NewMachine()
	if err != nil {
		return tla.Value{}
	}
	defer machine.StopWith(ctx)()
	if operator, err := machine.Operator(name); err == nil && len(operator.Params) == 0 {
		if ref, err := operator.Eval(model.NoState); err == nil {
			return machine.Value(ref)
		}
	}
	return tla.Value{}
}

// protocol lists the definitions that change with the protocol. vars is among them
// only while it still lists its variables, since [P]_vars would else excuse more steps.
func protocol(was, now version) []string {
	names := slices.DeleteFunc(append(actionNames(was.Model), "Next"), func(name string) bool {
		return !was.runs(name) || !now.runs(name) // a property's own helper may have such a name
	})
	before, errBefore := was.Definition("vars")
	after, errAfter := now.Definition("vars")
	removed := lists.Without(was.Variables(), now.Variables())
	if errBefore == nil && errAfter == nil && len(lists.Without(before.Reads, append(removed, after.TupleOf...))) == 0 {
		names = append(names, "vars")
	}
	return names
}

// compareFairness notices new assumptions in the behaviour spec. They take away no state, so no count shows them.
func (h *hearing) compareFairness(was, now version) {
	name, opaque := was.config.Specification, protocol(was, now)
	if init, err := now.Definition("Init"); err == nil && !init.Temporal {
		opaque = append(opaque, "Init")
	}
	if name == "" || len(was.Properties()) == 0 || saysTheSame(was, now, name, opaque) {
		return
	}
	n := narrowing{name + ".fairness", name + " now assumes something else, such as more fairness"}
	if !slices.Contains(h.narrowings, n) {
		h.narrowings = append(h.narrowings, n)
	}
}

// compareAsserts names the base's assertions that are gone. They are promises too, though they stand inside actions.
func (h *hearing) compareAsserts(was, now version) {
	kept := now.Asserts()
	for _, old := range was.Asserts() {
		if i := slices.IndexFunc(kept, func(other model.Assert) bool { return other.Digest == old.Digest }); i >= 0 {
			kept = slices.Delete(kept, i, i+1)
		} else {
			h.object(verdict.Incomplete, "Assert."+old.Position, "the base's Assert at %s is removed or redefined; keep it, and add the new one beside it", old.Position)
		}
	}
}

// compareDefinitions returns the properties and constraints that no longer say what they said.
// Nothing can tell a stronger formula from a weaker one, so none of them passes.
func (h *hearing) compareDefinitions(was, now version) (redefined []string) {
	opaque, limits := protocol(was, now), was.limits()
	goals := slices.DeleteFunc(slices.Sorted(maps.Values(h.manifest.Goals)), func(name string) bool {
		return !was.defines(name) // the goal of another spec
	})
	loosened := loosenedConstants(was, now)
	for _, name := range slices.Concat(was.promises(), limits["CONSTRAINT"], limits["ACTION_CONSTRAINT"], limits["VIEW"], limits["SYMMETRY"], goals) {
		i := slices.IndexFunc(loosened, func(constant string) bool { return was.uses(name, constant) })
		switch {
		case !saysTheSame(was, now, name, opaque):
			redefined = append(redefined, name)
			h.object(verdict.Incomplete, name+".definition", "%s is redefined, and may now promise less; keep it, and add the new formula under another name", name)
		case i >= 0:
			h.object(verdict.Incomplete, name+".definition", "%s is redefined through the constant %s, which bounds no behaviour, and may now promise less", name, loosened[i])
		}
	}
	return redefined
}

// loosenedConstants lists the constants that grew without making the model larger, as an invariant's own limit does.
func loosenedConstants(was, now version) (names []string) {
	current := now.Constants()
	for name, old := range was.Constants() {
		value := current[name]
		grew := covers(value, old) && !value.Equal(old)
		if grew && (!was.isBoundedBy(name) || !now.isBoundedBy(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// underBase loads the changed spec with the base's configuration, and the base's meaning of what it redefined.
func (h *hearing) underBase(setup checker.Setup, was, now version, redefined []string) (*model.Model, error) {
	config, err := fs.ReadFile(h.base.Options.Tree.FS, setup.Config)
	if err != nil {
		return nil, err
	}
	added := map[string]string{}
	for name, value := range now.Constants() {
		if _, old := was.Constants()[name]; !old {
			added[name] = value.String()
		}
	}
	source := model.Source{FS: h.current.Options.Tree.FS, Spec: setup.Spec, ConfigText: string(config), Constants: added}
	return model.LoadBorrowing(source, was.Model, redefined)
}

// holdToBase searches the changed spec for a break of the base's promises.
func (h *hearing) holdToBase(ctx context.Context, setup checker.Setup, was, now version, redefined []string) {
	c := verdict.Check{System: h.Name, Stage: StageJudge, Name: "model/" + setup.Name(), Result: verdict.Pass}
	m, err := h.underBase(setup, was, now, redefined)
	result := model.Result{Verdict: model.Error, Err: err}
	if err == nil {
		result = m.Check(ctx, model.Options{})
	}
	switch result.Verdict {
	case model.OK:
	case model.Error, model.Incomplete:
		c.Result, c.Cause = verdict.Incomplete, fmt.Sprintf("the changed spec could not be checked with the base's %s: %v", path.Base(setup.Config), result.Err)
	default:
		broken := cmp.Or(result.Violated, string(result.Verdict))
		c.Result, c.Cause = verdict.Fail, fmt.Sprintf("the changed spec breaks %s, as the base defines and configures it", broken)
		if result.Trace != nil && len(result.Trace.Steps) > 0 {
			c.Replay = checker.Describe(result.Trace)
			c.Replay.Property = broken
			name := filepath.Join(h.Out, "audit", "judged", h.Name, "model", setup.Name(), "trace.itf.json")
			meta := itf.Meta{System: h.Name, Spec: setup.Spec, Config: setup.Config, Off: setup.Without, Property: broken}
			if writeFile(name, itf.Marshal(&itf.File{Meta: meta, Trace: result.Trace})) == nil {
				c.Saved = []string{name}
			}
		}
	}
	h.record(verdict.Check{}, c)
}
