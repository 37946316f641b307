package audit

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/need"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/internal/toy"
)

const (
	lockstep = "github.com/lockstep/lockstep"

	library  = "internal/toy/counter/counter.go"
	driver   = "internal/toy/toy.go"
	spec     = toy.Dir + "/Counter.tla"
	config   = toy.Dir + "/Counter.cfg"
	manifest = toy.Dir + "/manifest.json"
)

// edit replaces the first old in a file. If old is empty it writes the file.
type edit struct{ file, old, new string }

// module is a user's own module, with a copy of the toy system in it.
type module struct {
	*testing.T
	dir, out string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFiles(t *testing.T, edits ...edit) module {
	m := module{t, t.TempDir(), t.TempDir()}
	must(0, os.CopyFS(filepath.Join(m.dir, "internal/toy"), os.DirFS("../../internal/toy")))
	m.apply(edits...)
	return m
}

// newModule commits the edits to a repository of its own.
func newModule(t *testing.T, edits ...edit) module {
	if testing.Short() {
		t.Skip("it builds programs")
	}
	need.Program(t, "git")
	t.Parallel()
	m := newFiles(t, edits...)
	ours := strings.Replace(string(must(os.ReadFile("../../go.mod"))), lockstep, "example.com/own", 1)
	m.apply(
		edit{"go.mod", "", ours + "\nrequire " + lockstep + " v0.0.0\nreplace " + lockstep + " => " + must(filepath.Abs("../..")) + "\n"},
		edit{"go.sum", "", string(must(os.ReadFile("../../go.sum")))},
		edit{driver, lockstep + "/internal/toy", "example.com/own/internal/toy"},
		edit{"internal/toy/serve/main.go", lockstep + "/internal/toy", "example.com/own/internal/toy"},
		edit{"internal/toy/toy_test.go", lockstep + "/internal/toy", "example.com/own/internal/toy"},
	)
	m.git("init", "-q", "-b", "main")
	m.commit()
	return m
}

func (m module) apply(edits ...edit) {
	m.Helper()
	for _, e := range edits {
		name, text := filepath.Join(m.dir, e.file), e.new
		if e.old != "" {
			old := string(must(os.ReadFile(name)))
			if !strings.Contains(old, e.old) {
				m.Fatalf("%s has no %q", e.file, e.old)
			}
			text = strings.Replace(old, e.old, e.new, 1)
		}
		must(0, writeFile(name, []byte(text)))
	}
}

func (m module) git(args ...string) string {
	m.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	cmd.Dir = m.dir
	out, err := cmd.Output()
	if err != nil {
		m.Fatalf("git %v: %v", args, err)
	}
	return string(out)
}

func (m module) commit() {
	m.git("add", "-A")
	m.git("commit", "-q", "-m", "Change")
}

func (m module) target() Target {
	return Target{Dir: m.dir, Program: patch.Program{Package: "./internal/toy/serve"}, Seed: checker.DefaultSeed, Out: m.out}
}

func (m module) suite() *checker.Suite {
	return must(listed{Name: "toy", Manifest: manifest}.suite(m.dir))
}

func (m module) refreshTraces() {
	s := m.suite()
	for _, stored := range s.Manifest.StoredTraces() {
		must(s.Refresh(m.Context(), stored))
	}
}

// takePatch turns what has not been committed into a patch.
func (m module) takePatch() string {
	m.git("add", "-A")
	name := filepath.Join(m.out, "change.patch")
	must(0, writeFile(name, []byte(m.git("diff", "--cached"))))
	m.git("reset", "-q", "--hard")
	return name
}

func (m module) patch(edits ...edit) string {
	m.apply(edits...)
	return m.takePatch()
}

// change judges a change, and wants the module as it was.
func (m module) change(o ChangeOptions) *Verdict {
	m.Helper()
	before, status := must(new(workspace).read(m.dir)), m.git("status", "--porcelain")
	verdict, err := Change(m.Context(), m.target(), o)
	if err != nil {
		m.Fatal(err)
	}
	if !maps.Equal(before.files, must(new(workspace).read(m.dir)).files) || status != m.git("status", "--porcelain") {
		m.Error("the audit touched the working tree")
	}
	return verdict
}

func (m module) expect(v *Verdict, result verdict.Result, words ...string) {
	m.Helper()
	var text strings.Builder
	v.Write(&text)
	if v.Result != result || string(v.Report().Result()) != string(result) {
		m.Errorf("the result is %s, want %s:\n%s", v.Result, result, &text)
	}
	wantWords(m.T, text.String(), words...)
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
}
