package explore

import (
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/testpattern"
)

// selection is the flags --run and --skip.
type selection struct{ run, skip testpattern.Pattern }

func newSelection(run, skip string) (*selection, error) {
	s := &selection{}
	var err error
	if s.run, err = testpattern.Parse(run); err != nil {
		return nil, verdict.InputErrorf("--run: %w", err)
	}
	if skip == "" {
		return s, nil
	}
	if s.skip, err = testpattern.Parse(skip); err != nil {
		return nil, verdict.InputErrorf("--skip: %w", err)
	}
	return s, nil
}

func (s *selection) has(test string) bool { return !s.skip.Covers(test) && s.run.Within(test) != "" }
