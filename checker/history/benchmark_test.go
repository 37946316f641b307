package history

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// race has Lockstep and porcupine check some histories in turns, and reports the time of each for all of them.
// Lockstep loads its spec each time. Each side gets peerPatience for a history; "undecided" counts where that ran out.
func race(b *testing.B, spec string, histories []History) {
	var loading, ours, theirs time.Duration
	var oursUndecided, theirsUndecided float64
	verdicts := make([]Verdict, len(histories))
	for b.Loop() {
		start := time.Now()
		s := builtin(b, spec)
		loading += time.Since(start)
		for i, h := range histories {
			ctx, cancel := context.WithTimeout(b.Context(), peerPatience)
			result, err := s.Check(ctx, h, Options{})
			cancel()
			if err != nil {
				b.Fatal(err)
			}
			verdicts[i] = result.Verdict
		}
		ours += time.Since(start)

		start = time.Now()
		for i, h := range histories {
			peer := peerCheck(h)
			if peer == Incomplete {
				theirsUndecided++
			}
			if verdicts[i] == Incomplete {
				oursUndecided++
			} else if peer != Incomplete && peer != verdicts[i] {
				b.Fatalf("history %d: got %s, and porcupine %s", i, verdicts[i], peer)
			}
		}
		theirs += time.Since(start)
	}
	runs := float64(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1000*ours.Seconds()/runs, "ms-lockstep")
	b.ReportMetric(1000*loading.Seconds()/runs, "ms-of-that-loading")
	b.ReportMetric(1000*theirs.Seconds()/runs, "ms-porcupine")
	b.ReportMetric(float64(ours)/float64(theirs), "ratio")
	if oursUndecided+theirsUndecided > 0 {
		b.ReportMetric(oursUndecided/runs, "undecided-lockstep")
		b.ReportMetric(theirsUndecided/runs, "undecided-porcupine")
	}
}

// jepsenLine matches a line of an old Jepsen log, such as "INFO  jepsen.util - 0 :invoke :read nil".
var jepsenLine = regexp.MustCompile(`(?m)^INFO\s+jepsen.util - (\d+)\s+(\S+)\s+(\S+)\s+(.*)$`)

// BenchmarkRecorded takes the test data in porcupine's module.
func BenchmarkRecorded(b *testing.B) {
	module, err := exec.CommandContext(b.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/anishathalye/porcupine").Output()
	if err != nil {
		b.Fatal(err)
	}
	run := func(name, spec, pattern string) {
		paths, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "test_data", pattern))
		if err != nil || paths == nil {
			b.Fatalf("no files match %s: %v", pattern, err)
		}
		var histories []History
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				b.Fatal(err)
			}
			h, err := Read(strings.NewReader(jepsenLine.ReplaceAllString(string(text), "{:process $1 :type $2 :f $3 :value $4}")))
			if err != nil {
				b.Fatalf("%s: %v", path, err)
			}
			if len(h) > 0 {
				histories = append(histories, h)
			}
		}
		b.Run(name, func(b *testing.B) { race(b, spec, histories) })
	}
	run("etcd", "register", "jepsen/*.log")
	for _, name := range []string{"c01-ok", "c01-bad", "c10-ok", "c10-bad", "c50-ok", "c50-bad"} {
		run(name, "kv", "kv/"+name+".txt")
	}
}

func BenchmarkGenerated(b *testing.B) {
	for _, c := range []struct {
		name string
		workload
	}{
		{"register-850-lossy", workload{spec: "register", operations: 850, clients: 5, keys: 1, lost: 0.15}},
		{"register-850-lying", workload{spec: "register", operations: 850, clients: 5, keys: 1, lost: 0.02, lies: 0.02}},
		{"register-50000", workload{spec: "register", operations: 50_000, clients: 5, keys: 1}},
		{"kv-4000", workload{spec: "kv", operations: 4000, clients: 10, keys: 10}},
		{"kv-4000-lying", workload{spec: "kv", operations: 4000, clients: 10, keys: 10, lost: 0.02, lies: 0.002}},
		{"kv-100000", workload{spec: "kv", operations: 100_000, clients: 50, keys: 100}},
		{"kv-5000-lossy", workload{spec: "kv", operations: 5000, clients: 10, keys: 10, lost: 0.05}},
		{"kv-30000-short-keys", workload{spec: "kv", operations: 30_000, clients: 30, keys: 2000, lost: 0.01}},
		{"kv-10000-few-keys", workload{spec: "kv", operations: 10_000, clients: 6, keys: 3, lost: 0.003}},
		{"register-10000-crowded", workload{spec: "register", operations: 10_000, clients: 12, keys: 1, lost: 0.001}},
		{"register-40000-keyed", workload{spec: "register", operations: 40_000, clients: 25, keys: 40, lost: 0.03, lies: 0.0001}},
	} {
		b.Run(c.name, func(b *testing.B) { race(b, c.spec, []History{c.record(1)}) })
	}
}
