package validate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// entry is a line of the log, with its names checked against the model.
type entry struct {
	line    int
	action  string
	args    []argument
	guess   []tla.Arg // the arguments whose TLA+ value is all but certain
	state   []observation
	ignored []string
	err     error
}

// mayStutter reports whether the line could stand for a step that changes nothing.
func (e *entry) mayStutter() bool { return e.action == "" && len(e.args) == 0 }

// allows reports whether an action has the line's arguments.
func (e *entry) allows(action *tla.Action) bool {
	for i := range e.args {
		arg := &e.args[i]
		if !arg.value.Matches(action.Arg(arg.name)) {
			return false
		}
	}
	return true
}

type argument struct {
	name  string
	value itf.JSON
}

type observation struct {
	variable int
	value    itf.JSON
}

// vocabulary is the names that a log may use.
type vocabulary struct {
	variables     []string
	parameters    map[string][]string // by action
	allParameters []string
	modelValues   map[string]bool
}

func newVocabulary(m *model.Model) *vocabulary {
	v := &vocabulary{variables: m.Variables(), parameters: map[string][]string{}, modelValues: map[string]bool{}}
	for _, action := range m.Actions() {
		v.parameters[action.Name] = append(v.parameters[action.Name], action.Params...)
		v.allParameters = append(v.allParameters, action.Params...)
	}
	for _, constant := range m.Constants() {
		for _, value := range append([]tla.Value{constant}, constant.Members()...) {
			if value.Kind() == tla.KindModelValue {
				v.modelValues[value.Text()] = true
			}
		}
	}
	return v
}

var fieldNames = []string{"action", "args", "state"}

func (v *vocabulary) parse(text []byte, e *entry) error {
	line, err := itf.Parse(text)
	if err != nil && text[0] != '[' { // an array over several lines is better told what is expected
		return err
	}
	if !line.IsObject() {
		return errors.New(`expected an object on each line, such as {"action":"Send","args":{"n":"a"},"state":{"sent":1}}`)
	}
	if err := v.checkFields(line, e); err != nil {
		return err
	}
	if action := line.Field("action"); !action.IsNull() {
		var isText bool
		e.action, isText = action.Text()
		if !isText {
			return errors.New(`"action" must be a string`)
		}
		if err := v.checkAction(e.action); err != nil {
			return err
		}
	}
	parameters := v.allParameters
	owner := "any action"
	if e.action != "" {
		parameters = v.parameters[e.action]
		owner = e.action
	}
	err = eachValue(line, "args", parameters, "parameter", owner, func(i int, value itf.JSON) {
		e.args = append(e.args, argument{parameters[i], value})
		if guess := v.guess(value); !guess.IsZero() {
			e.guess = append(e.guess, tla.Arg{Name: parameters[i], Value: guess})
		}
	})
	if err != nil {
		return err
	}
	e.state = make([]observation, 0, line.Field("state").Len())
	return eachValue(line, "state", v.variables, "variable", "the spec", func(i int, value itf.JSON) {
		e.state = append(e.state, observation{i, value})
	})
}

// checkFields lets a line carry a time stamp or the like, but not a misspelt or misplaced field, which would go unchecked.
func (v *vocabulary) checkFields(line itf.JSON, e *entry) error {
	known := 0
	for field, value := range line.Fields() {
		if slices.Contains(fieldNames, field) {
			known++
			continue
		}
		if err := v.checkUnknown(field, value, line); err != nil {
			return err
		}
		e.ignored = append(e.ignored, field)
	}
	if known == 0 && len(e.ignored) > 0 {
		return fmt.Errorf(`%.200s has none of "action", "args" and "state"`, line)
	}
	return nil
}

// checkUnknown refuses a field that seems to hold what the line lacks.
func (v *vocabulary) checkUnknown(field string, value, line itf.JSON) error {
	const misplaced = `%s belongs in %q, where it is checked; if it means something else here, add "%[2]s":{}`
	if home := v.homeOf(field, line); home != "" && line.Field(home).IsZero() {
		return fmt.Errorf(misplaced, strconv.Quote(field), home)
	}
	for _, known := range fieldNames {
		if line.Field(known).IsZero() && suggest.NearMiss(field, known) {
			return fmt.Errorf("unknown field %q; the nearest is %q", field, known)
		}
	}
	for inner := range value.Fields() {
		if home := v.homeOf(inner, line); home != "" && line.Field(home).IsZero() {
			return fmt.Errorf(misplaced, fmt.Sprintf("%q, which stands in %q,", inner, field), home)
		}
	}
	return nil
}

// homeOf returns the field that would hold a variable or parameter of this name, if there is one.
func (v *vocabulary) homeOf(name string, line itf.JSON) string {
	if slices.Contains(v.variables, name) {
		return "state"
	}
	if action, _ := line.Field("action").Text(); slices.Contains(v.parameters[action], name) {
		return "args"
	}
	return ""
}

func (v *vocabulary) checkAction(name string) error {
	if _, known := v.parameters[name]; known {
		return nil
	}
	if name == "Init" {
		return errors.New("a log starts after Init, so leave that line out")
	}
	return unknown(name, "action", "the spec", slices.Collect(maps.Keys(v.parameters)))
}

func unknown(name, what, owner string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("%q is no %s of %s, which has none", name, what, owner)
	}
	return fmt.Errorf("%q is no %s of %s; the nearest is %s", name, what, owner, suggest.Nearest(name, known))
}

// eachValue visits the values in a line's field, whose names must be known ones. what and owner describe those for an error.
func eachValue(line itf.JSON, field string, known []string, what, owner string, visit func(index int, value itf.JSON)) error {
	object := line.Field(field)
	if !object.IsNull() && !object.IsObject() {
		return fmt.Errorf("%q must be an object, with a field for each %s", field, what)
	}
	for name, value := range object.Fields() {
		i := slices.Index(known, name)
		if i < 0 {
			return unknown(name, what, owner, known)
		}
		if err := value.Check(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		visit(i, value)
	}
	return nil
}

// guess returns what a number or a string most likely stands for, and the zero Value for anything else.
func (v *vocabulary) guess(value itf.JSON) tla.Value {
	if n, isInt := value.Int(); isInt {
		return tla.Int(n)
	}
	text, isText := value.Text()
	switch {
	case !isText:
		return tla.Value{}
	case v.modelValues[text]:
		return tla.ModelValue(text)
	default:
		return tla.String(text)
	}
}
