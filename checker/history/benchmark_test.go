package history

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var folder = flag.String("histories", "", "a folder of histories, with expected.tsv: a header, then rows of file, model and result")

// BenchmarkRecorded times a whole run over a folder: loading the specs, reading the files and checking them.
func BenchmarkRecorded(b *testing.B) {
	if *folder == "" {
		b.Skip("needs -histories")
	}
	table, err := os.ReadFile(filepath.Join(*folder, "expected.tsv"))
	if err != nil {
		b.Fatal(err)
	}
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	run := func(b *testing.B, check func(spec string, h History) Verdict) {
		for _, row := range rows {
			columns := strings.Fields(row)
			h, err := ReadFile(filepath.Join(*folder, columns[0]))
			if err != nil {
				b.Fatal(err)
			}
			if got := check(columns[1], h); string(got) != columns[2] {
				b.Errorf("%s: got %s, want %s", columns[0], got, columns[2])
			}
		}
	}
	b.Run("lockstep", func(b *testing.B) {
		for b.Loop() {
			specs := map[string]*Spec{}
			run(b, func(name string, h History) Verdict {
				if specs[name] == nil {
					specs[name] = builtin(b, name)
				}
				return check(b, specs[name], h, Options{}).Verdict
			})
		}
	})
	b.Run("porcupine", func(b *testing.B) {
		for b.Loop() {
			run(b, func(_ string, h History) Verdict { return peerCheck(h) })
		}
	})
}

// BenchmarkGenerated times larger histories. Each side gets peerPatience; "decided" is 0 where that ran out.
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
	} {
		h := c.record(1)
		measure := func(side string, check func() Verdict) {
			b.Run(c.name+"/"+side, func(b *testing.B) {
				b.ReportAllocs()
				decided := 1.0
				for b.Loop() {
					if check() == Incomplete {
						decided = 0
					}
				}
				b.ReportMetric(decided, "decided")
			})
		}
		measure("lockstep", func() Verdict {
			ctx, cancel := context.WithTimeout(b.Context(), peerPatience)
			defer cancel()
			result, err := builtin(b, c.spec).Check(ctx, h, Options{})
			if err != nil {
				b.Error(err)
			}
			return result.Verdict
		})
		measure("porcupine", func() Verdict { return peerCheck(h) })
	}
}
