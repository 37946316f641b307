package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// version is one configuration, before or after the change.
type version struct {
	*model.Model
	text
}

func loadVersion(s *checker.Suite, setup checker.Setup) (v version, err error) {
	if v.Model, err = s.Load(setup); err == nil {
		v.text, err = readText(s.Options.Tree.FS, setup)
	}
	return v, err
}

// compareModels names whatever a changed spec or configuration promises less of, and holds it to the base's promises.
func (h *hearing) compareModels(ctx context.Context) error {
	if !slices.ContainsFunc(h.changed, isModel) {
		return nil
	}
	h.say("%s: comparing the models", h.Name)
	kept := h.current.Manifest.Setups()
	for _, setup := range h.base.Manifest.Setups() {
		if !slices.ContainsFunc(kept, func(other checker.Setup) bool { return other.Spec == setup.Spec && other.Config == setup.Config }) {
			h.object(checker.Fail, setup.Name(), "the configuration %s is no longer used", setup.Config)
			continue
		}
		now, err := loadVersion(h.current, setup)
		if err != nil {
			return fmt.Errorf("after the change: %w", err)
		}
		was, err := loadVersion(h.base, setup)
		if err != nil {
			h.object(checker.Incomplete, setup.Name(), "the base's model cannot be read, so it cannot judge the change: %v", err)
			continue
		}
		h.compareDeclarations(setup, was, now)
		h.compareBounds(ctx, setup, was, now)
		h.compareFairness(was, now)
		redefined := h.compareDefinitions(was, now)
		i := slices.IndexFunc(h.base.Manifest.Models, func(entry checker.Model) bool { return entry.Config == setup.Config && checked(entry, h.Deep) })
		if i >= 0 && (len(redefined) > 0 || !maps.EqualFunc(was.sections, now.sections, slices.Equal)) {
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
	for _, name := range missing(promises(was.Model), promises(now.Model)) {
		h.object(checker.Fail, name, "the property %s is removed from %s", name, setup.Config)
	}
	for _, name := range missing(actionNames(was.Model), actionNames(now.Model)) {
		h.object(checker.Fail, name, "the action %s is removed from %s", name, setup.Spec)
	}
	for _, name := range missing(was.Variables(), now.Variables()) {
		if internal := h.manifest.Internal.Variables; !slices.Contains(internal, name) && !slices.Contains(internal, was.Name()+"!"+name) {
			h.object(checker.Fail, name, "the variable %s is removed from %s, so it is no longer observed", name, setup.Spec)
		}
	}
	for _, section := range []string{"SPECIFICATION", "INIT", "NEXT", "CONSTRAINT", "ACTION_CONSTRAINT", "VIEW", "SYMMETRY", "CHECK_DEADLOCK"} {
		for _, word := range missing(now.sections[section], append([]string{"TRUE"}, was.sections[section]...)) {
			h.object(checker.Fail, setup.Name()+"."+section, "%s now has %s %s, which may hide behaviours", setup.Config, section, word)
		}
	}
	old, current := was.assignments(), now.assignments()
	for _, name := range slices.Sorted(maps.Keys(current)) {
		_, isValue := now.Constants()[name]
		if _, defined := was.definitions[name]; current[name] != old[name] && (defined || old[name] != "" && !isValue) {
			h.object(checker.Fail, name, "%s replaces the definition of %s", setup.Config, name)
		}
	}
}

func (h *hearing) compareBounds(ctx context.Context, setup checker.Setup, was, now version) {
	old, current := was.Constants(), now.Constants()
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if value, kept := current[name]; !kept {
			h.object(checker.Fail, name, "the constant %s is removed", name)
		} else if !covers(value, old[name]) {
			h.object(checker.Fail, name, "a smaller bound: %s has %s = %s, where it had %s", setup.Config, name, value, old[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(was.definitions)) {
		if literal := was.definitions[name]; isLiteral(literal) && !slices.Equal(literal, now.definitions[name]) {
			before, after := evaluate(ctx, was.Model, name), evaluate(ctx, now.Model, name)
			if !before.IsZero() && !after.IsZero() && !covers(after, before) {
				h.object(checker.Fail, name, "a smaller bound: %s is %s, where it was %s", name, after, before)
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

// protocol lists the definitions that change with the protocol. A vars that loses a variable is not
// among them, since [P]_vars would then excuse more steps.
func protocol(was, now version) []string {
	names := append(actionNames(was.Model), "Next")
	lost := missing(was.meaning("vars", nil), now.meaning("vars", nil))
	if !slices.ContainsFunc(now.Variables(), func(name string) bool { return slices.Contains(lost, name) }) {
		names = append(names, "vars")
	}
	return names
}

// compareFairness notices new assumptions in the behaviour spec. They take away no state, so no count shows them.
func (h *hearing) compareFairness(was, now version) {
	opaque := append(protocol(was, now), "Init")
	for _, name := range was.sections["SPECIFICATION"] {
		n := narrowing{name + ".fairness", name + " now assumes something else, such as more fairness"}
		if len(was.Properties()) > 0 && !slices.Equal(was.meaning(name, opaque), now.meaning(name, opaque)) && !slices.Contains(h.narrowings, n) {
			h.narrowings = append(h.narrowings, n)
		}
	}
}

// compareDefinitions returns the properties and constraints that no longer say what they said.
// Nothing can tell a stronger formula from a weaker one, so none of them passes.
func (h *hearing) compareDefinitions(was, now version) (redefined []string) {
	opaque := protocol(was, now)
	names := slices.Concat(promises(was.Model), was.sections["CONSTRAINT"], was.sections["ACTION_CONSTRAINT"], was.sections["VIEW"], was.sections["SYMMETRY"])
	for _, name := range append(names, slices.Sorted(maps.Values(h.manifest.Goals))...) {
		if _, defined := was.definitions[name]; !defined && !slices.Contains(names, name) {
			continue // the goal of another spec
		}
		if !slices.Equal(was.meaning(name, opaque), now.meaning(name, opaque)) {
			redefined = append(redefined, name)
			h.object(checker.Incomplete, name+".definition", "%s is redefined, and may now promise less; keep it, and add the new formula under another name", name)
		}
	}
	return redefined
}

// holdToBase searches the changed spec with the base's configuration, and the base's text of what it redefined.
func (h *hearing) holdToBase(ctx context.Context, setup checker.Setup, was, now version, redefined []string) {
	const prefix, root = "BeforeTheChange_", "ChangeOnTrial"
	files := fstest.MapFS{}
	for name, source := range now.modules {
		files[name+".tla"] = &fstest.MapFile{Data: []byte(source)}
	}
	wrapper := fmt.Sprintf("---- MODULE %s ----\nEXTENDS %s\n", root, now.Name())
	if len(redefined) > 0 {
		for name := range was.modules {
			files[prefix+name+".tla"] = &fstest.MapFile{Data: []byte(was.renamed(name, prefix))}
		}
		wrapper += fmt.Sprintf("%[1]sSpec == INSTANCE %[1]s%s\n", prefix, was.Name())
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(redefined))) {
		wrapper += fmt.Sprintf("%[1]s_%[2]s == %[1]sSpec!%[2]s\n", prefix, name)
	}
	files[root+".tla"] = &fstest.MapFile{Data: []byte(wrapper + "====\n")}

	added := map[string]string{}
	for name, value := range now.Constants() {
		if _, old := was.Constants()[name]; !old {
			added[name] = value.String()
		}
	}
	c := checker.Check{System: h.Name, Stage: StageJudge, Name: "model/" + setup.Name(), Result: checker.Pass}
	m, err := model.Load(model.Source{FS: files, Spec: root + ".tla", ConfigText: was.configWith(redefined, prefix+"_"), Constants: added})
	result := model.Result{Verdict: model.Error, Err: err}
	if err == nil {
		result = m.Check(ctx, model.Options{})
	}
	switch result.Verdict {
	case model.OK:
	case model.Error, model.Incomplete:
		c.Result, c.Cause = checker.Incomplete, fmt.Sprintf("the changed spec could not be checked with the base's %s: %v", path.Base(setup.Config), result.Err)
	default:
		broken := cmp.Or(strings.TrimPrefix(result.Violated, prefix+"_"), string(result.Verdict))
		c.Result, c.Cause = checker.Fail, fmt.Sprintf("the changed spec breaks %s, as the base defines and configures it", broken)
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
	h.record(checker.Check{}, c)
}
