package consulview

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/checktest"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/consul/agent"
	"github.com/lockstep/lockstep/internal/consul/agent/agenttest"
	"github.com/lockstep/lockstep/model"
)

func TestVerify(t *testing.T) {
	if testing.Short() { // the stage in which the library's goroutines really race
		checktest.Histories(t, System())
		return
	}
	checktest.Verify(t, System())
}

func TestDeepTourHasEveryOrdinaryAction(t *testing.T) {
	m, err := model.Load(model.Source{FS: os.DirFS("../../../spec/tla/consulview"), Spec: "ConsulView.tla", Config: "DeepTour.cfg"})
	if err != nil {
		t.Fatal(err)
	}
	result := m.Check(t.Context(), model.Options{})
	if result.Verdict != model.OK || len(result.Coverage) == 0 {
		t.Fatalf("got %v, with %d actions", result.Verdict, len(result.Coverage))
	}
	// These need faults that have small models of their own.
	elsewhere := []string{"Peek", "Admit", "StaleRenew", "Revoke", "GiveUp", "ForgetDelay"}
	for _, action := range result.Coverage {
		if action.Steps == 0 && !slices.Contains(elsewhere, action.Action) {
			t.Errorf("it never takes %s", action.Action)
		}
	}
}

func TestTracesOnConsul(t *testing.T) {
	checktest.Counterexamples(t, System(), checktest.OnRealBackend)
}

func TestUsersServerIsLeftAsItWas(t *testing.T) {
	address := agenttest.Start(t, agent.Options{}).Address
	client, err := api.NewClient(&api.Config{Address: address})
	if err != nil {
		t.Fatal(err)
	}
	theirs, _, err := client.Session().Create(&api.SessionEntry{Name: "theirs"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := client.KV().Acquire(&api.KVPair{Key: "lockstep/theirs", Session: theirs}, nil); err != nil {
		t.Fatal(err)
	}

	server, err := startReal(t.Context(), checker.ServerOptions{Address: "http://" + address, Stress: true})
	if err != nil {
		t.Fatal(err)
	}
	if faults := server.(checker.Faulty).Faults(); len(faults) > 0 {
		t.Errorf("it offers to hurt the user's server: %v", faults)
	}
	env := &checker.Env{Context: t.Context(), Log: slog.New(slog.DiscardHandler), Server: server}
	r, err := runPlan(env, plan{Timing: realTiming, Nodes: 2, Operations: []operation{{Do: doRestore}, {Do: doRebuild}, {Do: doRestart, Node: atLeader}}})
	if err == nil {
		err = judgeRecord(env, r)
	}
	if err := errors.Join(err, server.Close()); err != nil {
		t.Fatal(err)
	}

	pairs, _, keysErr := client.KV().List("", nil)
	sessions, _, sessionsErr := client.Session().List(nil)
	if len(pairs) != 1 || pairs[0].Session != theirs || len(sessions) != 1 {
		t.Errorf("it left the keys %v and the sessions %v (%v, %v)", pairs, sessions, keysErr, sessionsErr)
	}
}

func TestBadAddressIsRefusedWithoutBeingRepeated(t *testing.T) {
	for _, address := range []string{"127.0.0.1:secret", "ftp://127.0.0.1/secret", "http://me:secret@127.0.0.1:1"} {
		_, err := startReal(t.Context(), checker.ServerOptions{Address: address, Log: io.Discard})
		if _, isInput := errors.AsType[*verdict.InputError](err); !isInput || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

// Commit 7352247 saved this schedule. Its plan lacks every field that has been added since.
func TestReleasedSchedulesReplay(t *testing.T) {
	checktest.ReplayDir(t, System(), "testdata/schedules")
}
