package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/program"
)

// ownPackage is this command's place in Lockstep's module.
const ownPackage = "./cmd/lockstep"

const testHint = "for a system of your own, give --test FOLDER:TEST"

// sourceFlags say where a command finds its systems: in this executable, or in a test of the user's.
type sourceFlags struct {
	cmd        *cobra.Command
	test, tags string
}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	f := &sourceFlags{cmd: cmd}
	cmd.Flags().StringVar(&f.test, "test", "", "take the systems from your own test, which calls checktest.Verify: `FOLDER:TEST`")
	cmd.Flags().StringVar(&f.tags, "tags", "", "with --test: the build `tags` that it needs, as for go test")
	return f
}

// target returns the named systems, or all, with the package that they are built from.
func (f *sourceFlags) target(names []string) (checker.Target, error) {
	target := checker.Target{Dir: systemTree().Dir, Package: ownPackage, Systems: names, Progress: f.cmd.ErrOrStderr()}
	if !f.cmd.Flags().Changed("test") {
		if f.tags != "" {
			return target, errors.New("--tags goes with --test")
		}
		f.noteBuiltIn()
		return target, nil
	}
	colon := strings.LastIndex(f.test, ":Test") // a folder on Windows has a colon too
	if colon < 0 {
		return target, fmt.Errorf("--test is %q, not a package's folder and a test, such as ./counter:TestCounter", f.test)
	}
	dir := module.At(f.test[:colon]).Dir
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return target, fmt.Errorf("--test: there is no folder %s", f.test[:colon])
	}
	tree, found := module.Around(dir)
	if !found {
		return target, fmt.Errorf("--test: %s is not in a Go module", dir)
	}
	target.Dir = tree.Dir
	target.Test = f.test[colon+1:]
	target.Tags = f.tags
	var err error
	target.Package, err = tree.Package(dir)
	return target, err
}

// noteBuiltIn speaks up if --test may have been forgotten, since a pass would then be taken for that of the user's code.
func (f *sourceFlags) noteBuiltIn() {
	tree, err := module.Find()
	if err != nil || tree.Path() == module.Lockstep || f.cmd.Flags().NArg() > 0 {
		return
	}
	fmt.Fprintf(f.cmd.ErrOrStderr(), "note: these are Lockstep's own systems, not %s\n%s\n", tree.Path(), testHint)
}

// repeat returns these flags as they were given, for a command that is printed to be pasted.
func (f *sourceFlags) repeat() (flags string) {
	if f.test != "" {
		flags += " --test " + shellquote.Join(f.test)
	}
	if f.tags != "" {
		flags += " --tags " + shellquote.Join(f.tags)
	}
	return flags
}

// open is openCode for the named systems, or for all.
func (f *sourceFlags) open(names []string) (*openedCode, error) {
	target, err := f.target(names)
	if err != nil {
		return nil, err
	}
	return openCode(f.cmd, target)
}

// catalogs reads the files of the named systems, or of all.
func (f *sourceFlags) catalogs(names []string) ([]*catalog.Catalog, error) {
	code, err := f.open(names)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	return code.catalogs, nil
}

// openedCode is a target's program as it is, with the files of its systems.
type openedCode struct {
	*program.Workspace
	program  *program.Program
	catalogs []*catalog.Catalog
}

// openCode builds the target's test, if it has one. Close the result afterwards.
func openCode(cmd *cobra.Command, target checker.Target) (*openedCode, error) {
	w, err := program.Open(target)
	if err != nil {
		return nil, err
	}
	code := &openedCode{Workspace: w}
	if err := code.load(cmd.Context()); err != nil {
		w.Close()
		return nil, err
	}
	return code, nil
}

func (c *openedCode) load(ctx context.Context) (err error) {
	c.program, err = c.Unchanged(ctx)
	if err != nil {
		return err
	}
	if c.Target.Test == "" {
		c.catalogs, err = ownCatalogs(c.Target.Systems)
	} else {
		c.catalogs, err = c.program.Catalogs(ctx)
	}
	return err
}

// ownCatalogs reads the files of the named systems of this executable, or of all.
func ownCatalogs(names []string) ([]*catalog.Catalog, error) {
	selected, err := selectSystems(names)
	if err != nil {
		return nil, withTestHint(err)
	}
	var catalogs []*catalog.Catalog
	for _, system := range selected {
		c, err := catalog.Open(systemTree(), system.Name, system.Manifest)
		if err != nil {
			return nil, err
		}
		catalogs = append(catalogs, c)
	}
	return catalogs, nil
}

func withTestHint(unknownSystem error) error {
	return fmt.Errorf("%w\n%s", unknownSystem, testHint)
}
