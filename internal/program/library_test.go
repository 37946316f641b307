//go:build unix

package program_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/toy/toytest"
)

// twoModules is a library with a further module, part, and a harness that builds both from the working tree.
const twoModules = `
-- .git/HEAD --
-- go.mod --
module example.com/lib
go 1.21
-- lib.go --
package lib
import _ "example.com/lib/part"
-- part/go.mod --
module example.com/lib/part
go 1.21
-- part/part.go --
package part
-- harness/go.mod --
module example.com/lib/harness
go 1.21
require example.com/lib v0.0.0
require example.com/lib/part v0.0.0
replace example.com/lib => ../
replace example.com/lib/part => ../part
-- harness/lib_test.go --
package harness
import _ "example.com/lib"
`

func TestALibraryThatTheTestIsNotBuiltFromIsRefused(t *testing.T) {
	const (
		publish  = "cp -r ../part ../../published && go mod edit -replace example.com/lib/part=../../published"
		link     = "ln -s part ../link && go mod edit -replace example.com/lib/part=../link"
		wantPart = "replace example.com/lib/part => ../part"
	)
	for name, c := range map[string]struct {
		library, script, says string
		soundAsItIs           bool // so go test, which changes nothing, accepts it
	}{
		"as it should be":              {library: "..", script: "true"},
		"vendored":                     {library: "..", script: "go mod vendor", says: "there must be no vendor folder"},
		"a published part":             {library: "..", script: publish, says: wantPart},
		"a published part, not listed": {library: "../lib.go", script: publish},
		"a part that it replaces":      {library: "../lib.go", script: publish + " && go mod edit -replace example.com/lib/part=./part ../go.mod", says: wantPart},
		"inside the harness":           {library: "part", script: "cp -r ../part part", says: "replace example.com/lib/part => ./part"},
		"built through a link":         {library: "../part", script: link, says: wantPart},
		"named through a link":         {library: "../link", script: link, says: "symbolic link", soundAsItIs: true},
		"in no module":                 {library: "../lib.go", script: "rm ../go.mod", says: "is in no Go module"},
	} {
		t.Run(name, func(t *testing.T) {
			root := filepath.Join(t.TempDir(), "lib")
			dir := filepath.Join(root, "harness")
			text := fmt.Sprintf("%s-- harness/manifest.json --\n"+`{"version": 1, "system": "lib", "library": [%q]}`, twoModules, c.library)
			if err := txtar.Write(txtar.Parse([]byte(text)), root); err != nil {
				t.Fatal(err)
			}
			t.Chdir(dir)
			if out, err := exec.Command("sh", "-c", c.script).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			target := checker.Target{Dir: must(os.Getwd()), Package: ".", Test: "TestLib"}
			w := must(program.Open(target))
			defer w.Close()
			_, errCommand := w.Self().Catalog(t.Context(), program.System{Name: "lib", Manifest: "manifest.json"}, target.Dir)
			errTest := program.CheckOwnBuild(t.Context(), target, &manifest.Manifest{Library: []string{c.library}})

			sound := c.says == ""
			if (errCommand == nil) != sound || (errTest == nil) != (sound || c.soundAsItIs) {
				t.Fatalf("a command says %v\ngo test says %v", errCommand, errTest)
			}
			toytest.Contains(t, fmt.Sprint(errCommand), c.says)
		})
	}
}
