package model

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing/fstest"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/resolve"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/internal/standard"
)

// Sealed is a spec with all that it may read, to be sent to another machine as JSON. Only the same version of Lockstep can load it.
type Sealed struct {
	Spec, Config, ConfigText string
	Lib                      []string
	Constants                map[string]string
	Files                    map[string][]byte // modules and the configuration, by the paths at which they were found
	Supplies                 standard.Supplies
}

// Seal loads a spec from the operating system's files, and packs it with some data files and environment variables.
// It refuses a spec that would miss a variable, since that would check another model without a word.
func Seal(source Source, dataFiles, variables []string) (*Sealed, error) {
	s := &Sealed{
		Spec: filepath.ToSlash(source.Spec), Config: filepath.ToSlash(source.Config), ConfigText: source.ConfigText,
		Lib: lists.Map(source.Lib, filepath.ToSlash), Constants: source.Constants, Files: map[string][]byte{},
	}
	program, err := s.resolve(recorder{s.Files})
	if err != nil {
		return nil, err
	}
	named, readsAll := search.EnvironmentNames(program)
	for _, name := range named {
		if _, isSet := os.LookupEnv(name); isSet && !slices.Contains(variables, name) {
			return nil, fmt.Errorf("the spec reads the environment variable %[1]s; to send it to the workers, add --env %[1]s", name)
		}
	}
	if readsAll && len(variables) == 0 {
		return nil, errors.New("the spec may read any variable of IOEnv; name those that it is to see with --env")
	}
	s.Supplies, err = standard.Gather(dataFiles, lists.Distinct(variables))
	if err != nil {
		return nil, fmt.Errorf("--data: %w", err)
	}
	return s, nil
}

// Load returns a model that reads none of this machine's files or environment, writes no file and runs no program.
func (s *Sealed) Load() (*Model, error) {
	program, err := s.resolve(recorded{s.Files})
	if err != nil {
		return nil, err
	}
	m := Source{}.model(program)
	m.analysis.Supplies = &s.Supplies
	return m, nil
}

func (s *Sealed) resolve(files fs.FS) (*ir.Program, error) {
	input := Source{FS: files, Spec: s.Spec, Config: s.Config, ConfigText: s.ConfigText, Lib: s.Lib, Constants: s.Constants}.input()
	input.LibFS = files
	return resolve.Load(input)
}

// recorder is the operating system's files, by any path. It keeps those that are read.
type recorder struct{ files map[string][]byte }

func (r recorder) Open(name string) (fs.File, error)     { return os.Open(name) }
func (r recorder) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

func (r recorder) ReadFile(name string) ([]byte, error) {
	data, err := os.ReadFile(name)
	r.files[name] = data
	return data, err
}

// recorded has only what a recorder kept.
type recorded struct{ files map[string][]byte }

func (r recorded) Open(name string) (fs.File, error) {
	data, isKept := r.files[name]
	if !isKept {
		return nil, fs.ErrNotExist
	}
	// A MapFS takes no path that starts with / or .., which ours may.
	return fstest.MapFS{"file": {Data: data}}.Open("file")
}
