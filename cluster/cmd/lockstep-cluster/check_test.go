//go:build linux

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/model"
)

// requireAsOnOneMachine wants the text, the JSON and the trace of `lockstep check --state-dir`, and returns the run's name.
func (r *rig) requireAsOnOneMachine(spec, config string, status int) string {
	r.Helper()
	r.write("Chosen.cfg", config)
	style := cli.Style{Spec: filepath.Join(r.folder, spec), Config: filepath.Join(r.folder, "Chosen.cfg"), Coverage: true}
	client, run := r.check(style.Spec, "--config", style.Config, "--coverage", "--json", "--trace-out", "trace.json", "--report", "report")
	m := must(model.Load(model.Source{Spec: style.Spec, Config: style.Config}))
	result := m.Check(r.Context(), model.Options{StateDir: r.TempDir(), Workers: 1})
	want := style.Describe(r.Context(), m, result, 0)
	must(0, want.AddTrace(r.Context(), style, m, result))

	r.requireEnd(client, status)
	text := regexp.MustCompile(`, in [\d.ms]+\n`).ReplaceAllString(client.stderr.String(), ", in 0s\n")
	if client.stdout.String() != string(want.Summary) || !strings.HasSuffix(text, want.Text) {
		r.Errorf("got %.3000s\nwant %.3000s%.3000s", client.said(), want.Summary, want.Text)
	}
	if got := must(os.ReadFile(filepath.Join(r.folder, "trace.json"))); !bytes.Equal(got, want.Trace) {
		r.Errorf("got the trace %.3000s\nwant %.3000s", got, want.Trace)
	}
	if page := must(os.ReadFile(filepath.Join(r.folder, "report", "summary.md"))); bytes.Contains(page, []byte(r.store)) {
		r.Errorf("the report names the store: %s", page)
	}
	r.requireNoFiles()
	return run
}

func TestFailuresAreThoseOfOneMachine(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config string
		status int
		inS3   bool
	}{
		"invariant": {"INIT Init NEXT Next INVARIANT Shallow", 1, true},
		"deadlock":  {"INIT Init NEXT Step", 1, false},
		"error":     {"INIT Init NEXT Next INVARIANT Divides", 2, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			if c.inS3 {
				r.store = needBucket(t)
			}
			r.worker()
			r.worker()
			if run := r.requireAsOnOneMachine("Wide.tla", c.config, c.status); !r.sentOrders(run) {
				t.Error("no order was sent")
			}
		})
	}
}

func TestADeepSearchStaysWithinTemporalsLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.write("Deep.tla", `---- MODULE Deep ----
EXTENDS Naturals
VARIABLES n, noise
Init == n = 0 /\ noise = 1
Next == n' = n + 1 /\ noise' = (noise * 16807) % 2147483647
Small == n < 12000
====`)
	r.worker()
	run := r.requireAsOnOneMachine("Deep.tla", "INIT Init NEXT Next INVARIANT Small", 1)
	if history := r.history(run); r.sentOrders(run) || len(history[0]) > 20_000 {
		t.Errorf("narrow depths or their trace went through Temporal: %.30000s", history)
	}
}

func TestWhatASpecCannotDoOnACluster(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.environment = []string{"SIZE=4"}
	r.write("rows.csv", "one\r\ntwo\r\n")
	r.write("lib/Shared.tla", "---- MODULE Shared ----\nThree == 3\n====")
	r.worker()
	for _, c := range []struct {
		limit, config, flags string
		status               int
		want                 string
	}{
		{"Three", "", "", 0, "4 distinct"},
		{"Three", "PROPERTY Ends", "", 3, "safety holds, but liveness was not checked"},
		{"Three", "PROPERTY Ends Stays", "", 1, "Stays is violated"},
		{"1000000000", "", "--timeout 200ms", 3, "reached the time limit of 200ms"},
		{`CSVRecords("rows.csv")`, "", "", 2, "add --data rows.csv"},
		{`CSVRecords("rows.csv")`, "", "--data ./rows.csv", 0, "3 distinct"},
		{`CSVRecords("rows.csv")`, "INVARIANT Below", "--data rows.csv", 1, "Below is violated"},
		{`Deserialize("rows.csv", [format |-> "TXT"]).exitValue`, "", "", 2, "add --data rows.csv"},
		{`Len(JsonDeserialize("rows.csv"))`, "", "", 2, "add --data rows.csv"},
		{`atoi(IOEnv.SIZE)`, "", "", 2, "add --env SIZE"},
		{`atoi(IOEnv.SIZE)`, "", "--env SIZE", 0, "5 distinct"},
		{`IF "WORKER_SECRET" \in DOMAIN IOEnv THEN 9 ELSE 0`, "", "", 0, "1 distinct"},
		{`Cardinality(DOMAIN IOEnv)`, "", "", 2, "--env"},
		{`Cardinality(DOMAIN IOEnv)`, "", "--env SIZE", 0, "2 distinct"},
		{`IOExec(<<"true">>).exitValue`, "", "", 2, "runs? (a )?program"},
		{"Three", "POSTCONDITION Writes", "", 2, "which a spec on a cluster may not"},
	} {
		r.write("Count.cfg", "SPECIFICATION Spec CHECK_DEADLOCK FALSE "+c.config)
		r.write("Count.tla", `---- MODULE Count ----
EXTENDS Naturals, Sequences, FiniteSets, CSV, IOUtils, Json, Shared
VARIABLE n
Limit == `+c.limit+`
Next == n < Limit /\ n' = n + 1
Spec == n = 0 /\ [][Next]_n /\ WF_n(Next)
Below == n < Limit
Ends == <>(n = Limit)
Stays == [][n' < 2]_n
Writes == CSVWrite("%s", <<1>>, "written.csv")
====`)
		client := r.client(append([]string{"check", "Count.tla", "--lib", "lib"}, strings.Fields(c.flags)...)...)
		r.requireEnd(client, c.status)
		if !regexp.MustCompile(c.want).MatchString(client.said()) {
			t.Errorf("%s: want %s, got %s", c.limit, c.want, client.said())
		}
	}
	r.requireNoFiles()
}

func TestBadAddressesAreRefusedWithoutBeingQuoted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const endpoint = "endpoint=http://127.0.0.1:1"
	for address, want := range map[string]string{
		"":                                      "takes a URL",
		"gs://hunter2":                          "takes a URL",
		"s3://key:hunter2/x@states?" + endpoint: "takes a URL",
		"s3://key:hunter2@states?" + endpoint:   "may not hold credentials",
		"s3://states?endpoint=http://key:hunter2@127.0.0.1": "may not hold credentials",
		"s3://states?secret_key=hunter2&" + endpoint:        "unknown query parameter",
		"s3://states/hunter2?" + endpoint:                   "prefix=",
		"file://states/hunter2":                             "file:///absolute/path",
	} {
		r.store = address
		client := r.client("check", "Wide.tla", "--json")
		r.requireEnd(client, 2, want, `"result":"error"`)
		if strings.Contains(client.said(), "hunter2") {
			t.Errorf("%s: got %s", address, client.said())
		}
	}
}
