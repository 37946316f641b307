package process_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/conform"
	"github.com/lockstep/lockstep/internal/need"
	"github.com/lockstep/lockstep/internal/process"
	"github.com/lockstep/lockstep/model"
)

const example = "../../examples/cache/"

func conformCache(t testing.TB, driver string, constants map[string]string) *verdict.Conformance {
	t.Helper()
	need.Program(t, "python3")
	m, err := model.Load(model.Source{Spec: example + "Cache.tla", Constants: constants})
	if err != nil {
		t.Fatal(err)
	}
	c, err := process.Conform(t.Context(), m, process.Options{Command: shellquote.Join("python3", driver)}, conform.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestThePythonExampleConforms(t *testing.T) {
	if c := conformCache(t, example+"driver.py", nil); c.Result != verdict.Conforms || c.Covered != 3984 || c.Transitions != 3984 {
		t.Errorf("%+v", c)
	}
}

func TestABugInTwoTransitionsIsFoundAndShrunk(t *testing.T) {
	source, err := os.ReadFile(example + "driver.py")
	if err != nil {
		t.Fatal(err)
	}
	// Get(a) does not count as a use, in just the two states that differ in d's value.
	const rare = `key == "a" and list(self.entries) == ["a", "c", "d"] and (self.entries["a"], self.entries["c"]) == (2, 1)`
	driver := filepath.Join(t.TempDir(), "driver.py")
	faulty := strings.Replace(string(source), "if key in self.entries:", "if key in self.entries and not ("+rare+"):", 1)
	if err := os.WriteFile(driver, []byte(faulty), 0o600); err != nil {
		t.Fatal(err)
	}
	if c := conformCache(t, driver, nil); c.Result != verdict.Diverged || c.Replay.Step != 4 || c.Replay.Steps[4].Action != "Get(a)" {
		t.Errorf("%+v", c)
	}
}

// The rate includes loading and exploring the model, and starting Python.
func BenchmarkPythonDriver(b *testing.B) {
	steps := 0
	for b.Loop() {
		steps += conformCache(b, example+"driver.py", map[string]string{"Keys": "{a, b, c, d, e}", "Values": "{1, 2, 3}"}).Steps
	}
	b.ReportMetric(float64(steps)/b.Elapsed().Seconds(), "steps/s")
}
