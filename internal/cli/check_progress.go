package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/memory"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model"
)

// ProgressLine shows how a search is going: on a terminal in one line that
// it redraws, and in a log every so often. What the spec prints passes through it.
type ProgressLine struct {
	mutex        sync.Mutex
	status, text io.Writer
	terminal     *os.File // nil for a log
	drawn        bool
	started      time.Time
	last         snapshot
}

// snapshot is a search's progress at one moment.
type snapshot struct {
	model.Progress
	elapsed time.Duration
	memory  uint64
}

// NewProgressLine draws on status, and passes what is written to it on to text.
func NewProgressLine(status, text io.Writer) *ProgressLine {
	p := &ProgressLine{status: status, text: text, started: time.Now()}
	file, isFile := status.(*os.File)
	if isFile && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
	}
	return p
}

// Show is for Options.Progress.
func (p *ProgressLine) Show(progress model.Progress) { p.show(progress, memory.Heap()) }

// ShowRemote is Show for a search elsewhere, which began at some time, and whose memory is not known.
func (p *ProgressLine) ShowRemote(progress model.Progress, began time.Time) {
	if !p.started.Equal(began) {
		p.started = began
		p.last = snapshot{Progress: progress, elapsed: time.Since(began)}
		return
	}
	p.show(progress, 0)
}

func (p *ProgressLine) show(progress model.Progress, heap uint64) {
	const logInterval = 5 * time.Second
	p.mutex.Lock()
	defer p.mutex.Unlock()
	now := snapshot{Progress: progress, elapsed: time.Since(p.started), memory: heap}
	if p.terminal == nil && now.elapsed-p.last.elapsed < logInterval {
		return
	}
	line := now.since(p.last)
	p.last = now
	if p.terminal == nil {
		fmt.Fprintln(p.status, line)
		return
	}
	// A line that wraps could not be redrawn.
	const narrowest = 10
	width, _, err := term.GetSize(int(p.terminal.Fd()))
	if err == nil && width >= narrowest {
		line = clip.To(line, width-1)
	}
	p.Clear()
	fmt.Fprint(p.status, line)
	p.drawn = true
}

// Resume says where a search goes on from, and counts its rate from there.
func (p *ProgressLine) Resume(from model.Progress) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.last.Progress = from
	fmt.Fprintf(p.status, "Resuming at depth %d, with %s\n", from.Depth, plural.Count(from.Distinct, "distinct state"))
}

// since describes a snapshot, with what has changed since an earlier one.
func (now snapshot) since(before snapshot) string {
	rate := float64(now.Generated-before.Generated) / (now.elapsed - before.elapsed).Seconds()
	cost := now.elapsed.Round(time.Second).String()
	if now.memory > 0 {
		cost += ", " + humanize.IBytes(now.memory)
	}
	generated := fmt.Sprintf("%s generated (%s/s)", plural.Number(now.Generated), plural.Number(int(rate)))
	if now.Walks > 0 {
		return fmt.Sprintf("%s, %s, %s", cost, plural.Count(now.Walks, "walk"), generated)
	}
	trend := "steady"
	if now.Queued > before.Queued {
		trend = "growing"
	} else if now.Queued < before.Queued {
		trend = "shrinking"
	}
	return fmt.Sprintf("%s, depth %d: %s distinct, %s queued (%s), %s", cost, now.Depth, plural.Number(now.Distinct), plural.Number(now.Queued), trend, generated)
}

// Clear takes the line off a terminal.
func (p *ProgressLine) Clear() {
	if p.drawn {
		fmt.Fprint(p.status, "\r\x1b[K")
		p.drawn = false
	}
}

func (p *ProgressLine) Write(text []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.Clear()
	return p.text.Write(text)
}
