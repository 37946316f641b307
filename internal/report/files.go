package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/textfile"
)

// The files in a report's folder.
const (
	DataFile     = "report.json"
	PageFile     = "index.html"
	JUnitFile    = "junit.xml"
	MarkdownFile = "summary.md"
)

const version = 1

type stored struct {
	Version int `json:"version"`
	*Report
}

// Write writes the report's four files into dir, which it creates if need be.
func (r *Report) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, render := range map[string]func() ([]byte, error){
		DataFile:     func() ([]byte, error) { return json.Marshal(stored{version, r}) },
		PageFile:     r.page,
		JUnitFile:    r.junit,
		MarkdownFile: r.markdown,
	} {
		data, err := render()
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), data, 0o644)
		}
		if err != nil {
			return fmt.Errorf("writing the report: %w", err)
		}
	}
	return nil
}

// Read merges the reports in dirs. A folder without one is an error: its shard may have crashed.
func Read(dirs ...string) (*Report, error) {
	merged := &Report{}
	for _, dir := range dirs {
		path := filepath.Join(dir, DataFile)
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s has no %s: give the folders that --report wrote", dir, DataFile)
		}
		if err != nil {
			return nil, err
		}
		shard := stored{Report: &Report{}}
		err = errors.Join(json.NewDecoder(textfile.NewReader(file)).Decode(&shard), file.Close())
		switch {
		case shard.Version > version:
			return nil, fmt.Errorf("%s has format version %d, and this lockstep reads up to %d: install a newer one", path, shard.Version, version)
		case err != nil:
			return nil, fmt.Errorf("%s is not a whole report: %w", path, err)
		case shard.Version < 1:
			return nil, fmt.Errorf("%s is not a report of lockstep's: it has no version", path)
		}
		if len(shard.allChecks()) == 0 {
			shard.Checks = []Check{{System: dir, Stage: verdict.StageReport, Name: "shard", Result: verdict.Incomplete, Detail: "This shard checked nothing."}}
		}
		shard.upgrade()
		merged.Add(shard.Report)
	}
	return merged, nil
}
