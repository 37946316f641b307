package audit

import (
	"bytes"
	"encoding/json"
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

// Score counts one library's planted bugs.
type Score struct {
	System     string         `json:"system"`
	Result     verdict.Result `json:"result"`
	Possible   int            `json:"possible"`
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

func (s *Score) add(p *Planted, reason string) {
	switch s.Planted++; {
	case p.Fate == Raced:
		s.Raced++
		fallthrough
	case p.Fate == Caught:
		if s.Caught++; reason != "" {
			s.Notes = append(s.Notes, fmt.Sprintf("%s lists a bug that was caught: %s", EquivalentsFile, p.ID))
		}
	case p.Fate == Survived && reason != "":
		s.Equivalent++
		p.Fate, p.Cause = Equivalent, reason
	}
}

func (s *Score) conclude() {
	switch harmful := s.Planted - s.Equivalent; {
	case harmful == 0:
		s.Result, s.Notes = verdict.Incomplete, append(s.Notes, "no bug that changes behaviour was planted")
	case s.Caught*100 < harmful*RequiredPercent:
		s.Result = verdict.Fail
	default:
		s.Result = verdict.Pass
	}
}

func readEquivalents(files fs.FS, name string) (map[string]string, error) {
	data, err := fs.ReadFile(files, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		data, err = textfile.Decode(data)
	}
	var record struct {
		Version    int
		Equivalent map[string]string
	}
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&record)
	}
	if err == nil && record.Version != 1 {
		err = fmt.Errorf(`"version" is %d, and this release reads version 1`, record.Version)
	}
	for id, reason := range record.Equivalent {
		if strings.TrimSpace(reason) == "" {
			err = fmt.Errorf("no reason is given for %q", id)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return record.Equivalent, nil
}
