// Package merge joins two edits of one text, by a three-way merge.
package merge

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/lockstep/lockstep/internal/child"
)

// ErrConflict says that both edits change the same place.
var ErrConflict = errors.New("both sides change the same place")

var (
	line = regexp.MustCompile(`[^\n]*\n|[^\n]+`)
	word = regexp.MustCompile(`[\pL\pN_]+|[ \t]+|(?s:.)`)
)

// Texts returns base with the edits of both ours and theirs. It merges lines. If that fails, as it
// does even for edits of two neighbouring lines, it merges words and signs.
func Texts(ctx context.Context, base, ours, theirs string) (string, error) {
	merged, err := by(ctx, line, base, ours, theirs)
	if errors.Is(err, ErrConflict) {
		return by(ctx, word, base, ours, theirs)
	}
	return merged, err
}

// by has git merge files in which each unit of a text stands on a line of its own.
// Units are written in hexadecimal, since one may be a line end itself.
func by(ctx context.Context, unit *regexp.Regexp, base, ours, theirs string) (string, error) {
	dir, err := os.MkdirTemp("", "lockstep-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	for name, text := range map[string]string{"base": base, "ours": ours, "theirs": theirs} {
		var lines strings.Builder
		for _, part := range unit.FindAllString(text, -1) {
			lines.WriteString(hex.EncodeToString([]byte(part)) + "\n")
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(lines.String()), 0o644); err != nil {
			return "", err
		}
	}
	lines, err := child.Output(child.Git(ctx, dir, "merge-file", "--stdout", "--quiet", "ours", "base", "theirs"))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 && exit.ExitCode() < 128 {
		return "", ErrConflict // the status is their number
	}
	if err != nil {
		return "", err
	}
	merged, err := hex.DecodeString(strings.ReplaceAll(lines, "\n", ""))
	return string(merged), err
}
