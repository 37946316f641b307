package standard

import (
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/model/internal/value"
)

// Supplies are the data files and environment variables that were sent with a spec to another machine.
type Supplies struct {
	Files       map[string][]byte // by supplyName
	Environment [][]byte          // as NAME=text, which need not be UTF-8
}

func supplyName(path string) string { return filepath.ToSlash(filepath.Clean(path)) }

// Gather reads some of this machine's files and environment variables. It leaves out variables that are not set.
func Gather(paths, variables []string) (Supplies, error) {
	s := Supplies{Files: map[string][]byte{}}
	for _, path := range paths {
		text, err := readText(path)
		if err != nil {
			return Supplies{}, err
		}
		s.Files[supplyName(path)] = text
	}
	for _, name := range variables {
		if text, isSet := os.LookupEnv(name); isSet {
			s.Environment = append(s.Environment, []byte(name+"="+text))
		}
	}
	return s, nil
}

// file refuses one that was not sent. To call it missing would let a spec go on as if it were empty.
func (s *Supplies) file(path string) []byte {
	text, wasSent := s.Files[supplyName(path)]
	if !wasSent {
		value.Refusef("the spec reads the file %[1]s, which was not sent with it; add --data %[1]s", path)
	}
	return text
}

// environ is the only way in which an operator reads the environment.
func (r *Run) environ() (settings []string) {
	if r.Supplies == nil {
		return os.Environ()
	}
	for _, setting := range r.Supplies.Environment {
		settings = append(settings, string(setting))
	}
	return settings
}
