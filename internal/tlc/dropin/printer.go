package dropin

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/model"
)

// printer writes messages as TLC does: plain, or with -tool between lines that give their codes.
// Workers print through it too, so that their lines do not land inside a message.
type printer struct {
	mutex      sync.Mutex
	out        io.Writer
	tool       bool
	noWarnings bool
	suppressed []code
}

var plainPrefixes = map[severity]string{failure: "Error: ", warning: "Warning: ", traceState: "State "}

func (p *printer) Write(text []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.out.Write(text)
}

// line writes text that is no message.
func (p *printer) line(format string, args ...any) {
	_, _ = fmt.Fprintf(p, format+"\n", args...) // a closed pipe must not change the exit status
}

func (p *printer) message(c code, s severity, format string, args ...any) {
	optional := s == information || s == warning
	if optional && slices.Contains(p.suppressed, c) || s == warning && p.noWarnings {
		return
	}
	text := fmt.Sprintf(format, args...)
	if p.tool {
		p.line("@!@!@STARTMSG %d:%d @!@!@\n%s\n@!@!@ENDMSG %[1]d @!@!@", c, s, text)
	} else {
		p.line("%s%s", plainPrefixes[s], text)
	}
}

func now() string { return time.Now().Format(time.DateTime) }

func moduleOf(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func location(at model.Place) string {
	return fmt.Sprintf("line %d, col %d to line %d, col %d of module %s", at.Line, at.Column, at.EndLine, at.EndColumn, moduleOf(at.File))
}
