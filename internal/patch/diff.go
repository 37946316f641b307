package patch

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/lockstep/lockstep/internal/child"
)

var (
	firstHeader = regexp.MustCompile(`(?m)^(diff --git |--- )`)
	// hunkStart is a hunk's header and the unchanged lines after it.
	hunkStart = regexp.MustCompile(`(?m)^@@.*\n((?:(?: .*)?\n)*)`)
	indexLine = regexp.MustCompile(`(?m)^index [0-9a-f]+\.\.[0-9a-f]+.*\n`)
)

// Text returns the patch as it is stored.
func (p Patch) Text() []byte { return p.text }

// Edited returns the patch with other text.
func (p Patch) Edited(edit func(text string) string) Patch {
	return Patch{p.Name, []byte(edit(string(p.text)))}
}

// Remade returns a patch from the folder "a" in dir to the folder "b" there. It keeps the
// remarks above this patch, and has as many lines of context, since more could make it overlap another.
func (p Patch) Remade(ctx context.Context, dir string) (Patch, error) {
	lines := 0
	for _, hunk := range hunkStart.FindAllSubmatch(p.text, -1) {
		lines = max(lines, bytes.Count(hunk[1], []byte("\n")))
	}
	cmd := child.Git(ctx, dir, "diff", "--no-index", "--no-prefix", "--no-renames", "-U"+strconv.Itoa(lines), "a", "b")
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1") // a user's settings can change the format
	// The status is 1 if the folders differ.
	diff, err := child.Output(cmd)
	if err == nil {
		return p, errors.New("the code already is as the patch would make it")
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		return p, err
	}
	remarks := firstHeader.Split(string(p.text), 2)[0]
	return Patch{p.Name, []byte(remarks + indexLine.ReplaceAllString(diff, ""))}, nil
}
