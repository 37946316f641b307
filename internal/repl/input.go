package repl

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/lockstep/lockstep/internal/textfile"
)

// Input reads lines: from a terminal with a prompt, editing and history, and otherwise as they come.
type Input struct {
	next func() (string, error)

	editor   *term.Terminal // nil unless there is a terminal
	keyboard int
}

// NewInput reads from in. If that is a terminal, the prompt and the line being typed are shown on echo.
func NewInput(in io.Reader, echo io.Writer) *Input {
	file, isFile := in.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return &Input{next: plainLines(in)}
	}
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys{in}, echo}, "> ")
	return &Input{next: editor.ReadLine, editor: editor, keyboard: int(file.Fd())}
}

func plainLines(in io.Reader) func() (string, error) {
	lines := textfile.NewLines(in)
	return func() (string, error) {
		if lines.Scan() {
			return string(lines.Bytes()), nil
		}
		return "", cmp.Or(lines.Err(), io.EOF)
	}
}

// IsTerminal reports whether a person is typing.
func (in *Input) IsTerminal() bool { return in.editor != nil }

// ReadLine returns the next line, or io.EOF. Once ctx has ended a call, the Input cannot be used again.
func (in *Input) ReadLine(ctx context.Context) (line string, err error) {
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if in.IsTerminal() {
		// The terminal is raw only while a line is typed, so that Ctrl-C can interrupt an evaluation.
		cooked, rawErr := term.MakeRaw(in.keyboard)
		if rawErr != nil {
			return "", rawErr
		}
		defer func() { err = errors.Join(err, term.Restore(in.keyboard, cooked)) }()
		in.fitWidth()
	}
	type result struct {
		line string
		err  error
	}
	read := make(chan result, 1)
	go func() {
		line, err := in.next()
		read <- result{line, err}
	}()
	select {
	case r := <-read:
		return r.line, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (in *Input) fitWidth() {
	width, height, err := term.GetSize(in.keyboard)
	if err == nil && width > 0 {
		_ = in.editor.SetSize(width, height) // it only fails to write, as reading a line then will
	}
}

// keys makes Ctrl-C erase the line. The editor would take it for the end of the input, and the trace would be lost.
type keys struct{ io.Reader }

func (k keys) Read(typed []byte) (int, error) {
	const ctrlC, ctrlU = 3, 21
	n, err := k.Reader.Read(typed)
	for i, key := range typed[:n] {
		if key == ctrlC {
			typed[i] = ctrlU
		}
	}
	return n, err
}
