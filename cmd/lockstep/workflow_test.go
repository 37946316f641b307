package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/lists"
)

// actionlint checks the workflow's form, and knows nothing of our commands.
func TestTheActionsExampleFitsTheCommands(t *testing.T) {
	data, err := os.ReadFile("../../examples/github-actions.yml")
	if err != nil {
		t.Fatal(err)
	}
	workflow := string(data)
	var used []string
	for _, match := range regexp.MustCompile(`(?m)(?:run: |^ +)lockstep (.*)$`).FindAllStringSubmatch(workflow, -1) {
		words, err := shellquote.Split(match[1])
		if err != nil {
			t.Fatal(err)
		}
		cmd, found := lists.Find(commands(), func(cmd *cobra.Command) bool { return cmd.Name() == words[0] })
		if !found {
			t.Fatalf("there is no command %s", words[0])
		}
		if err := cmd.Flags().Parse(words[1:]); err != nil || !cmd.Flags().Changed("report") {
			t.Errorf("lockstep %s writes no report: %v", match[1], err)
		}
		used = append(used, words[0])
	}
	if missing := lists.Without([]string{"check", "audit", "conform", "validate", "report"}, used); len(missing) > 0 {
		t.Errorf("it does not run %s", missing)
	}
	shards := lists.Map(regexp.MustCompile(`- shard: (\w+)`).FindAllStringSubmatch(workflow, -1), func(match []string) string { return match[1] })
	for _, want := range []string{"shard-{" + strings.Join(shards, ",") + "}/report", "shard-audit/report", "fetch-depth: 0", "-lockstep.report="} {
		if !strings.Contains(workflow, want) {
			t.Errorf("it lacks %q", want)
		}
	}
}
