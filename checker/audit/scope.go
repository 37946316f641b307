package audit

import (
	"go/parser"
	"go/token"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/lists"
)

// scope sorts a module's files for one system, as the base's manifest has it. The
// code is what is judged: the library, and the module's packages that it imports.
// Everything else is the judge.
type scope struct {
	listed
	manifest      *checker.Manifest
	before, after snapshot
	imported      map[string]bool // folders
}

func newScope(system listed, manifest *checker.Manifest, before, after snapshot) *scope {
	s := &scope{system, manifest, before, after, map[string]bool{}}
	text, _ := os.ReadFile(before.path("go.mod")) // the base has been built, so it has one
	module := modfile.ModulePath(text)
	var follow func(name string)
	follow = func(name string) {
		for _, imported := range imports(before.path(name)) {
			if dir, ours := strings.CutPrefix(imported+"/", module+"/"); ours && !s.imported[path.Clean(dir)] {
				s.imported[path.Clean(dir)] = true
				for other := range before.files {
					if path.Dir(other) == path.Clean(dir) {
						follow(other)
					}
				}
			}
		}
	}
	for name := range before.files {
		if manifest.InLibrary(name) {
			follow(name)
		}
	}
	return s
}

// imports lists what a library's source file imports. A command, such as an example, is no part of the library's work.
func imports(name string) (paths []string) {
	if !isSource(name) {
		return nil
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
	if err != nil || file.Name.Name == "main" {
		return nil
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		paths = append(paths, imported)
	}
	return paths
}

func isSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
}

// isModel is true of modules and configurations. A manifest may give a configuration any name.
func (s *scope) isModel(name string) bool {
	return path.Ext(name) == ".tla" || path.Ext(name) == ".cfg" ||
		slices.ContainsFunc(s.manifest.Setups(), func(setup checker.Setup) bool { return name == setup.Config || name == setup.Spec })
}

func within(name, dir string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") }

func (s *scope) isCode(name string) bool {
	switch {
	case name == "go.mod" || name == "go.sum":
		return s.onlyAddsModules()
	case s.isEvidence(name):
		return false
	case s.manifest.InLibrary(name):
		return true
	}
	return isSource(name) && (s.imported[path.Dir(name)] || s.isNewPackage(path.Dir(name)))
}

func (s *scope) isEvidence(name string) bool {
	return name == s.Manifest || strings.HasSuffix(name, ".itf.json") && within(name, s.manifest.Traces) ||
		path.Ext(name) == ".patch" && within(name, s.manifest.Patches) ||
		s.isModel(name) && slices.ContainsFunc(s.manifest.Setups(), func(setup checker.Setup) bool {
			return name == setup.Config || path.Dir(name) == path.Dir(setup.Spec)
		})
}

// isNewPackage is true of a package that the base's judge cannot have imported.
func (s *scope) isNewPackage(dir string) bool {
	for name := range s.before.files {
		if path.Dir(name) == dir && isSource(name) {
			return false
		}
	}
	return true
}

// onlyAddsModules is false if go.mod may have swapped the checker, or a package of the driver's, for another.
func (s *scope) onlyAddsModules() bool {
	lines := func(side snapshot) []string {
		text, _ := os.ReadFile(side.path("go.mod")) // both sides have been built
		return strings.Split(strings.ReplaceAll(string(text), " // indirect", ""), "\n")
	}
	before, after := lines(s.before), lines(s.after)
	return len(lists.Without(before, after)) == 0 && !strings.Contains(strings.Join(lists.Without(after, before), ""), "=>")
}

// owns is true of the files that are known to be this system's.
func (s *scope) owns(name string) bool {
	return s.isEvidence(name) || s.manifest.InLibrary(name) || isSource(name) && s.imported[path.Dir(name)]
}

// affects is true unless a file is known to belong to other systems only.
func (s *scope) affects(name string, all []*scope) bool {
	for dir := range s.imported {
		if !isSource(name) && within(name, dir) {
			return true // an imported package may embed it
		}
	}
	return s.owns(name) || !slices.ContainsFunc(all, func(other *scope) bool { return other.owns(name) })
}
