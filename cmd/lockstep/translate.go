package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/model"
)

// translateSummary is what --json prints.
type translateSummary struct {
	Result  string   `json:"result"` // how the stored translation stood before, or "error"
	Written bool     `json:"written"`
	Detail  string   `json:"detail,omitempty"`
	Error   string   `json:"error,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

type translateFlags struct{ check, force bool }

func translateCommand() *cobra.Command {
	var f translateFlags
	cmd := &cobra.Command{
		Use:   "translate FILE.tla",
		Short: "Store the TLA+ translation of a PlusCal algorithm in its file",
		Long: `Translate the file's PlusCal algorithm, and write the result between its lines
\* BEGIN TRANSLATION and \* END TRANSLATION, which are added if it has none.
Lockstep's other commands translate in memory. The stored translation is for
readers, and for other tools such as TLC.`,
		Example: `  lockstep translate Till.tla
  lockstep translate Till.tla --check`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().BoolVar(&f.check, "check", false, "write nothing, and exit with status 1 if a translation is due")
	cmd.Flags().BoolVar(&f.force, "force", false, "replace a translation that may have been edited by hand")
	cmd.MarkFlagsMutuallyExclusive("check", "force")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		summary, err := f.run(args[0])
		if err != nil {
			return errors.Join(err, cli.PrintJSON(cmd, translateSummary{Result: "error", Error: err.Error()}))
		}
		for _, note := range summary.Notes {
			fmt.Fprintln(cli.TextOut(cmd), "Note:", note)
		}
		fmt.Fprintln(cli.TextOut(cmd), summary.Detail)
		if f.check && summary.Result != string(model.TranslationCurrent) {
			return cmp.Or(cli.PrintJSON(cmd, summary), error(cli.Violated))
		}
		return cli.PrintJSON(cmd, summary)
	}
	return cmd
}

func (f *translateFlags) run(path string) (translateSummary, error) {
	if filepath.Ext(path) == "" {
		path += ".tla"
	}
	t, err := model.Translate(path)
	if err != nil {
		return translateSummary{}, err
	}
	summary := translateSummary{Result: string(t.Status), Detail: t.Summary, Notes: t.Notes}
	if f.check {
		return summary, nil
	}
	summary.Written, err = t.Write(f.force)
	if errors.Is(err, model.ErrEditedByHand) {
		err = fmt.Errorf("%w; --force replaces it", err)
	}
	if summary.Written {
		summary.Detail = path + ": wrote the translation"
	}
	return summary, err
}
