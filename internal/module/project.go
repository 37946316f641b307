package module

import (
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

// Lockstep is the path of this module.
const Lockstep = "github.com/lockstep/lockstep"

// ProjectRoot returns the folder that holds a module and the local modules that it is built with: those
// that its go.mod replaces with a folder, and its workspace. An audit copies that folder.
//
// What lies outside the module's git repository does not count. With no repository only the
// folders above the module do, since another could draw in a whole home folder.
func (t Tree) ProjectRoot() string {
	repository, inRepository := t.Repository()
	root := t.Dir
	for _, dir := range t.localFolders() {
		if inRepository && !Holds(repository, dir) || !inRepository && !Holds(dir, t.Dir) {
			continue
		}
		root = Widened(root, dir)
	}
	return root
}

// Repository returns the top folder of the git repository that the module is in.
func (t Tree) Repository() (dir string, found bool) { return above(t.Dir, ".git") }

// Widened returns the nearest folder, from root upwards, that holds a path on the same drive.
func Widened(root, name string) string {
	for !Holds(root, name) {
		root = filepath.Dir(root)
	}
	return root
}

// Replacements lists those in the module's go.mod, with each folder as an absolute path. The go command reports a malformed file.
func (t Tree) Replacements() []*modfile.Replace {
	text, _ := os.ReadFile(t.OnDisk("go.mod"))
	file, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		return nil
	}
	for _, replacement := range file.Replace {
		if name := replacement.New.Path; modfile.IsDirectoryPath(name) && !filepath.IsAbs(name) {
			replacement.New.Path = t.OnDisk(name)
		}
	}
	return file.Replace
}

// AsReplacement writes a folder on disk as the module's go.mod must have it after "=>".
func (t Tree) AsReplacement(dir string) string {
	name := t.Name(dir)
	if LeadsOut(name) || filepath.IsAbs(name) {
		return name + "/"
	}
	return "./" + name
}

// localFolders lists the folders that go.mod and go.work name, less Lockstep's own. The go command reports a malformed file.
func (t Tree) localFolders() (folders []string) {
	add := func(from, dir string) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(from, dir)
		}
		if At(dir).Path() != Lockstep {
			folders = append(folders, dir)
		}
	}
	addReplacements := func(from string, replacements []*modfile.Replace) {
		for _, replacement := range replacements {
			if modfile.IsDirectoryPath(replacement.New.Path) {
				add(from, replacement.New.Path)
			}
		}
	}
	addReplacements(t.Dir, t.Replacements())

	name := t.workFile()
	text, err := os.ReadFile(name)
	if err != nil {
		return folders
	}
	if file, err := modfile.ParseWork(name, text, nil); err == nil {
		workspace := filepath.Dir(name)
		add(workspace, ".")
		for _, use := range file.Use {
			add(workspace, use.Path)
		}
		addReplacements(workspace, file.Replace)
	}
	return folders
}

// workFile returns the go.work that the go command would use in the module, or "".
func (t Tree) workFile() string {
	switch setting := os.Getenv("GOWORK"); setting {
	case "off":
		return ""
	case "", "auto":
		if dir, found := above(t.Dir, "go.work"); found {
			return filepath.Join(dir, "go.work")
		}
		return ""
	default:
		return setting
	}
}

// Holds reports whether a path on disk is a folder, or lies below it.
func Holds(folder, name string) bool {
	relative, err := filepath.Rel(folder, name)
	return err == nil && filepath.IsLocal(relative)
}

// above returns the nearest folder, from dir upwards, that has an entry of this name.
func above(dir, entry string) (folder string, found bool) {
	for {
		if _, err := os.Stat(filepath.Join(dir, entry)); err == nil {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}
