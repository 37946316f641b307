package main

import (
	"bytes"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	goversion "go/version"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// oldestLanguage has the generics that the added code uses, and still shares a loop's variables among its rounds.
const oldestLanguage = "go1.21"

// unit is one package that is being compiled.
type unit struct {
	path     string
	standard bool
	hooks    *hooks

	fileSet *token.FileSet
	files   []*ast.File
	sources [][]byte
	types   *types.Package
	info    *types.Info

	usesTryLock bool
	wrappers    map[arity]bool // that the rewritten files call
}

// untouched reports whether a package's own statements stay as they are. It may still have hooks.
// The runtime and the packages below sync hold locks that the scheduler cannot see, so nothing may park in them.
func (u *unit) untouched() bool {
	if !u.standard {
		return u.path == scheduler
	}
	parts := strings.Split(u.path, "/")
	return parts[0] == "runtime" || parts[0] == "internal" || u.path == "syscall" || u.path == "sync/atomic"
}

// quiet reports whether a package's locks and atomics are controlled only when they block. Most of the standard
// library's guard caches, which a process fills once, so that a run's steps would depend on the runs before it.
// Lockstep's engine is never the code under test.
func (u *unit) quiet() bool {
	if u.standard {
		return !slices.Contains([]string{"context", "database/sql", "maps"}, u.path)
	}
	return strings.HasPrefix(u.path+"/", module+"/model/")
}

// suffix marks the operations that the standard library makes for its own ends, at which no seam holds a goroutine.
func (u *unit) suffix() string {
	if !u.standard || u.path == "reflect" {
		return ""
	}
	return " in " + u.types.Name()
}

func compile(tool string, args []string) error {
	first := len(args)
	for first > 0 && strings.HasSuffix(args[first-1], ".go") {
		first--
	}
	flags, names := slices.Clone(args[:first]), args[first:]
	u := &unit{path: flagValue(args, "-p"), standard: slices.Contains(flags, "-std"), wrappers: map[arity]bool{}}
	var err error
	if u.hooks, err = hooksOf(u.path); err != nil {
		return err
	}
	if len(names) == 0 || u.untouched() && u.hooks.source == nil {
		return run(tool, args)
	}

	language := raiseLanguage(flags)
	if err := u.load(names, language, flagValue(args, "-importcfg")); err != nil {
		if compilerErr := run(tool, args); compilerErr != nil {
			return compilerErr // it has the message that the user knows
		}
		return err
	}
	// The name gets into the result. If it varied, builds that fill the cache at once would make packages that do not link.
	folder := filepath.Join(filepath.Dir(flagValue(args, "-o")), "instrumented")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if names, err = u.write(folder, names); err != nil {
		return err
	}
	switch u.path {
	case scheduler:
		flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "-race" })
	case "main":
		err = addPackages(flagValue(args, "-importcfg"))
	}
	if err != nil {
		return err
	}
	return run(tool, append(flags, names...))
}

// raiseLanguage sets the flag -lang to oldestLanguage at least, and returns its value.
func raiseLanguage(flags []string) string {
	for i, flag := range flags {
		language, found := strings.CutPrefix(flag, "-lang=")
		if !found {
			continue
		}
		if goversion.Compare(language, oldestLanguage) < 0 {
			language = oldestLanguage
		}
		flags[i] = "-lang=" + language
		return language
	}
	return ""
}

func (u *unit) load(names []string, language, configFile string) error {
	u.fileSet = token.NewFileSet()
	for _, name := range names {
		path, err := filepath.Abs(name)
		if err != nil {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		source = bytes.TrimPrefix(source, []byte("\ufeff")) // it may stand only at the very start
		file, err := parser.ParseFile(u.fileSet, path, source, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		u.files = append(u.files, file)
		u.sources = append(u.sources, source)
	}

	imports, err := readImportConfig(configFile)
	if err != nil {
		return err
	}
	config := types.Config{
		GoVersion: language,
		Importer:  newImporter(u.fileSet, imports),
		Sizes:     types.SizesFor("gc", build.Default.GOARCH),
	}
	u.info = &types.Info{
		Types:        map[ast.Expr]types.TypeAndValue{},
		Defs:         map[*ast.Ident]types.Object{},
		Uses:         map[*ast.Ident]types.Object{},
		FileVersions: map[*ast.File]string{},
	}
	u.types, err = config.Check(u.path, u.fileSet, u.files, u.info)
	for _, used := range u.info.Uses {
		if name := operationOf(used); strings.HasSuffix(name, "TryLock") || strings.HasSuffix(name, "TryRLock") {
			u.usesTryLock = true
		}
	}
	return err
}

// write puts the files that change in a folder, and returns the names of all files to compile.
func (u *unit) write(folder string, names []string) ([]string, error) {
	texts := map[int]string{}
	for i, file := range u.files {
		if strings.HasPrefix(filepath.Base(names[i]), "_cgo_") {
			continue // cgo's own glue
		}
		r := newRewriter(u, file, u.sources[i])
		if text := r.file(); r.changed {
			texts[i] = text
		}
	}
	if len(texts) == 0 && u.standard && u.hooks.source == nil {
		return names, nil
	}

	names = slices.Clone(names)
	written := map[string]string{} // by path
	add := func(name, text string) string {
		path := filepath.Join(folder, name)
		written[path] = text
		return path
	}
	for i, text := range texts {
		names[i] = add(strconv.Itoa(i)+".go", text)
	}
	if u.hooks.source != nil {
		names = append(names, add("own-"+hooksFile, string(u.hooks.source)))
	}
	if u.path != scheduler {
		names = slices.Insert(names, 0, add(hooksFile, u.commonHooks())) // first, so that it is initialised first
	}
	for path, text := range written {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	return names, nil
}
