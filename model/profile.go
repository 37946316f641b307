package model

import "github.com/lockstep/lockstep/model/internal/search"

// Profile says what makes a model large. Its lists start with the largest.
type Profile struct {
	Initial   int               `json:"initial"` // with the actions' distinct states, these add up to all
	Actions   []ActionProfile   `json:"actions"`
	Variables []VariableProfile `json:"variables"`
	// Sampled is set if only some of the states were read for Variables, whose counts may then be too low.
	Sampled bool `json:"sampled"`
}

// ActionProfile counts an action's steps, and the distinct states that it was the first to reach.
type ActionProfile struct {
	Name     string `json:"name"`
	Distinct int    `json:"distinct"`
	Steps    int    `json:"steps"`
}

// VariableProfile counts the distinct values that a variable has in the stored states.
type VariableProfile struct {
	Name   string  `json:"name"`
	Values int     `json:"values"`
	Growth *Growth `json:"growth,omitempty"` // nil unless it keeps growing
}

// Growth describes a part of a variable that was still getting larger where the search
// ended, or where a constraint cut it. That suggests that it has no bound, but is no proof.
type Growth struct {
	Part    string  `json:"part"`   // such as clock[a]
	InSet   bool    `json:"in_set"` // what grows is somewhere in a member of the set Part
	Measure Measure `json:"measure"`
	Earlier Size    `json:"earlier"`
	Latest  Size    `json:"latest"`
}

// Size is the most that a part had measured by some depth of the search.
type Size struct {
	Size  int64 `json:"size"`
	Depth int   `json:"depth"`
}

// Measure is a way in which a value can grow.
type Measure string

// The measures.
const (
	MeasureNumber     = Measure(search.Number)     // an integer, which moves away from zero
	MeasureItems      = Measure(search.Items)      // of a set, a sequence or a function
	MeasureCharacters = Measure(search.Characters) // of a string
)

func exportProfile(p *search.Profile) *Profile {
	if p == nil {
		return nil
	}
	profile := &Profile{Initial: p.Initial, Sampled: p.Sampled}
	for _, action := range p.Actions {
		profile.Actions = append(profile.Actions, ActionProfile(action))
	}
	for _, v := range p.Variables {
		variable := VariableProfile{Name: v.Name, Values: v.Values}
		if g := v.Growth; g != nil {
			variable.Growth = &Growth{Part: g.Part, InSet: g.InSet, Measure: Measure(g.Measure), Earlier: Size(g.Earlier), Latest: Size(g.Latest)}
		}
		profile.Variables = append(profile.Variables, variable)
	}
	return profile
}
