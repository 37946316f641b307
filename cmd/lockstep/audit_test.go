//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/need"
)

func TestStressPassesAndSurvivesACrash(t *testing.T) {
	s := newToyShell(t, "sound")
	text := s.run(0, "stress --runs 48 --seed 5 --shard 2/2 --json --report page", "stress toy --seed 5 --shard 2/2 --runs 48", "toy/health/heap", "goroutines")
	if r := decodeOutput[verdict.Report](t, text); r.Result != verdict.Pass || r.Seed != 5 || r.Checks[0].Count != 24 {
		t.Errorf("%+v", r)
	}
	if _, err := os.Stat(filepath.Join(s.dir, "page")); err != nil {
		t.Error(err)
	}
	for _, shard := range []string{"", "2", "0/2", "3/2", "1/0", "-1/2", "1/2/3", "1/99999999999999999999"} {
		s.run(2, "stress --shard="+shard, "such as 2/4")
	}
	for _, line := range []string{"stress --runs 0", "stress --for -1s", "stress --runs 1 --for 1s", "stress nothing"} {
		s.run(2, line)
	}

	s.code = "crashing"
	text = s.run(1, "stress --runs 5 --seed 9 --json", "boom", "stress toy --seed 9 --runs 5")
	if r := decodeOutput[verdict.Report](t, text); r.Result != verdict.Fail || r.Seed != 9 {
		t.Errorf("%+v", r)
	}
}

func TestAuditRefusesBadFlags(t *testing.T) {
	s := newToyShell(t, "sound")
	s.run(2, "audit --trace t.json", "--trace goes with")
	s.run(2, "audit --patch p --rev r", "patch")
	s.run(2, "audit --patch p --base b", "--base goes with --rev")
	s.run(2, "audit --without Locking", "needs one system")
	s.run(2, "audit --test counter", "such as ./counter:TestCounter")
	s.run(2, "audit --patch missing.patch", "missing.patch")
	s.run(2, "mutate --count 0", "at least 1")
	s.run(2, "mutate --percent 101", "from 0 to 100")
}

func TestAuditOfAChangeInAUsersTest(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds programs")
	}
	need.Program(t, "git")
	s := newToyShell(t, "sound")
	out := s.dir
	s.dir = "../../internal/toy"
	text := s.run(1, "audit --test .:TestVerify --patch testdata/patches/UnlockOnError.patch --json --out "+out+" --report "+out, "repeat: lockstep audit")
	if v := decodeOutput[verdict.Review](t, text); v.Result != verdict.Fail || len(v.Breaks) == 0 || !strings.Contains(text, `"fixes":[]`) {
		t.Errorf("%+v", v)
	}
}
