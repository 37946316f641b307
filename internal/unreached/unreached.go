// Package unreached lists the lines of a system's library that none of its checks runs.
package unreached

import (
	"context"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/program"
)

// A Listing is the checks that ran and, if they all passed, what they left out.
type Listing struct {
	verdict.Report
	Libraries []Library `json:"libraries"`
}

// A Library is what the checks reached of one system's code.
type Library struct {
	System     string `json:"system"`
	Statements int    `json:"statements"`
	Reached    int    `json:"reached"`
	Gaps       []Gap  `json:"unreached"`
	// Unlinked are the folders of packages that the checks do not even import. The numbers leave them out.
	Unlinked []string `json:"unlinked,omitempty"`

	files []source
}

// A Gap is lines that never ran.
type Gap struct {
	File  string `json:"file"`
	First int    `json:"first"`
	Last  int    `json:"last"`
	Code  string `json:"code"` // the first line
}

// A source is a file of a library.
type source struct {
	name   string // as a gap gives it
	onDisk string // its frozen copy
	pkg    string // the import path of its package
}

// List builds the target with counters, and runs the stages that run the code. only selects among their checks.
func List(ctx context.Context, target checker.Target, only []string) (*Listing, error) {
	w, err := program.OpenSource(ctx, target)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	libraries, err := findLibraries(ctx, w)
	if err != nil {
		return nil, err
	}
	var packages []string
	for _, library := range libraries {
		packages = append(packages, lists.Map(library.files, func(file source) string { return file.pkg })...)
	}
	w.Say("building with counters, and running the checks")
	counting, err := w.Build(ctx, program.Source{Cover: lists.Distinct(packages)})
	if err != nil {
		return nil, err
	}
	report, err := counting.VerifyAll(ctx, program.Verification{Only: only, Stages: program.CodeStages, UntilFailure: true})
	if report == nil || verdict.IsInputError(err) {
		return nil, err
	}
	listing := &Listing{Report: *report, Libraries: []Library{}}
	if report.Result != verdict.Pass {
		return listing, nil // a check that ends early leaves out what it would have reached
	}
	text, err := counting.Coverage(ctx)
	if err != nil {
		return nil, err
	}
	profile, err := parseProfile(text)
	if err != nil {
		return nil, err
	}
	for _, library := range libraries {
		if err := library.count(profile); err != nil {
			return nil, err
		}
		listing.Libraries = append(listing.Libraries, library)
	}
	return listing, nil
}

func findLibraries(ctx context.Context, w *program.Workspace) ([]Library, error) {
	code, err := w.Unchanged(ctx)
	if err != nil {
		return nil, err
	}
	catalogs, err := code.Catalogs(ctx)
	if err != nil {
		return nil, err
	}
	packages, err := w.Packages(ctx)
	if err != nil {
		return nil, err
	}
	tree, err := w.Freeze("frozen")
	if err != nil {
		return nil, err
	}
	var libraries []Library
	for _, files := range catalogs {
		library := Library{System: files.System(), Gaps: []Gap{}}
		for _, name := range tree.Library(files.Manifest) {
			folder := filepath.Join(w.Target.Dir, path.Dir(name))
			if pkg, linked := packages[folder]; linked {
				library.files = append(library.files, source{name: name, onDisk: tree.Path(name), pkg: pkg})
			} else if !isCommand(tree.Path(name)) {
				library.Unlinked = lists.Distinct(append(library.Unlinked, path.Dir(name)))
			}
		}
		if len(library.files) == 0 {
			return nil, verdict.InputErrorf(`the checks of %s are built from no package of its manifest's "library"`, library.System)
		}
		libraries = append(libraries, library)
	}
	return libraries, nil
}

func isCommand(file string) bool {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.PackageClauseOnly)
	return err == nil && parsed.Name.Name == "main"
}

func (l *Library) count(profile map[string][]block) error {
	for _, file := range l.files {
		text, err := os.ReadFile(file.onDisk)
		if err != nil {
			return err
		}
		blocks := profile[path.Join(file.pkg, path.Base(file.name))]
		for _, b := range blocks {
			l.Statements += b.statements
			if b.reached {
				l.Reached += b.statements
			}
		}
		l.Gaps = append(l.Gaps, gapsIn(file.name, string(text), blocks)...)
	}
	if l.Statements == 0 {
		return verdict.Incompletef("no statement of %s was counted", l.System)
	}
	return nil
}

// Summary gives the library's numbers.
func (l Library) Summary() string {
	return fmt.Sprintf("the checks reached %d of %d statements", l.Reached, l.Statements)
}
