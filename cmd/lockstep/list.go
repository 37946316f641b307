package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/manifest"
)

type listing struct {
	Systems    []string          `json:"systems"`
	Models     []listedModel     `json:"models"` // those of the model stage
	DeepModels []listedModel     `json:"deep_models"`
	Safeguards []listedSafeguard `json:"safeguards"`
	Traces     []listedTrace     `json:"traces"`
}

type listedModel struct {
	System string `json:"system"`
	Spec   string `json:"spec"`
	Config string `json:"config"`
}

type listedSafeguard struct {
	System   string   `json:"system"`
	Name     string   `json:"name"`
	Origin   string   `json:"origin"`
	Property string   `json:"property"`
	Maskers  []string `json:"maskers,omitempty"`
}

type listedTrace struct {
	System   string   `json:"system"`
	Path     string   `json:"path"`
	Property string   `json:"property,omitempty"`
	Off      []string `json:"off,omitempty"`
}

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "list [SYSTEM...]",
		Short:             "List the systems with their models, safeguards and traces",
		ValidArgsFunction: completeSystems,
	}
	source := addSourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		catalogs, err := source.catalogs(names)
		if err != nil {
			return err
		}
		all := listing{[]string{}, []listedModel{}, []listedModel{}, []listedSafeguard{}, []listedTrace{}}
		for _, files := range catalogs {
			all.add(files.Manifest)
			if !cli.WantsJSON(cmd) {
				describe(cmd.OutOrStdout(), files.Manifest)
			}
		}
		return cli.PrintJSON(cmd, all)
	}
	return cmd
}

func (l *listing) add(m *manifest.Manifest) {
	l.Systems = append(l.Systems, m.System)
	for _, entry := range m.Models {
		listed := listedModel{m.System, entry.Spec, entry.Config}
		if entry.Has(manifest.RoleCheck) {
			l.Models = append(l.Models, listed)
		} else if entry.Has(manifest.RoleDeep) {
			l.DeepModels = append(l.DeepModels, listed)
		}
	}
	for _, s := range m.Safeguards {
		l.Safeguards = append(l.Safeguards, listedSafeguard{m.System, s.Name, s.Origin, s.Property, s.Maskers})
	}
	for _, t := range m.StoredTraces() {
		l.Traces = append(l.Traces, listedTrace{m.System, t.Path, t.Property, t.Setup.Without})
	}
}

func describe(out io.Writer, m *manifest.Manifest) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "%s\n\n  models\n", strings.TrimSuffix(m.System+": "+m.Summary, ": "))
	for _, entry := range m.Models {
		fmt.Fprintf(table, "    %s\t%s\n", entry.Config, strings.Trim(fmt.Sprint(entry.Roles), "[]"))
	}
	fmt.Fprint(table, "\n  safeguards\n")
	for _, s := range m.Safeguards {
		fmt.Fprintf(table, "    %s\t%s\t%s\n", s.Name, s.Origin, s.Summary)
	}
	fmt.Fprint(table, "\n  traces\n")
	for _, t := range m.StoredTraces() {
		fmt.Fprintf(table, "    %s\t%s\n", t.Path, cmp.Or(t.Property, "(breaks nothing)"))
	}
	fmt.Fprintln(table)
}
