package resolve

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/model/internal/config"
	"github.com/lockstep/lockstep/model/internal/modules"
	"github.com/lockstep/lockstep/model/internal/pluscal"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// MaxFileSize is far above any spec written by hand, and keeps offsets within 32 bits.
const MaxFileSize = 64 << 20

// provenance is where a module was found. It decides whether the engine may replace its definitions.
type provenance uint8

const (
	besideSpec provenance = iota
	builtIn
	library
)

// read returns the text of a file in a file system, or on disk if that is nil. It returns nil if there is no such file.
func read(files fs.FS, path string) *source.File {
	stat, readFile := os.Stat, os.ReadFile
	if files != nil {
		stat = func(name string) (fs.FileInfo, error) { return fs.Stat(files, filepath.ToSlash(name)) }
		readFile = func(name string) ([]byte, error) { return fs.ReadFile(files, filepath.ToSlash(name)) }
	}
	info, err := stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && info.Size() > MaxFileSize {
		panic(source.Errorf(source.Span{}, "%s is larger than %d MiB", path, MaxFileSize>>20))
	}
	data, err := readFile(path)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		panic(source.Errorf(source.Span{}, "cannot read %s: %v", path, err))
	}
	return &source.File{Path: path, Text: string(data)}
}

func isTLA(path string) bool { return strings.EqualFold(filepath.Ext(path), ".tla") }

func (r *resolver) loadRoot() {
	r.rootFile = r.readModules(r.FS, r.Spec)
	if r.rootFile == nil {
		name := strings.TrimSuffix(filepath.Base(r.Spec), ".tla")
		panic(source.Errorf(source.Span{}, "%s: no such file%s", r.Spec, suggest.Hint(name, modulesIn(r.FS, filepath.Dir(r.Spec)))))
	}
	parsed := r.parsed(syntax.Parse(r.rootFile))
	r.root = r.bindFile(parsed, besideSpec)
}

// files lists the paths of the modules that are not built in, the root module's first.
func (r *resolver) files() []string {
	paths := []string{r.Spec}
	for _, m := range r.bound {
		path := m.parsed.Name.Span.Written().File.Path
		if m.from != builtIn && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (r *resolver) texts() map[string]string {
	texts := map[string]string{}
	for _, m := range r.bound {
		// A nested module may have the name of another.
		texts[m.name] += m.parsed.Name.Span.File.Text
	}
	return texts
}

func (r *resolver) bindFile(parsed *syntax.Module, from provenance) *module {
	r.modules[parsed.Name.Text] = nil
	m := r.bindModule(parsed, from, nil)
	r.modules[m.name] = m
	return m
}

// readModules is read for a file of modules, whose PlusCal algorithm it translates.
func (r *resolver) readModules(files fs.FS, path string) *source.File {
	file := read(files, path)
	if file == nil {
		return nil
	}
	file, notes, err := pluscal.Load(file)
	r.notes = append(r.notes, notes...)
	return must(file, err)
}

// module finds a module by name: nested in the current one, in the spec's folder or file, standard, in a library,
// or among our community modules. Those come last, so that they never hide a user's own version.
func (r *resolver) module(in *scope, name syntax.Name) *module {
	for s := in; s != nil; s = s.outer {
		if m := s.modules[name.Text]; m != nil {
			return m
		}
	}
	if m, seen := r.modules[name.Text]; m != nil {
		return m
	} else if seen {
		panic(source.Errorf(name.Span, "module %s depends on itself", name.Text))
	}
	parsed, from := r.parseModule(name)
	if parsed.Name.Text != name.Text {
		panic(source.Errorf(parsed.Name.Span, "the module is named %s, but its file is %s.tla", parsed.Name.Text, name.Text))
	}
	return r.bindFile(parsed, from)
}

func (r *resolver) parseModule(name syntax.Name) (*syntax.Module, provenance) {
	folder, fileName := filepath.Dir(r.Spec), name.Text+".tla"
	if file := r.readModules(r.FS, filepath.Join(folder, fileName)); file != nil {
		return r.parsed(syntax.Parse(file)), besideSpec
	}
	if offset := syntax.FindHeader(r.rootFile.Text, "MODULE", name.Text); offset >= 0 {
		return r.parsed(syntax.ParseAt(r.rootFile, offset)), besideSpec
	}
	if parsed := standardModule(name.Text); parsed != nil {
		return parsed, builtIn
	}
	if parsed := r.libraryModule(name.Text); parsed != nil {
		return parsed, library
	}
	if parsed := builtInModule(modules.Community, name.Text); parsed != nil {
		return parsed, builtIn
	}
	known := slices.Concat(modulesIn(r.FS, folder), modules.Standard.Names(), modules.Community.Names())
	for _, lib := range r.Lib {
		known = append(known, modulesIn(r.LibFS, lib)...)
	}
	searched := strings.Join(append([]string{folder, "the built-in modules"}, r.Lib...), ", ")
	missing := source.Errorf(name.Span, "cannot find module %s%s; searched %s; add a folder with --lib", name.Text, suggest.Hint(name.Text, known), searched)
	panic(about("module "+name.Text, missing))
}

func standardModule(name string) *syntax.Module { return builtInModule(modules.Standard, name) }

func builtInModule(set modules.Set, name string) *syntax.Module {
	text, ok := set.Text(name)
	if !ok {
		return nil
	}
	return must(syntax.Parse(&source.File{Path: name + ".tla", Text: text}))
}

func (r *resolver) libraryModule(name string) *syntax.Module {
	for _, folder := range r.Lib {
		if file := r.readModules(r.LibFS, filepath.Join(folder, name+".tla")); file != nil {
			return r.parsed(syntax.Parse(file))
		}
	}
	return nil
}

// modulesIn lists a folder's modules for a suggestion, so one that cannot be read has none.
func modulesIn(files fs.FS, folder string) (names []string) {
	var entries []fs.DirEntry
	if files == nil {
		entries, _ = os.ReadDir(folder)
	} else {
		entries, _ = fs.ReadDir(files, filepath.ToSlash(folder))
	}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".tla"); ok {
			names = append(names, name)
		}
	}
	return names
}

// isNative reports whether the engine's own operator stands in for a definition. A module beside
// the spec may be a copy of a known one or may only share its name, so there the text must agree,
// unless the known module is one whose definitions are mere placeholders.
func (r *resolver) isNative(m *module, d *syntax.Definition) bool {
	if r.IsNative == nil || !r.IsNative(m.name+"!"+d.Name.Text) {
		return false
	}
	if m.from != besideSpec || modules.IsPublished(m.name+"!"+d.Name.Text, d.Span.Text()) {
		return true
	}
	if !m.searched {
		m.searched = true
		m.namesake = standardModule(m.name)
		if m.namesake == nil {
			m.namesake = r.libraryModule(m.name)
		}
	}
	for _, known := range definitionsOf(m.namesake) {
		if known.Name.Text == d.Name.Text && len(known.Params) == len(d.Params) {
			if isPlaceholder(known) && m.definesMostOf(m.namesake) || slices.Equal(strings.Fields(known.Span.Text()), strings.Fields(d.Span.Text())) {
				return true
			}
		}
	}
	return slices.Contains([]string{"IOUtils", "CSV", "Statistics", "GraphViz", "SVG"}, m.name)
}

// definesMostOf tells a copy of a standard module, of any version, from a module that shares its name.
func (m *module) definesMostOf(standard *syntax.Module) bool {
	wanted, found := definitionsOf(standard), 0
	for _, d := range definitionsOf(m.parsed) {
		if slices.ContainsFunc(wanted, func(w *syntax.Definition) bool { return w.Name.Text == d.Name.Text }) {
			found++
		}
	}
	return 2*found > len(wanted)
}

func definitionsOf(m *syntax.Module) (list []*syntax.Definition) {
	if m == nil {
		return nil
	}
	for _, unit := range m.Units {
		if d, ok := unit.(*syntax.Definition); ok {
			list = append(list, d)
		}
	}
	return list
}

func isPlaceholder(d *syntax.Definition) bool {
	return d.Body.IsName() && d.Body.Name.Text == modules.Placeholder
}

func (r *resolver) readConfig() *config.Config {
	switch {
	case r.ConfigText != "":
		text := must(textfile.Decode([]byte(r.ConfigText)))
		return must(config.Parse(&source.File{Path: "(configuration)", Text: string(text)}, 0))
	case r.NoConfig:
		return &config.Config{CheckDeadlock: true}
	}
	path := r.Config
	if path == "" {
		path = strings.TrimSuffix(r.Spec, filepath.Ext(r.Spec)) + ".cfg"
	}
	file := read(r.FS, path)
	if file == nil && filepath.Ext(path) == "" {
		file = read(r.FS, path+".cfg")
	}
	if file == nil && r.Config == "" && syntax.FindHeader(r.rootFile.Text, "CONFIG", "") >= 0 {
		file = r.rootFile
	}
	if file == nil && r.Config == "" && r.OptionalConfig {
		r.NoConfig = true
		return r.readConfig()
	}
	if file == nil {
		panic(source.Errorf(source.Span{}, "%s: no such configuration file", path))
	}
	return must(config.Parse(file, configOffset(file)))
}

// omit takes formulas out of a configuration.
func omit(cfg *config.Config, names []string) {
	omitted := func(name syntax.Name) bool { return slices.Contains(names, name.Text) }
	for _, list := range []*[]syntax.Name{&cfg.Invariants, &cfg.Properties, &cfg.Constraints, &cfg.ActionConstraints, &cfg.Postconditions} {
		*list = slices.DeleteFunc(*list, omitted)
	}
	for _, single := range []*syntax.Name{&cfg.View, &cfg.Symmetry} {
		if omitted(*single) {
			*single = syntax.Name{}
		}
	}
}

// configOffset finds the configuration in a .tla file, where it follows a line such as ---- CONFIG Name ----.
func configOffset(file *source.File) int {
	if !isTLA(file.Path) {
		return 0
	}
	header := syntax.FindHeader(file.Text, "CONFIG", "")
	if header < 0 {
		panic(source.Errorf(source.Span{File: file}, "no configuration here: expected a line such as ---- CONFIG Name ----"))
	}
	line, _, _ := strings.Cut(file.Text[header:], "\n")
	return header + len(line)
}
