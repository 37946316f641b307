package change

import (
	"errors"
	"testing"

	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/snapshot"
	"github.com/lockstep/lockstep/internal/toy/toytest"
)

func TestCodeIsToldFromItsJudge(t *testing.T) {
	base := []toytest.Edit{
		{"go.mod", "", "module own\n"}, {"shared/shared.go", "", "package shared"}, {"other/other.go", "", "package other"},
		{toytest.Library, `import "context"`, `import "own/shared"`},
	}
	for goMod, isCode := range map[string]bool{"module own\nrequire a v1\n": true, "module own\nreplace a => ./b\n": false, "module another\n": false} {
		before, errBefore := snapshot.Read(toytest.Copy(t, base...))
		after, errAfter := snapshot.Read(toytest.Copy(t, toytest.Edit{"go.mod", "", goMod}))
		m, err := manifest.Read(module.At(before.Dir), toytest.Manifest)
		if err := errors.Join(errBefore, errAfter, err); err != nil {
			t.Fatal(err)
		}
		s := newScope(toytest.Manifest, m, before, after)
		owner := &scope{manifest: &manifest.Manifest{Library: []string{"shared"}}}
		if !s.affects("shared/sql/schema.sql", []*scope{owner}) {
			t.Error("a file that an imported package may embed does not affect the system")
		}
		for name, want := range map[string]bool{
			"go.mod": isCode, toytest.Library: true, "shared/shared.go": true, "fresh/fresh.go": true,
			toytest.Driver: false, toytest.Spec: false, toytest.Manifest: false, "other/other.go": false, "internal/toy/counter/driver_test.go": false,
		} {
			if s.isCode(name) != want {
				t.Errorf("with %q, whether %s is code is not %v", goMod, name, want)
			}
		}
	}
}
