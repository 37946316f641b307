package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/model"
)

// specFlags are the flags of every command that takes a spec.
type specFlags struct {
	model.Source
	settings []string
}

func addSpecFlags(cmd *cobra.Command) *specFlags {
	s := &specFlags{}
	flags := cmd.Flags()
	flags.StringVar(&s.Config, "config", "", "the configuration `file` (default SPEC.cfg)")
	flags.StringArrayVar(&s.Lib, "lib", nil, "also look for modules in this `folder`; may be repeated")
	flags.StringArrayVar(&s.settings, "const", nil, "set a constant, as `NAME=VALUE` in the configuration's syntax; may be repeated")
	return s
}

func (s *specFlags) sourceOf(spec string) (model.Source, error) {
	s.Spec = spec
	s.Constants = map[string]string{}
	for _, setting := range s.settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return model.Source{}, fmt.Errorf("--const takes NAME=VALUE, not %q", setting)
		}
		s.Constants[strings.TrimSpace(name)] = value
	}
	return s.Source, nil
}

func (s *specFlags) load(spec string) (*model.Model, error) {
	source, err := s.sourceOf(spec)
	if err != nil {
		return nil, err
	}
	m, err := model.Load(source)
	return m, blameConstFlag(err)
}

// blameConstFlag names --const in an error of loading, if that is where the mistake is.
func blameConstFlag(err error) error {
	if err != nil && model.Problems(err)[0].Kind == model.UnknownGiven {
		return fmt.Errorf("--const: %w", err)
	}
	return err
}

// prepare is load for a command that needs the constants' values, which may take until ctx ends.
func (s *specFlags) prepare(ctx context.Context, spec string) (*model.Model, error) {
	m, err := s.load(spec)
	if err != nil {
		return nil, err
	}
	return m, m.Prepare(ctx)
}
