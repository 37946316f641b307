package scaffold

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
)

// manifestTemplate keeps each field on one line, as people do and encoding/json does not.
const manifestTemplate = `{
  "version": 1,
  "system": {{.System}},
  "spec": {{.Spec}},
{{- if .Modules}}
  "modules": [{{.Modules}}],
{{- end}}
  "library": [{{.Library}}],
  "internal": {"actions": [], "variables": []},
  "models": [{"config": {{.Config}}, "roles": ["check", {{.Role}}]}],
  "safeguards": []
}
`

func manifestText(system string, home module.Tree, o Options, small bool) ([]byte, error) {
	fromHome := func(name string) string { return home.Name(module.At(name).Dir) }
	config := cmp.Or(o.Source.Config, strings.TrimSuffix(o.Source.Spec, filepath.Ext(o.Source.Spec))+".cfg")
	role := manifest.RoleWalk
	if small {
		role = manifest.RoleTour
	}
	return fillIn(manifestTemplate, struct{ System, Spec, Modules, Library, Config, Role string }{
		System:  quoted(system),
		Spec:    quoted(fromHome(o.Source.Spec)),
		Modules: quoted(lists.Map(o.Source.Lib, fromHome)...),
		Library: quoted(lists.Map(o.Library, fromHome)...),
		Config:  quoted(fromHome(config)),
		Role:    quoted(string(role)),
	})
}

// quoted writes strings as JSON, with commas between them.
func quoted(texts ...string) string {
	return lists.Join(lists.Map(texts, func(text string) string {
		encoded, _ := json.Marshal(text) // a string always encodes
		return string(encoded)
	}))
}
