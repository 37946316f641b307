// Package manifest reads the file that describes a system to the checker.
package manifest

import "github.com/lockstep/lockstep/checker"

// Manifest lists a system's models, safeguards and scenarios. It is a JSON file
// beside the specs:
//
//	{
//	  "version": 1,
//	  "system": "counter",
//	  "spec": "Counter.tla",
//	  "library": ["/counter.go"],
//	  "internal": {"variables": ["seen"]},
//	  "models": [{"config": "Counter.cfg", "roles": ["check", "tour"]}],
//	  "safeguards": [{"name": "Locking", "origin": "added", "property": "NoLostUpdate", "config": "Counter.cfg"}]
//	}
//
// A path is relative to the manifest's folder or, if it starts with a slash, to
// the module's root, and may lead out of the module. [Read] returns them all as paths
// from that root, with every default filled in.
type Manifest struct {
	Version int    `json:"version"` // 1
	System  string `json:"system"`
	Summary string `json:"summary,omitempty"`

	// Spec is the root module of every entry that names none.
	Spec string `json:"spec,omitempty"`
	// Modules lists more folders in which to look for the modules that a spec extends or instantiates.
	Modules []string `json:"modules,omitempty"`
	// Library lists the files and folders that a safeguard's patch may touch. A folder above the
	// module, such as "..", stands for all in it but the module.
	Library []string `json:"library,omitempty"`
	// Traces is the folder of stored traces; the default is "traces".
	Traces string `json:"traces,omitempty"`
	// Patches is the folder of patches; the default is "patches". NAME.patch is
	// `git diff` output that takes safeguard NAME out. Where
	// two patches overlap, add A+B.patch (names sorted), which takes out both.
	Patches string `json:"patches,omitempty"`

	Internal checker.Internal `json:"internal,omitzero"`
	// Goals gives each liveness property the name of a state predicate, over
	// observed variables only, that must hold once the code has settled (see [checker.Settler]).
	Goals map[string]string `json:"goals,omitempty"`

	Models     []Model     `json:"models"`
	Safeguards []Safeguard `json:"safeguards,omitempty"`
	// Published names the safeguards of the original design or published fix.
	// The default is those whose origin is "original".
	Published []string   `json:"published,omitempty"`
	Scenarios []Scenario `json:"scenarios,omitempty"`

	Mutants Mutants `json:"mutants,omitzero"`
}

// DefaultPercent of the planted bugs must be caught.
const DefaultPercent = 90

// Mutants says where bugs are planted, and how many of them must be caught. A place is a
// folder, a file, or a function in either, as in "log.go:Append".
type Mutants struct {
	In      []string `json:"in,omitempty"` // the default is the whole library
	Except  []string `json:"except,omitempty"`
	Percent *int     `json:"percent,omitempty"`
}

// Setup is a model with some safeguards off. Each safeguard is a Boolean constant
// of the spec, and the configuration sets it to TRUE unless Without names it.
type Setup struct {
	Spec    string   `json:"spec,omitempty"`
	Config  string   `json:"config,omitempty"` // the default is Spec with .cfg
	Without []string `json:"without,omitempty"`
}

// Model is a configuration, and what it is used for.
type Model struct {
	Setup
	Roles []Role `json:"roles"`
	// Walks and Steps size the role "walk": 50 walks of up to 100 steps if 0, and
	// ten times the walks in a deep check.
	Walks int `json:"walks,omitempty"`
	Steps int `json:"steps,omitempty"`
	// Choices says that the model leaves choices to the code, through internal
	// actions or actions with several outcomes. A tour then passes once it has
	// covered every transition that the code's own choices lead to.
	Choices bool `json:"choices,omitempty"`
}

// Role is a use of a model.
type Role string

// The roles. On the real back end, a tour or walk model gets seeded walks that fire every action.
const (
	RoleCheck Role = "check" // the model stage searches it exhaustively
	RoleDeep  Role = "deep"  // the same, but only in a deep check; without "check", that holds for its tour or walks too
	RoleTour  Role = "tour"  // the conformance stage covers its every transition on the code
	RoleWalk  Role = "walk"  // the conformance stage takes seeded random walks through it
)

// Safeguard is one fix or protocol rule: a constant in the spec, code in the
// library, and a patch that takes that code out.
type Safeguard struct {
	Name    string `json:"name"`
	Summary string `json:"summary,omitempty"`
	Origin  string `json:"origin"` // "original" or "added"
	// Claim is what it secures. Its counterexample is stored as NAME.itf.json.
	Claim
	// Also lists more claims, stored as NAME.PROPERTY.itf.json. Their other fields default to the first's.
	Also []Claim `json:"also,omitempty"`
	// Backend is "real" if the patch shows only on the real back end, as one to SQL does.
	Backend string `json:"backend,omitempty"`
}

// Claim says that a property fails in a model once a safeguard and its maskers
// are off, and holds with only the maskers off.
type Claim struct {
	Property string   `json:"property"`
	Spec     string   `json:"spec,omitempty"`
	Config   string   `json:"config,omitempty"`
	Maskers  []string `json:"maskers,omitempty"`
}

// Scenario pins one run. It is stored as scenarios/NAME.itf.json, and derived
// from its actions.
type Scenario struct {
	Name    string `json:"name"`
	Summary string `json:"summary,omitempty"`
	Setup
	// Property is what the run breaks, if anything. A run that breaks a liveness
	// property ends by stuttering for ever.
	Property string `json:"property,omitempty"`
	// Actions are written as a replay prints them: `Send(n1, "up")`. A bare `Send`
	// takes any arguments, and "..." stands for as few steps of any kind as will do.
	Actions []string `json:"actions"`
}
