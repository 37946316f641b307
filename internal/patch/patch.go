// Package patch applies patches and builds Go programs with them, never touching the working tree.
package patch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/textfile"
)

// Patch is `git diff` output, with paths from a module's root.
type Patch struct {
	Name string
	text []byte
}

// Read reads a patch file.
func Read(name string) (Patch, error) {
	text, err := readText(name)
	if err == nil && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	return Patch{name, text}, err
}

// Files lists the files that the patch touches.
func (p Patch) Files(ctx context.Context) ([]string, error) {
	listing, err := p.git(ctx, os.TempDir(), "--numstat", "-z")
	if err != nil {
		return nil, err
	}
	var files []string
	for entry := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		fields := strings.SplitN(entry, "\t", 3) // lines added, lines removed, path
		name := fields[len(fields)-1]
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s touches %q, which is outside the module", p.Name, name)
		}
		files = append(files, name)
	}
	return files, nil
}

// Apply patches the files in dir, which should be a copy. A patch that changes nothing is an error.
func (p Patch) Apply(ctx context.Context, dir string) error {
	files, err := p.Files(ctx)
	if err != nil {
		return err
	}
	contents := func() (all []string) {
		for _, name := range files {
			text, _ := os.ReadFile(filepath.Join(dir, name)) // it may be created or deleted
			all = append(all, string(text))
		}
		return all
	}
	before := contents()
	if _, err := p.git(ctx, dir, "--unidiff-zero", "--ignore-whitespace"); err != nil {
		return err
	}
	if slices.Equal(before, contents()) {
		return fmt.Errorf("%s changes nothing", p.Name)
	}
	return nil
}

func (p Patch) git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"apply", "--whitespace=nowarn"}, args...)...)
	// Below the root of some repository, git would skip the patch and still succeed.
	cmd.Env = append(os.Environ(), "GIT_DIR="+os.DevNull)
	cmd.Dir, cmd.Stdin = dir, bytes.NewReader(p.text)
	out, err := output(cmd)
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("%s does not apply: %w", p.Name, err)
	}
	return out, err
}

// copyInto copies a file, unless the patch is about to create it.
func copyInto(dir, root, name string) error {
	text, err := readText(filepath.Join(root, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	target := filepath.Join(dir, name)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(target, text, 0o644)
}

func readText(name string) ([]byte, error) {
	data, err := os.ReadFile(name)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), err
}

// output runs a tool. Its error is what the tool said.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("a patched build needs %s: %w", cmd.Args[0], err)
	case err != nil && stderr.Len() > 0:
		return string(out), errors.New(strings.TrimSpace(stderr.String()))
	}
	return string(out), err
}
