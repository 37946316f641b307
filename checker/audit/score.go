package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/mutate"
	"github.com/lockstep/lockstep/internal/textfile"
)

// Fate is what became of a planted bug.
type Fate string

// The fates. An undecided bug counts as one that survived.
const (
	Caught     Fate = "caught"
	Raced      Fate = "race" // it moves or drops a lock, and only a verification under the race detector caught it
	Survived   Fate = "survived"
	Equivalent Fate = "equivalent" // it survived, and is recorded as changing no behaviour
	Undecided  Fate = "incomplete"
)

// Planted is a bug and its fate.
type Planted struct {
	mutate.Mutant
	System string `json:"system"`
	Fate   Fate   `json:"fate"`
	Check  string `json:"check,omitempty"` // that caught it
	Cause  string `json:"cause,omitempty"` // what the check said, or why it is equivalent
}

func (p *Planted) end(fate Fate, by verdict.Check) {
	p.Fate = fate
	p.Check = string(by.Stage) + "/" + by.Name
	p.Cause = by.Cause
}

// Score counts one library's planted bugs.
type Score struct {
	System     string         `json:"system"`
	Result     verdict.Result `json:"result"`
	Required   int            `json:"required"` // per cent
	Possible   int            `json:"possible"`
	OutOfScope int            `json:"out_of_scope"` // how many more the manifest leaves out
	Planted    int            `json:"planted"`
	Equivalent int            `json:"equivalent"`
	Caught     int            `json:"caught"`
	Raced      int            `json:"raced"` // how many of those took the race detector
	Notes      []string       `json:"notes,omitempty"`
}

// Measurement is the outcome of [Mutants].
type Measurement struct {
	Result  verdict.Result `json:"result"`
	Seed    uint64         `json:"seed"`
	Scores  []Score        `json:"scores"`
	Mutants []Planted      `json:"mutants"`
}

// Summary says in a line how many bugs were caught.
func (s Score) Summary() string {
	counted := s.Planted - s.Equivalent
	summary := fmt.Sprintf("caught %d of %d (%d%%, and %d%% is required)", s.Caught, counted, s.Caught*100/max(counted, 1), s.Required)
	if s.Raced > 0 {
		summary += fmt.Sprintf(", %d of them only under the race detector", s.Raced)
	}
	if s.Equivalent > 0 {
		summary += fmt.Sprintf("; %d more recorded as changing no behaviour", s.Equivalent)
	}
	summary += fmt.Sprintf("; planted %d of %d possible", s.Planted, s.Possible)
	if s.OutOfScope > 0 {
		summary += fmt.Sprintf(", with %d more out of scope", s.OutOfScope)
	}
	return summary
}

// add counts a bug. whyEquivalent is its entry in the [EquivalentsFile], if it has one.
func (s *Score) add(p *Planted, whyEquivalent string) {
	s.Planted++
	if p.Fate == Raced {
		s.Raced++
	}
	switch {
	case p.Fate == Caught || p.Fate == Raced:
		s.Caught++
		if whyEquivalent != "" {
			s.Notes = append(s.Notes, fmt.Sprintf("%s lists a bug that was caught: %s", EquivalentsFile, p.ID))
		}
	case p.Fate == Survived && whyEquivalent != "":
		s.Equivalent++
		p.Fate = Equivalent
		p.Cause = whyEquivalent
	}
}

func (s *Score) conclude() {
	counted := s.Planted - s.Equivalent
	if unread := counted - s.Caught; unread > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%d not caught and not read yet: each is a gap in the checks, or changes no behaviour and belongs in %s", unread, EquivalentsFile))
	}
	switch {
	case counted == 0:
		s.Result = verdict.Incomplete
		s.Notes = append(s.Notes, "no bug was planted that may change behaviour")
	case s.Caught*100 < counted*s.Required:
		s.Result = verdict.Fail
	default:
		s.Result = verdict.Pass
	}
}

func readEquivalents(files fs.FS, name string) (map[string]string, error) {
	data, err := fs.ReadFile(files, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var file struct {
		Version    int
		Equivalent map[string]string
	}
	if err := textfile.DecodeJSON(data, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if file.Version != 1 {
		return nil, fmt.Errorf(`%s: "version" is %d, and this release reads version 1`, name, file.Version)
	}
	for id, reason := range file.Equivalent {
		if strings.TrimSpace(reason) == "" {
			return nil, fmt.Errorf("%s: no reason is given for %q", name, id)
		}
	}
	return file.Equivalent, nil
}
