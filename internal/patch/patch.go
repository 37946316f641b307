// Package patch applies patches to copies of a module's files.
package patch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/textfile"
)

// ErrMisfit marks the error of a patch that git cannot apply.
var ErrMisfit = errors.New("does not apply")

// Patch is `git diff` output, with paths from the root of a module or a project.
type Patch struct {
	Name string
	text []byte
}

// Read reads a patch file.
func Read(name string) (Patch, error) {
	text, err := ReadText(name)
	if err == nil && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	return Patch{name, text}, err
}

// ReadText reads a patch, or a file to apply one to, as [Plain] text.
func ReadText(name string) ([]byte, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return Plain(data)
}

// Plain returns a file's text with the line ends that git expects.
func Plain(data []byte) ([]byte, error) {
	data, err := textfile.Decode(data)
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), err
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
			return nil, fmt.Errorf("%s touches %q, which is outside the project", p.Name, name)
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
	content := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(dir, name)) // it may be created or deleted
		return string(text)
	}
	before := lists.Map(files, content)
	if _, err := p.git(ctx, dir, "--unidiff-zero", "--ignore-whitespace"); err != nil {
		return err
	}
	if slices.Equal(before, lists.Map(files, content)) {
		return fmt.Errorf("%s changes nothing", p.Name)
	}
	return nil
}

func (p Patch) git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := child.Git(ctx, dir, append([]string{"apply", "--whitespace=nowarn"}, args...)...)
	// Below the root of some repository, git would skip the patch and still succeed.
	cmd.Env = append(os.Environ(), "GIT_DIR="+os.DevNull)
	cmd.Stdin = bytes.NewReader(p.text)
	out, err := child.Output(cmd)
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("%s %w: %w", p.Name, ErrMisfit, err)
	}
	return out, err
}
