package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/model"
)

// SpecFlags are the flags of every command that takes a spec.
type SpecFlags struct {
	model.Source
	Settings []string // of --const
}

// AddSpecFlags adds them to a command.
func AddSpecFlags(cmd *cobra.Command) *SpecFlags {
	s := &SpecFlags{}
	flags := cmd.Flags()
	flags.StringVar(&s.Config, "config", "", "the configuration `file` (default SPEC.cfg)")
	flags.StringArrayVar(&s.Lib, "lib", nil, "also look for modules in this `folder`; may be repeated")
	flags.StringArrayVar(&s.Settings, "const", nil, "set a constant, as `NAME=VALUE` in the configuration's syntax; may be repeated")
	return s
}

// SourceOf applies the flags to a spec.
func (s *SpecFlags) SourceOf(spec string) (model.Source, error) {
	s.Spec = spec
	s.Constants = map[string]string{}
	for _, setting := range s.Settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return model.Source{}, fmt.Errorf("--const takes NAME=VALUE, not %q", setting)
		}
		s.Constants[strings.TrimSpace(name)] = value
	}
	return s.Source, nil
}

// Load loads a spec as the flags say.
func (s *SpecFlags) Load(spec string) (*model.Model, error) {
	source, err := s.SourceOf(spec)
	if err != nil {
		return nil, err
	}
	m, err := model.Load(source)
	return m, BlameConstFlag(err)
}

// BlameConstFlag names --const in an error of loading, if that is where the mistake is.
func BlameConstFlag(err error) error {
	if err != nil && model.Problems(err)[0].Kind == model.UnknownGiven {
		return fmt.Errorf("--const: %w", err)
	}
	return err
}

// Prepare is Load for a command that needs the constants' values, which may take until ctx ends.
func (s *SpecFlags) Prepare(ctx context.Context, spec string) (*model.Model, error) {
	m, err := s.Load(spec)
	if err != nil {
		return nil, err
	}
	return m, m.Prepare(ctx)
}
