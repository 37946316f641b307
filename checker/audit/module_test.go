package audit

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/snapshot"
	"github.com/lockstep/lockstep/internal/toy/toytest"
)

type edit = toytest.Edit

const (
	library      = toytest.Library
	driver       = toytest.Driver
	spec         = toytest.Spec
	config       = toytest.Config
	manifestFile = toytest.Manifest
)

// userModule is a user's own module, with a copy of the toy system in it.
type userModule struct {
	*testing.T
	dir, out string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newModule commits the edits to a repository of its own.
func newModule(t *testing.T, edits ...edit) userModule {
	t.Parallel()
	m := userModule{t, toytest.Module(t, edits...), t.TempDir()}
	m.git("init", "-q", "-b", "main")
	m.commit()
	return m
}

func (m userModule) apply(edits ...edit) { toytest.Apply(m.T, m.dir, edits...) }

func (m userModule) git(args ...string) string {
	m.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	cmd.Dir = m.dir
	out, err := cmd.Output()
	if err != nil {
		m.Fatalf("git %v: %v", args, err)
	}
	return string(out)
}

func (m userModule) commit() {
	m.git("add", "-A")
	m.git("commit", "-q", "-m", "Change")
}

func (m userModule) target() checker.Target {
	return checker.Target{Dir: m.dir, Package: "./internal/toy", Test: "TestVerify", Seed: checker.DefaultSeed, Out: m.out}
}

func (m userModule) catalog() *catalog.Catalog {
	return must(catalog.Open(module.At(m.dir), "toy", manifestFile))
}

func (m userModule) refreshTraces() {
	s := m.catalog()
	for _, stored := range s.Manifest.StoredTraces() {
		must(s.Refresh(m.Context(), stored))
	}
}

// takePatch turns what has not been committed into a patch.
func (m userModule) takePatch() string {
	m.git("add", "-A")
	name := filepath.Join(m.out, "change.patch")
	must(0, save.File(name, []byte(m.git("diff", "--cached"))))
	m.git("reset", "-q", "--hard")
	return name
}

func (m userModule) patch(edits ...edit) string {
	m.apply(edits...)
	return m.takePatch()
}

// change judges a change, and wants the module as it was.
func (m userModule) change(o ChangeOptions) *verdict.Review {
	m.Helper()
	before := must(snapshot.Read(m.dir))
	status := m.git("status", "--porcelain")
	review, err := Change(m.Context(), m.target(), o)
	if err != nil {
		m.Fatal(err)
	}
	if len(must(snapshot.Read(m.dir)).ChangedFrom(before)) > 0 || status != m.git("status", "--porcelain") {
		m.Error("the audit touched the working tree")
	}
	return review
}

func (m userModule) expect(review *verdict.Review, result verdict.Result, words ...string) {
	m.Helper()
	if review.Result != result {
		m.Errorf("the result is %s, want %s:\n%s", review.Result, result, review)
	}
	toytest.Contains(m.T, review.String(), words...)
}
