package refresh

import (
	"testing"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/save"
)

func TestACounterexampleVouchesOnlyForAPatchThatItsBuildHas(t *testing.T) {
	files := &catalog.Catalog{Tree: module.At(t.TempDir()), Manifest: &manifest.Manifest{Patches: "patches", Safeguards: []manifest.Safeguard{
		{Name: "Lock"},
		{Name: "Retry", Claim: manifest.Claim{Maskers: []string{"Lock"}}},
		{Name: "Swap", Claim: manifest.Claim{Maskers: []string{"Lock"}}},
	}}}
	if err := save.File(files.Tree.OnDisk("patches/Lock+Swap.patch"), nil); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"Lock.patch": "Lock", "Retry.patch": "Retry", "Lock+Swap.patch": "Swap", "Swap.patch": ""} {
		if stored, _ := witness(files, file); stored.Name != want {
			t.Errorf("%s is confirmed by %q, want %q", file, stored.Name, want)
		}
	}
}
