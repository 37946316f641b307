// Package textcase runs the test cases of testdata/ that are one input with its expected result.
// The README there describes their form.
package textcase

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
)

// Case is one input.
type Case struct {
	Input    string
	Settings map[string]string // from its comments
	Files    fs.FS             // the other files of its archive, and those in lib
}

// Run tries each case in a folder's archives, as it stands and as Windows would save it.
// try returns the result, which must be the case's, and the text in which to look for what it says.
func Run(t *testing.T, dir string, try func(t *testing.T, c Case) (result, text string)) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.txtar")) // the pattern is well formed
	if len(paths) == 0 {
		t.Fatal("no cases in", dir)
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files := library(t, dir)
		for _, file := range archive.Files {
			files[file.Name] = &fstest.MapFile{Data: file.Data}
		}
		for _, file := range archive.Files {
			if ext := filepath.Ext(file.Name); ext == ".tla" || ext == ".cfg" {
				continue
			}
			t.Run(filepath.Base(path)+"/"+file.Name, func(t *testing.T) {
				c, says := parse(string(file.Data))
				c.Files = files
				for _, input := range []string{c.Input, "\ufeff" + strings.ReplaceAll(c.Input, "\n", "\r\n")} {
					c.Input = input
					result, text := try(t, c)
					if result != c.Settings["result"] {
						t.Fatalf("got %q, want %q:\n%s", result, c.Settings["result"], text)
					}
					for _, want := range says {
						if !strings.Contains(text, want) {
							t.Fatalf("no %q in:\n%s", want, text)
						}
					}
				}
			})
		}
	}
}

func library(t *testing.T, dir string) fstest.MapFS {
	files := fstest.MapFS{}
	paths, _ := filepath.Glob(filepath.Join(dir, "lib", "*"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(path)] = &fstest.MapFile{Data: data}
	}
	return files
}

func parse(text string) (c Case, says []string) {
	c.Settings = map[string]string{}
	for strings.HasPrefix(text, "# ") {
		var comment string
		comment, text, _ = strings.Cut(text[len("# "):], "\n")
		name, value, _ := strings.Cut(comment, ": ")
		c.Settings[name] = value
		if name == "says" {
			says = append(says, value)
		}
	}
	c.Input = strings.TrimSuffix(text, "\n") // which the archive demands
	return c, says
}
