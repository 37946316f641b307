//go:build linux

package main

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
)

// This test is not parallel, so it has the server to itself.
func TestARunOutlivesARestartOfTemporal(t *testing.T) {
	r := newRig(t)
	worker := r.holdingWorker()
	client, _ := r.check("Wide.tla", "--checkpoint-every", "1ns")
	r.pauseInOrder(worker)
	restartTemporal(t, func() { resume(worker) })
	r.requireWidePassed(client)
}

func TestARunOutlivesItsClientAndItsLeadingWorker(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.holdingWorker()
	client, run := r.check("Wide.tla", "--checkpoint-every", "1ns")
	r.pauseInOrder(first)
	client.kill()
	first.kill()
	r.worker()
	r.requireWidePassed(r.client("attach", run))
	r.requireEnd(r.client("attach", run, "--json"), 0, `"result":"ok"`, `"distinct":10000`)
}

// withSecondWorkerPaused returns once one worker leads a run, and another is stopped with an order.
func (r *rig) withSecondWorkerPaused() (client, paused *process, run string) {
	leader := r.holdingWorker()
	client, run = r.check("Wide.tla")
	// The leader's only core is taken, so its order goes to the second worker.
	r.awaitText(leader, holding)
	paused = r.holdingWorker()
	r.pauseInOrder(paused)
	resume(leader)
	return client, paused, run
}

func TestARunOutlivesAWorkerWithAnOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, paused, _ := r.withSecondWorkerPaused()
	paused.kill()
	r.requireWidePassed(client)
}

func TestAWorkerWakesAfterItsOrderWasGivenToAnother(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, paused, run := r.withSecondWorkerPaused()
	r.await(client, func() bool { return r.heldBy(paused, run, "Order") == nil })
	resume(paused)
	r.requireEnd(client, 0)
	r.stop(paused)
	r.requireWidePassed(client)
}

// stop returns once a worker has done what it has in hand.
func (r *rig) stop(worker *process) {
	must(0, worker.Process.Signal(syscall.SIGTERM))
	r.requireEnd(worker, 0)
}

func TestALeadingWorkerWakesAfterTheRunIsOver(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.store = needBucket(t)
	paused := r.holdingWorker()
	client, run := r.check("Wide.tla", "--checkpoint-every", "1ns")
	r.pauseInOrder(paused)
	r.worker()
	r.requireEnd(client, 0, widePassed)
	// This stands for a write that was on its way.
	must(0, r.files().Write("lockstep-run-"+run+".late", []byte("late")))
	resume(paused)
	r.requireNoFiles()
	r.stop(paused)
	r.requireNoFiles()
	for _, text := range append(r.history(run), paused.said(), client.said()) {
		for _, secret := range []string{accessKey, secretKey, "s3://", "MODULE"} {
			if strings.Contains(text, secret) {
				t.Errorf("%s is in %s", secret, text)
			}
		}
	}
}

func TestAMissingOrDamagedFileIsAnError(t *testing.T) {
	t.Parallel()
	flip := func(data []byte) []byte { data[len(data)/2] ^= 4; return data }
	for name, c := range map[string]struct {
		suffix string
		damage func([]byte) []byte // nil removes the file
		inS3   bool
		want   string
	}{
		"missing states": {".states", nil, true, ".states is missing or damaged"},
		"short hashes":   {".seen", func(data []byte) []byte { return data[:8] }, true, ".seen is missing or damaged"},
		"flipped hashes": {".seen", flip, false, ".seen is missing or damaged"},
		"flipped job":    {".job", flip, false, "holds the spec is damaged"},
		"missing job":    {".job", nil, false, "is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			if c.inS3 {
				r.store = needBucket(t)
			}
			worker := r.holdingWorker()
			// Each leg reads its files from the store.
			client, _ := r.check("Wide.tla", "--checkpoint-every", "1ns")
			r.pauseInOrder(worker)
			files := r.files()
			for _, name := range must(files.List()) {
				switch {
				case !strings.HasSuffix(name, c.suffix):
				case c.damage == nil:
					must(0, files.Remove(name))
				default:
					// The store may have been removing a spent file when it was listed.
					if data, err := files.Read(name); !errors.Is(err, fs.ErrNotExist) {
						must(0, files.Write(name, c.damage(must(data, err))))
					}
				}
			}
			resume(worker)
			r.requireEnd(client, 2, c.want)
		})
	}
}

func TestAStoreThatFailsIsShownAndTheTimeLimitHolds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// It does only what it takes to start a run.
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodGet && request.Method != http.MethodPut {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer bucket.Close()
	r.store = "s3://states?use_path_style=true&endpoint=" + bucket.URL
	patient, _ := r.check("Wide.tla")
	limited, run := r.check("Wide.tla", "--timeout", "1ms")
	r.requireEnd(limited, 3, "incomplete: reached the time limit of 1ms", "cancel "+run)
	r.awaitText(patient, "Waiting for the store")
}

func TestDetachAndCancel(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	detached, run := r.check("Wide.tla", "--detach", "--json")
	r.requireEnd(detached, 3, `{"result":"incomplete","run":"`+run+`"}`)

	interrupted := r.client("attach", run)
	r.awaitText(interrupted, "Waiting for a worker")
	must(0, interrupted.Process.Signal(os.Interrupt))
	r.requireEnd(interrupted, 3, "goes on")

	worker, attached := r.holdingWorker(), r.client("attach", run)
	r.pauseInOrder(worker)
	r.requireEnd(r.client("cancel", run), 0, "is cancelled")
	r.requireEnd(attached, 3, "incomplete: the run was cancelled")
	r.requireNoFiles()
	resume(worker)
	r.stop(worker)
	r.requireNoFiles()
	r.requireEnd(r.client("attach", "0123456789ab"), 2, "there is no run")
}

func TestAWorkerOfAnotherVersionRefusesTheRun(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	other := r.folder + "/other"
	syscall.ForkLock.RLock() // a child that inherits the open file would keep it from being run
	must(0, os.WriteFile(other, append(must(os.ReadFile(must(os.Executable()))), 0), 0o755))
	syscall.ForkLock.RUnlock()
	r.workerFrom(other)
	client, run := r.check("Wide.tla", "--timeout", "2s")
	r.requireEnd(client, 3, "incomplete: reached the time limit of 2s")
	if strings.Contains(r.history(run)[0], "WORKFLOW_TASK_STARTED") {
		t.Error("the worker took the run")
	}
	r.requireNoFiles()
}
