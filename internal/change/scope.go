package change

import (
	"go/parser"
	"go/token"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/snapshot"
)

// scope sorts a project's files for one system, as the base's manifest has it. The
// code is what is judged: the library, and the project's packages that it imports.
// Everything else is the judge.
type scope struct {
	manifestPath  string
	manifest      *manifest.Manifest
	before, after snapshot.Snapshot
	imported      map[string]bool // folders
}

func newScope(manifestPath string, m *manifest.Manifest, before, after snapshot.Snapshot) *scope {
	s := &scope{manifestPath, m, before, after, map[string]bool{}}
	names := before.Names()
	modules := modulesOf(before)
	queue := lists.Where(names, m.InLibrary)
	for i := 0; i < len(queue); i++ {
		for _, imported := range imports(before.Path(queue[i])) {
			dir, ours := folderOf(imported, modules, before)
			if ours && !s.imported[dir] {
				s.imported[dir] = true
				queue = append(queue, lists.Where(names, func(name string) bool { return path.Dir(name) == dir })...)
			}
		}
	}
	return s
}

// modulesOf returns the folders of a project's modules, by their import paths.
func modulesOf(tree snapshot.Snapshot) map[string]string {
	modules := map[string]string{}
	for _, name := range tree.Names() {
		if path.Base(name) == "go.mod" && !isTestData(name) {
			modules[module.At(tree.Path(path.Dir(name))).Path()] = path.Dir(name)
		}
	}
	modules[module.At(tree.Dir).Path()] = "." // whatever other module claims its path
	return modules
}

// folderOf returns the folder of a package, if one of the project's modules has it.
func folderOf(imported string, modules map[string]string, tree snapshot.Snapshot) (dir string, found bool) {
	for prefix := imported; prefix != "." && prefix != "/"; prefix = path.Dir(prefix) {
		if root, known := modules[prefix]; known {
			return module.At(tree.Dir).Name(tree.Path(root + imported[len(prefix):])), true
		}
	}
	return "", false
}

// imports lists what a library's source file imports. A command, such as an example, is no part of the library's work.
func imports(name string) (paths []string) {
	if !snapshot.IsSource(name) {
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

// isModel is true of modules and configurations. A manifest may give a configuration any name.
func (s *scope) isModel(name string) bool {
	return manifest.IsModelFile(name) || slices.ContainsFunc(s.manifest.Setups(), func(setup manifest.Setup) bool {
		return name == setup.Config || name == setup.Spec
	})
}

func (s *scope) isCode(name string) bool {
	switch {
	case isTestData(name):
		return false
	case path.Base(name) == "go.mod" || path.Base(name) == "go.sum":
		return s.onlyAddsModules(path.Join(path.Dir(name), "go.mod"))
	case strings.HasPrefix(path.Base(name), "go.work"):
		return false // it can swap any module for another
	case s.isEvidence(name):
		return false
	case s.manifest.InLibrary(name):
		return true
	}
	return snapshot.IsSource(name) && (s.imported[path.Dir(name)] || s.isNewPackage(path.Dir(name)))
}

// isTestData is true of what tests compare the code with, even inside the library's folders.
func isTestData(name string) bool {
	return !snapshot.IsSource(name) && slices.Contains(strings.Split(name, "/"), "testdata")
}

// isEvidence is true of the system's manifest, traces, patches and specs.
func (s *scope) isEvidence(name string) bool {
	switch {
	case name == s.manifestPath:
		return true
	case strings.HasSuffix(name, manifest.TraceSuffix):
		return manifest.Within(name, s.manifest.Traces)
	case path.Ext(name) == ".patch":
		return manifest.Within(name, s.manifest.Patches)
	case manifest.IsModelFile(name) && slices.Contains(s.manifest.Modules, path.Dir(name)):
		return true
	}
	return s.isModel(name) && slices.ContainsFunc(s.manifest.Setups(), func(setup manifest.Setup) bool {
		return name == setup.Config || path.Dir(name) == path.Dir(setup.Spec)
	})
}

// isNewPackage is true of a package that the base's judge cannot have imported.
func (s *scope) isNewPackage(dir string) bool {
	return !slices.ContainsFunc(s.before.Names(), func(name string) bool { return path.Dir(name) == dir && snapshot.IsSource(name) })
}

// onlyAddsModules is false if a go.mod may have swapped the checker, or a package of the driver's, for another.
func (s *scope) onlyAddsModules(goMod string) bool {
	lines := func(side snapshot.Snapshot) []string {
		text, _ := os.ReadFile(side.Path(goMod)) // a side that lacks it has no lines
		return strings.Split(strings.ReplaceAll(string(text), " // indirect", ""), "\n")
	}
	removed := lists.Without(lines(s.before), lines(s.after))
	added := lists.Without(lines(s.after), lines(s.before))
	return len(removed) == 0 && !strings.Contains(strings.Join(added, ""), "=>")
}

// owns is true of the files that are known to be this system's.
func (s *scope) owns(name string) bool {
	return s.isEvidence(name) || s.manifest.InLibrary(name) || snapshot.IsSource(name) && s.imported[path.Dir(name)]
}

// affects is true unless a file is known to belong to other systems only.
func (s *scope) affects(name string, all []*scope) bool {
	for dir := range s.imported {
		if !snapshot.IsSource(name) && manifest.Within(name, dir) {
			return true // an imported package may embed it
		}
	}
	return s.owns(name) || !slices.ContainsFunc(all, func(other *scope) bool { return other.owns(name) })
}
