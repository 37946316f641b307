package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"
)

// importConfig is what the go command tells a tool about the packages that it may need.
type importConfig struct {
	paths    map[string]string // from an import's path to its package's, where they differ
	archives map[string]string // by package path
}

func readImportConfig(file string) (*importConfig, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	config := &importConfig{paths: map[string]string{}, archives: map[string]string{}}
	for line := range strings.Lines(string(text)) {
		verb, setting, _ := strings.Cut(strings.TrimSpace(line), " ")
		key, value, _ := strings.Cut(setting, "=")
		switch verb {
		case "importmap":
			config.paths[key] = value
		case "packagefile":
			config.archives[key] = value
		}
	}
	return config, nil
}

// addPackages adds the scheduler, and what it needs, to a configuration that lacks them.
func addPackages(file string) error {
	list := os.Getenv(addedVariable)
	if list == "" {
		return nil
	}
	added, err := readImportConfig(list)
	if err != nil {
		return err
	}
	present, err := readImportConfig(file)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	for path, archive := range added.archives {
		if present.archives[path] == "" {
			text = fmt.Appendf(text, "\npackagefile %s=%s\n", path, archive)
		}
	}
	return os.WriteFile(file, text, 0o600) // it is in the go command's temporary folder
}

// mappingImporter reads the compiled packages that a configuration lists.
type mappingImporter struct {
	config   *importConfig
	compiled types.Importer
}

func newImporter(files *token.FileSet, config *importConfig) mappingImporter {
	open := func(path string) (io.ReadCloser, error) { return os.Open(config.archives[path]) }
	return mappingImporter{config, importer.ForCompiler(files, "gc", open)}
}

func (m mappingImporter) Import(path string) (*types.Package, error) {
	if mapped, found := m.config.paths[path]; found {
		path = mapped
	}
	return m.compiled.Import(path)
}
