package validate_test

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/lockstep/lockstep/checker/validate"
	"github.com/lockstep/lockstep/model"
)

func recordMailbox(t testing.TB, letters string) (*model.Model, []byte) {
	t.Helper()
	log, err := exec.CommandContext(t.Context(), "go", "run", "../../examples/mailbox", "-letters", letters).Output()
	if err != nil {
		t.Fatal(err)
	}
	m, err := model.Load(model.Source{Spec: "../../examples/mailbox/Mailbox.tla"})
	if err != nil {
		t.Fatal(err)
	}
	return m, log
}

func TestTheRecordedExampleConforms(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	m, log := recordMailbox(t, "100")
	if r, err := validate.Log(t.Context(), m, bytes.NewReader(log), validate.Options{}); err != nil || r.Verdict != validate.Conforms || r.Steps != 200 {
		t.Errorf("%+v, %v", r, err)
	}
}

func BenchmarkMailbox(b *testing.B) {
	m, log := recordMailbox(b, "100000")
	for b.Loop() {
		if r, err := validate.Log(b.Context(), m, bytes.NewReader(log), validate.Options{}); err != nil || r.Verdict != validate.Conforms {
			b.Fatalf("%+v, %v", r, err)
		}
	}
}
