package foreign

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

func readITF(document itf.JSON) (*Trace, error) {
	file, err := document.File()
	if err != nil {
		return nil, err
	}
	t := &Trace{Property: file.Property}
	states, _ := document.Field("states").Items()
	for _, state := range states {
		t.steps = append(t.steps, step{hint: itfHint(state), state: itfVariables(state)})
	}
	inLoop := slices.IndexFunc(states, func(state itf.JSON) bool { return state.Field("__InLoop").Matches(tla.Bool(true)) })
	if file.Trace.Loop != nil {
		t.loop = &loop{to: file.Trace.Loop.To, hint: metaHint(document.Field("#meta").Field("loop"))}
	} else if inLoop > 0 {
		// Apalache flags the states after the loop's first, and ends by repeating that one.
		last := len(t.steps) - 1
		t.loop = &loop{to: inLoop - 1, hint: t.steps[last].hint}
		t.steps = t.steps[:last]
	}
	return t, nil
}

// itfVariables leaves out the tools' own bookkeeping, and Quint's module prefixes where the rest is unique.
func itfVariables(state itf.JSON) map[string]itf.JSON {
	variables := map[string]itf.JSON{}
	for name, value := range state.Fields() {
		if name == "#meta" || strings.HasPrefix(name, "mbt::") || strings.HasPrefix(name, "__") {
			continue
		}
		short := name[strings.LastIndexByte(name, ':')+1:]
		if state.Field(short).IsZero() && variables[short].IsZero() {
			name = short
		}
		variables[name] = value
	}
	return variables
}

func itfHint(state itf.JSON) hint {
	name, fromQuint := state.Field("mbt::actionTaken").Text()
	if !fromQuint {
		return metaHint(state.Field("#meta"))
	}
	h := hint{name: name}
	for _, pick := range state.Field("mbt::nondetPicks").Fields() {
		if tag, _ := pick.Field("tag").Text(); tag == "Some" {
			h.args = append(h.args, pick.Field("value"))
		}
	}
	return h
}

func metaHint(meta itf.JSON) (h hint) {
	h.name, _ = meta.Field("action").Text()
	for _, arg := range meta.Field("args").Fields() {
		h.args = append(h.args, arg)
	}
	return h
}
