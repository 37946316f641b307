// Package snapshot copies a project: as it is, with a patch, or at a git revision. It never writes to the working tree.
package snapshot

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/save"
)

// Snapshot is a copy of a project. It names files as a [module.Tree] at Dir does.
type Snapshot struct {
	Root    string // of the project
	Dir     string // of the module, which is Root or below it
	digests map[string][sha256.Size]byte
}

// Read takes stock of a folder.
func Read(dir string) (Snapshot, error) {
	s := Snapshot{dir, dir, map[string][sha256.Size]byte{}}
	names, err := List(dir)
	for _, name := range names {
		data, err := os.ReadFile(s.Path(name))
		if err != nil {
			return s, err
		}
		s.digests[name] = sha256.Sum256(data)
	}
	return s, err
}

// From returns the snapshot as a module in it sees it. inside is that module's path from the root.
func (s Snapshot) From(inside string) Snapshot {
	tree := module.At(filepath.Join(s.Root, inside))
	seen := Snapshot{s.Root, tree.Dir, map[string][sha256.Size]byte{}}
	for name, digest := range s.digests {
		seen.digests[tree.Name(s.Path(name))] = digest
	}
	return seen
}

// FromRoot returns the path of a file or folder from the project's root.
func (s Snapshot) FromRoot(name string) string { return module.At(s.Root).Name(s.Path(name)) }

// Copy copies a module, less the folders to skip.
func Copy(from, to string, skip ...string) (Snapshot, error) {
	err := walk(from, skip, func(name string, info fs.FileInfo) error {
		if info.IsDir() {
			return copyLink(from, to, name)
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		if err := save.File(filepath.Join(to, name), data); err != nil {
			return err
		}
		return os.Chmod(filepath.Join(to, name), info.Mode()|0o200) // a driver may run a script
	})
	if err != nil {
		return Snapshot{}, err
	}
	return Read(to)
}

// copyLink copies a link to a folder. If that folder is in the module, the copy leads to the folder's copy.
func copyLink(from, to, name string) error {
	root, errRoot := filepath.EvalSymlinks(from)
	folder, err := filepath.EvalSymlinks(filepath.Join(from, name))
	link := filepath.Join(to, name)
	if err := cmp.Or(errRoot, err, os.MkdirAll(filepath.Dir(link), 0o755)); err != nil {
		return err
	}
	if inside, err := filepath.Rel(root, folder); err == nil && filepath.IsLocal(inside) {
		folder = filepath.Join(to, inside)
	}
	return os.Symlink(folder, link)
}

// List names a module's files, less those in the folders to skip.
func List(root string, skip ...string) (names []string, err error) {
	err = walk(root, skip, func(name string, info fs.FileInfo) error {
		if !info.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// walk visits a module's files, and its links to files and to folders. It leaves out what no build or check reads.
func walk(root string, skip []string, visit func(name string, target fs.FileInfo) error) error {
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrPermission) && name != "." {
			return fs.SkipDir // a database's volume, say, which no build could read either
		}
		if err != nil || name == "." {
			return err
		}
		path := filepath.Join(root, name)
		unread := entry.Name() == ".git" || entry.Name() == "node_modules" || slices.Contains(skip, path)
		if unread && entry.IsDir() {
			return fs.SkipDir
		}
		target, err := os.Stat(path)
		if err != nil || unread || entry.IsDir() || !target.Mode().IsRegular() && !target.IsDir() {
			return nil // a broken link, say, or a socket
		}
		return visit(name, target)
	})
}

// Path returns where a file is on disk.
func (s Snapshot) Path(name string) string { return filepath.Join(s.Dir, filepath.FromSlash(name)) }

// Names lists the files, in order.
func (s Snapshot) Names() []string { return slices.Sorted(maps.Keys(s.digests)) }

// Has reports whether there is a file.
func (s Snapshot) Has(name string) bool {
	_, has := s.digests[name]
	return has
}

// Files gives each file's place on disk, by its name.
func (s Snapshot) Files() map[string]string {
	files := map[string]string{}
	for name := range s.digests {
		files[name] = s.Path(name)
	}
	return files
}

// ChangedFrom lists the files that differ, or that only one side has.
func (s Snapshot) ChangedFrom(base Snapshot) []string {
	both := lists.Distinct(append(s.Names(), base.Names()...))
	return lists.Where(both, func(name string) bool { return s.digests[name] != base.digests[name] })
}

// IsSource reports whether a file is Go code, and no test.
func IsSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
}

// Library lists the source files of a manifest's library, less those that its folders hold in a testdata folder or in another module.
func (s Snapshot) Library(m *manifest.Manifest) []string {
	return lists.Where(s.Names(), func(name string) bool {
		return IsSource(name) && slices.ContainsFunc(m.LibraryEntries(name), func(entry string) bool { return s.isPartOf(name, entry) })
	})
}

func (s Snapshot) isPartOf(name, entry string) bool {
	for dir := name; dir != entry && dir != "." && path.Base(dir) != ".."; dir = path.Dir(dir) {
		if s.Has(dir+"/go.mod") || path.Base(dir) == "testdata" {
			return false
		}
	}
	return true
}

// TestedPackages lists those of some folders that have tests, by their paths from the project's root.
func (s Snapshot) TestedPackages(folders []string) []string {
	tests := lists.Where(s.Names(), func(name string) bool {
		return strings.HasSuffix(name, "_test.go") && slices.Contains(folders, path.Dir(name))
	})
	return lists.Distinct(lists.Map(tests, func(name string) string { return s.FromRoot(path.Dir(name)) }))
}
