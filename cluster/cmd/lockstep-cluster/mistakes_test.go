//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestARunWithNoWorkerSaysWhichItNeedsAndClaimsNoCounts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, run := r.check("Wide.tla")
	r.awaitText(client, "Waiting for a worker of version")
	r.requireEnd(r.client("cancel", run), 0, "is cancelled")
	r.requireEnd(client, 3, "with --queue "+t.Name()+"\n", "incomplete: the run was cancelled")
	if strings.Contains(client.said(), "distinct states") {
		t.Errorf("the client gave counts that it never saw:\n%s", client.said())
	}
}

func TestAURLIsNotTemporalsAddress(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.client("check", "Wide.tla", "--temporal", "http://"+temporalServer.address)
	r.requireEnd(client, 2, "takes HOST:PORT, not a URL")
}
