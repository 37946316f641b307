package weakening

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Models objects to whatever a changed spec or configuration promises less of, and holds it to the base's promises.
func (c *Comparison) Models(ctx context.Context) error {
	for _, setup := range c.Base.Manifest.Setups() {
		moved, kept := setup.Among(c.Changed.Manifest.Setups())
		if !kept {
			c.object(setup.Name(), "the configuration %s is no longer used", setup.Config)
			continue
		}
		changed, err := c.Changed.Load(moved)
		if err != nil {
			return fmt.Errorf("after the change: %w", err)
		}
		base, err := c.Base.Load(setup)
		if err != nil {
			c.doubt(setup.Name(), "the base's model cannot be read, so it cannot judge the change: %v", err)
			continue
		}
		was := version{base, base.Configuration()}
		now := version{changed, changed.Configuration()}
		c.compareDeclarations(setup, was, now)
		c.compareBounds(ctx, setup, was, now)
		c.compareFairness(was, now)
		c.compareAsserts(was, now)
		redefined := c.compareDefinitions(was, now)
		reconfigured := !reflect.DeepEqual(was.config, now.config) || !slices.Equal(was.promises(), now.promises())
		entry, searched := lists.Find(c.Base.Manifest.Models, func(m manifest.Model) bool { return m.Config == setup.Config && m.IsSearched(c.Deep) })
		if searched && (len(redefined) > 0 || reconfigured) {
			c.holdToBase(ctx, entry.Setup, was, now, redefined)
		}
	}
	return ctx.Err()
}

// moved returns one of the base's setups with the paths that it has after the change.
func (c *Comparison) moved(setup manifest.Setup) manifest.Setup {
	moved, _ := setup.Among(c.Changed.Manifest.Setups())
	return moved
}

func (c *Comparison) compareDeclarations(setup manifest.Setup, was, now version) {
	for _, name := range lists.Without(was.promises(), now.promises()) {
		c.object(name, "the property %s is removed from %s", name, setup.Config)
	}
	for _, name := range lists.Without(was.Invariants(), now.Invariants()) {
		c.object(name, "%s is no longer an INVARIANT in %s, so only initial states are held to it", name, setup.Config)
	}
	for _, name := range lists.Without(behaviour.Actions(was.Model), behaviour.Actions(now.Model)) {
		c.object(name, "the action %s is removed from %s", name, setup.Spec)
	}
	for _, name := range lists.Without(was.Variables(), now.Variables()) {
		if !c.Base.Manifest.Internal.HasVariable(was.Name(), name) {
			c.object(name, "the variable %s is removed from %s, so it is no longer observed", name, setup.Spec)
		}
	}
	oldLimits := was.limits()
	newLimits := now.limits()
	for _, keyword := range slices.Sorted(maps.Keys(newLimits)) {
		for _, name := range lists.Without(newLimits[keyword], oldLimits[keyword]) {
			c.object(setup.Name()+"."+keyword, "%s now has %s %s, which may hide behaviours", setup.Config, keyword, name)
		}
	}
	if was.config.CheckDeadlock && !now.config.CheckDeadlock {
		c.object(setup.Name()+".CHECK_DEADLOCK", "%s now has CHECK_DEADLOCK FALSE, which may hide behaviours", setup.Config)
	}
	for _, name := range slices.Sorted(maps.Keys(now.config.Assigned)) {
		_, isBound := was.Constants()[name] // compareBounds judges those by their values
		existed := was.defines(name) || strings.Contains(name, "!")
		if existed && !isBound && now.config.Assigned[name] != was.config.Assigned[name] {
			c.object(name, "%s replaces the definition of %s", setup.Config, name)
		}
	}
}

func (c *Comparison) compareBounds(ctx context.Context, setup manifest.Setup, was, now version) {
	for _, name := range slices.Sorted(maps.Keys(was.Constants())) {
		old := was.Constants()[name]
		value, kept := now.Constants()[name]
		if !kept {
			c.object(name, "the constant %s is removed", name)
		} else if !covers(value, old) {
			c.object(name, "a smaller bound: %s has %s = %s, where it had %s", setup.Config, name, value, old)
		}
	}
	// A bound may also be a definition in the spec, such as Most == 3.
	for _, name := range was.Definitions() {
		definition, err := was.Definition(name)
		if err != nil || !definition.Literal || saysTheSame(was, now, name, nil) {
			continue
		}
		old := evaluate(ctx, was.Model, name)
		value := evaluate(ctx, now.Model, name)
		if !old.IsZero() && !value.IsZero() && !covers(value, old) {
			c.object(name, "a smaller bound: %s is %s, where it was %s", name, value, old)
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

// compareFairness notices new assumptions in the behaviour spec. They take away no state, so no count shows them.
func (c *Comparison) compareFairness(was, now version) {
	name := was.config.Specification
	opaque := protocol(was, now)
	if init, err := now.Definition("Init"); err == nil && !init.Temporal {
		opaque = append(opaque, "Init")
	}
	if name == "" || len(was.Properties()) == 0 || saysTheSame(was, now, name, opaque) {
		return
	}
	c.narrow(name+".fairness", name+" now assumes something else, such as more fairness")
}

// compareAsserts names the base's assertions that are gone. They are promises too, though they stand inside actions.
func (c *Comparison) compareAsserts(was, now version) {
	kept := now.Asserts()
	for _, old := range was.Asserts() {
		if i := slices.IndexFunc(kept, func(other model.Assert) bool { return other.Digest == old.Digest }); i >= 0 {
			kept = slices.Delete(kept, i, i+1)
		} else {
			c.doubt("Assert."+old.Position, "the base's Assert at %s is removed or redefined; keep it, and add the new one beside it", old.Position)
		}
	}
}

// compareDefinitions returns the properties and constraints that no longer say what they said.
// Nothing can tell a stronger formula from a weaker one, so none of them passes.
func (c *Comparison) compareDefinitions(was, now version) (redefined []string) {
	opaque := protocol(was, now)
	limits := was.limits()
	goals := lists.Where(slices.Sorted(maps.Values(c.Base.Manifest.Goals)), was.defines) // the others are of other specs
	loosened := loosenedConstants(was, now)
	for _, name := range slices.Concat(was.promises(), limits["CONSTRAINT"], limits["ACTION_CONSTRAINT"], limits["VIEW"], limits["SYMMETRY"], goals) {
		i := slices.IndexFunc(loosened, func(constant string) bool { return was.uses(name, constant) })
		switch {
		case !saysTheSame(was, now, name, opaque):
			redefined = append(redefined, name)
			c.doubt(name+".definition", "%s is redefined, and may now promise less; keep it, and add the new formula under another name", name)
		case i >= 0:
			c.doubt(name+".definition", "%s is redefined through the constant %s, which bounds no behaviour, and may now promise less", name, loosened[i])
		}
	}
	return redefined
}

// underBase loads the changed spec with the base's configuration, and the base's meaning of what it redefined.
func (c *Comparison) underBase(setup manifest.Setup, was, now version, redefined []string) (*model.Model, error) {
	config, err := fs.ReadFile(c.Base.Tree.FS, setup.Config)
	if err != nil {
		return nil, err
	}
	added := map[string]string{}
	for name, value := range now.Constants() {
		if _, old := was.Constants()[name]; !old {
			added[name] = value.String()
		}
	}
	source := model.Source{FS: c.Changed.Tree.FS, Spec: c.moved(setup).Spec, ConfigText: string(config), Lib: c.Changed.ModuleFolders(), Constants: added}
	return model.LoadBorrowing(source, was.Model, redefined)
}

// holdToBase searches the changed spec for a break of the base's promises.
func (c *Comparison) holdToBase(ctx context.Context, setup manifest.Setup, was, now version, redefined []string) {
	check := verdict.Check{System: c.Base.System(), Stage: verdict.StageJudge, Name: "model/" + setup.Name()}
	m, err := c.underBase(setup, was, now, redefined)
	if err == nil {
		err = behaviour.Search(ctx, m, "the changed spec", &check)
	}
	switch {
	case err == nil:
	case m == nil || verdict.IsInputError(err) || errors.Is(err, verdict.ErrIncomplete):
		err = verdict.Incompletef("the changed spec could not be checked with the base's %s: %w", path.Base(setup.Config), err)
	default:
		err = fmt.Errorf("%w, as the base defines and configures it", err)
	}
	check.Result, check.Cause = verdict.Of(err)
	c.Changed.Attach(&check, c.moved(setup))
	c.Checks = append(c.Checks, check)
}
