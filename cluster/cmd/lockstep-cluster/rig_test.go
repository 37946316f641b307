//go:build linux

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"

	"github.com/lockstep/lockstep/cluster/internal/store"
	"github.com/lockstep/lockstep/model"
)

// wide has 2,000 states at each of its depths. Each takes so long that a depth is worth sending to the workers.
const wide = `---- MODULE Wide ----
EXTENDS Naturals, TLC
VARIABLES x, depth
Init == x \in 1..2000 /\ depth = 1
Slowly == \A i \in 1..EFFORT : (x * i + depth) % 10007 # i + 10007
Step == depth < 5 /\ Slowly /\ depth' = depth + 1 /\ x' \in {x, (7 * x % 2000) + 1}
Rest == depth = 5 /\ UNCHANGED <<x, depth>> /\ (x = 7 => PrintT("at the end"))
Next == Step \/ Rest
Shallow == depth < 4 \/ x # 1500
Divides == depth < 4 \/ 1 \div (x - 1500) < 2
====`

// slowWide is wide with the effort that makes a depth take three times what is worth sending, on this machine.
var slowWide = sync.OnceValue(func() string {
	const trial, wanted = 2000, 4 * 300 * time.Millisecond
	withEffort := func(effort int) string { return strings.Replace(wide, "EFFORT", strconv.Itoa(effort), 1) }
	files := fstest.MapFS{"Wide.tla": {Data: []byte(withEffort(trial))}}
	m := must(model.Load(model.Source{FS: files, Spec: "Wide.tla", ConfigText: "INIT Init NEXT Next"}))
	before := cpuTime()
	m.Check(context.Background(), model.Options{Workers: 1, StateDir: filepath.Join(scratch, "trial")})
	return withEffort(int(trial * wanted / (cpuTime() - before)))
})

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano())
}

// rig is one test's cluster: a queue and a store of its own, and a client's folder.
type rig struct {
	*testing.T
	folder, store string
	environment   []string // the client's
}

func newRig(t *testing.T) *rig {
	needTemporal(t)
	r := &rig{T: t, folder: t.TempDir(), store: "file://" + t.TempDir()}
	r.write("Wide.tla", slowWide())
	r.write("Wide.cfg", "INIT Init NEXT Next")
	return r
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.folder, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o777))
	must(0, os.WriteFile(path, []byte(text), 0o666))
}

func (r *rig) program(path, folder string, environment []string, args ...string) *process {
	cmd := exec.Command(path, slices.Concat(args[:1], []string{"--temporal", temporalServer.address, "--store", r.store, "--queue", r.Name()}, args[1:])...)
	cmd.Dir, cmd.Env = folder, slices.Concat(cleanEnvironment(), environment, []string{asProgram + "=1"})
	p := start(cmd)
	r.Cleanup(p.kill)
	return p
}

func (r *rig) client(args ...string) *process {
	return r.program(must(os.Executable()), r.folder, r.environment, args...)
}

// worker starts one with a file and an environment variable that no spec may see.
func (r *rig) worker() *process { return r.workerFrom(must(os.Executable())) }

func (r *rig) workerFrom(path string, environment ...string) *process {
	folder := r.TempDir()
	must(0, os.WriteFile(filepath.Join(folder, "rows.csv"), []byte("the\nworker's\nown\n"), 0o666))
	p := r.program(path, folder, append(environment, "WORKER_SECRET=1", "SIZE=9"), "worker", "--cores", "1", "--max-memory", "512MiB")
	r.awaitText(p, "Serving")
	return p
}

func (r *rig) await(p *process, condition func() bool) {
	r.Helper()
	if err := p.await(condition); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) awaitText(p *process, text string) {
	r.Helper()
	r.await(p, func() bool { return strings.Contains(p.said(), text) })
}

// check starts a run, and returns its client and its name.
func (r *rig) check(args ...string) (*process, string) {
	r.Helper()
	p := r.client(append([]string{"check", "--worker-timeout", "3s"}, args...)...)
	started := regexp.MustCompile(`Started run (\w+)\n`)
	r.await(p, func() bool { return started.MatchString(p.said()) })
	return p, started.FindStringSubmatch(p.said())[1]
}

// requireEnd wants a program to end with a status, having said some things.
func (r *rig) requireEnd(p *process, status int, texts ...string) {
	r.Helper()
	r.await(p, func() bool {
		select {
		case <-p.ended:
			return true
		default:
			return false
		}
	})
	isMissing := func(text string) bool { return !strings.Contains(p.said(), text) }
	if got := p.ProcessState.ExitCode(); got != status || slices.ContainsFunc(texts, isMissing) {
		r.Fatalf("want status %d and %q, got %d and\n%s", status, texts, got, p.said())
	}
}

const widePassed = "\"at the end\"\n10,000 distinct states, 20,000 generated, depth 5"

// requireWidePassed wants the right counts, and no files left.
func (r *rig) requireWidePassed(p *process) {
	r.Helper()
	r.requireEnd(p, 0, widePassed)
	r.requireNoFiles()
}

func (r *rig) files() *store.Files {
	opened := must(store.Open(r.Context(), r.store))
	r.Cleanup(func() { opened.Close() })
	return opened.Files(r.Context(), "")
}

// requireNoFiles waits for a worker that lost an order on a loaded machine, and has yet to tidy up.
func (r *rig) requireNoFiles() {
	r.Helper()
	files := r.files()
	for deadline := time.Now().Add(patience); len(must(files.List())) > 0; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("the store still has %v", must(files.List()))
		}
	}
}

// heldBy returns an activity of some type that a worker has in hand, or nil.
func (r *rig) heldBy(worker *process, run, activity string) *workflow.PendingActivityInfo {
	about, err := temporal.DescribeWorkflow(r.Context(), "lockstep-"+run, "")
	if err != nil {
		return nil // the development server has passing faults on a loaded machine
	}
	for _, pending := range about.RawResponse.GetPendingActivities() {
		isWorkers := strings.HasPrefix(pending.GetLastWorkerIdentity(), strconv.Itoa(worker.Process.Pid)+"@")
		if isWorkers && pending.GetActivityType().GetName() == activity && pending.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED {
			return pending
		}
	}
	return nil
}

// history returns the events of each of a run's executions as text, the last one first.
func (r *rig) history(run string) (executions []string) {
	for id := ""; id != "" || executions == nil; {
		var text strings.Builder
		events := temporal.GetWorkflowHistory(r.Context(), "lockstep-"+run, id, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event := must(events.Next())
			if first := event.GetWorkflowExecutionStartedEventAttributes(); first != nil {
				id = first.GetContinuedExecutionRunId()
			}
			text.WriteString(event.String())
		}
		executions = append(executions, text.String())
	}
	return executions
}

func (r *rig) sentOrders(run string) bool {
	return strings.Contains(strings.Join(r.history(run), ""), `"Order"`)
}
