package dropin

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model"
)

// load reads the model, and frames its mistakes as TLC's parser, SANY, does.
func (r *run) load() int {
	r.findFiles()
	if r.tool {
		r.out.message(codeParsingStarts, information, "Starting SANY...")
	}
	var err error
	r.model, err = model.Load(r.source)
	files := []string{r.source.Spec}
	if err == nil {
		files = r.model.Files()
	}
	inSpec, elsewhere := splitProblems(model.Problems(err))
	malformed := model.IsSyntaxError(err)
	switch {
	case len(inSpec) == 0:
		r.showModules(files)
	case malformed:
		r.showParseErrors(inSpec)
	default:
		r.showSemanticErrors(inSpec)
	}
	if r.tool {
		r.out.message(codeParsingEnds, information, "SANY finished.")
	}
	r.out.message(codeStarting, information, "Starting... (%s)", now())
	switch {
	case len(inSpec) > 0:
		r.out.message(codeParsingFailed, failure, "Parsing or semantic analysis failed.")
		r.showConfigErrors(elsewhere, false)
		return exitParsing
	case len(elsewhere) > 0:
		return r.showConfigErrors(elsewhere, malformed)
	}
	return r.refuseMisleadingModel()
}

// refuseMisleadingModel stops at a model that loads, but whose success would not mean what TLC's does.
func (r *run) refuseMisleadingModel() int {
	for _, path := range r.model.Files()[1:] {
		if r.isHiddenFromTLC(path) {
			r.out.message(codeParsingFailed, failure,
				"%s and %s differ, and TLC would read the first in place of the second. Remove one, or name the spec by its absolute path to use the second.",
				filepath.Base(path), path)
			return exitParsing
		}
	}
	if len(r.model.Variables()) > 0 && len(r.model.Configuration().Behaviour()) == 0 {
		r.out.message(codeNoInit, failure, "The configuration file did not specify the initial state predicate.")
		return exitConfig
	}
	return exitSuccess
}

// isHiddenFromTLC reports whether TLC would take another module of this file's name, from the working directory.
func (r *run) isHiddenFromTLC(path string) bool {
	if filepath.IsAbs(r.source.Spec) {
		return false
	}
	rival, errRival := os.ReadFile(filepath.Base(path))
	own, errOwn := os.ReadFile(path)
	return errRival == nil && errOwn == nil && !bytes.Equal(rival, own)
}

// findFiles completes the paths as TLC does. It looks in the spec's folder, and
// in the working directory too unless the spec's path is absolute.
func (r *run) findFiles() {
	source := &r.source
	if !isModule(source.Spec) {
		source.Spec += ".tla"
	}
	folder := filepath.Dir(source.Spec)
	if folder != "." && !filepath.IsAbs(folder) {
		source.Lib = slices.Insert(source.Lib, 0, ".")
	}
	if source.Config == "" {
		return
	}
	if !isModule(source.Config) && !strings.HasSuffix(source.Config, ".cfg") {
		source.Config += ".cfg"
	}
	besideSpec := filepath.Join(folder, source.Config)
	if !filepath.IsAbs(source.Config) && exists(besideSpec) && (filepath.IsAbs(folder) || !exists(source.Config)) {
		source.Config = besideSpec
	}
}

func isModule(path string) bool { return strings.EqualFold(filepath.Ext(path), ".tla") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func splitProblems(all []model.Problem) (inSpec, elsewhere []model.Problem) {
	for _, p := range all {
		// A constant with no value is shown at its declaration, but is the configuration's fault.
		if isModule(p.Place.File) && p.Kind != model.UnsetConstant {
			inSpec = append(inSpec, p)
		} else {
			elsewhere = append(elsewhere, p)
		}
	}
	return inSpec, elsewhere
}

// showParsing gives a module's full path, by which an editor finds the places that later messages name.
func (r *run) showParsing(path string) {
	full, err := filepath.Abs(path)
	if err != nil {
		full = path
	}
	r.out.line("Parsing file %s", full)
}

func (r *run) showModules(paths []string) {
	for _, path := range paths {
		r.showParsing(path)
	}
	for _, path := range slices.Backward(paths) {
		r.out.line("Semantic processing of module %s", moduleOf(path))
	}
}

func (r *run) showParseErrors(problems []model.Problem) {
	var path string
	for _, p := range problems {
		if p.Place.File != path {
			path = p.Place.File
			r.showParsing(path)
		}
		r.out.line("***Parse Error***\n%s", p.Message)
		r.out.line("Encountered at line %d, column %d of module %s\n", p.Place.Line, p.Place.Column, moduleOf(path))
	}
	r.out.line("Fatal errors while parsing TLA+ spec in file %s\n", moduleOf(path))
	r.out.line("Could not parse module %s from file %s", moduleOf(path), filepath.Base(path))
}

func (r *run) showSemanticErrors(problems []model.Problem) {
	byFile := map[string][]model.Problem{}
	var paths []string
	for _, p := range problems {
		if byFile[p.Place.File] == nil {
			paths = append(paths, p.Place.File)
			r.showParsing(p.Place.File)
		}
		byFile[p.Place.File] = append(byFile[p.Place.File], p)
	}
	for _, path := range paths {
		r.out.line("Semantic processing of module %s", moduleOf(path))
		r.out.line("Semantic errors:\n\n*** Errors: %d\n", len(byFile[path]))
		for _, p := range byFile[path] {
			r.out.line("%s\n\n%s\n\n", location(p.Place), p.Message)
		}
	}
}

// showConfigErrors also shows a file that cannot be read. It returns the exit status for the first problem.
func (r *run) showConfigErrors(problems []model.Problem, malformed bool) int {
	status := exitSuccess
	for _, p := range problems {
		c, own := codeConfigName, exitConfig
		switch {
		case p.Place.File == "" && !exists(r.source.Spec):
			c, own = codeParsingFailed, exitParsing
		case p.Place.File == "":
			c, own = codeGeneral, exitOther
		case malformed:
			c, own = codeConfigSyntax, exitOther
		case p.Kind == model.UnsetConstant:
			c = codeNoValue
		}
		r.out.message(c, failure, "%s", describe(p))
		status = cmp.Or(status, own)
	}
	return status
}

func describe(p model.Problem) string {
	if p.Place.File == "" {
		return p.Message
	}
	return p.Place.String() + ": " + p.Message
}
