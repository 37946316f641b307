package checker

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

const (
	traceName    = "trace.itf.json"
	scheduleName = "schedule.json"
)

// maxLog is how much of a log's end is kept.
const maxLog = 1 << 20

type logBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (l *logBuffer) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.text = append(l.text, data...); len(l.text) > 2*maxLog {
		l.text = slices.Clone(l.text[len(l.text)-maxLog:])
	}
	return len(data), nil
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.text)
}

// evidence is a file to save beside a failure.
type evidence struct {
	name string
	data []byte
}

func (s *Suite) traceEvidence(setup Setup, r *Replay) []evidence {
	return []evidence{{traceName, s.traceFile(setup, r.Property, r.Behaviour)}, {"log.txt", []byte(r.Log)}}
}

func (s *Suite) traceFile(setup Setup, property string, trace *tla.Trace) []byte {
	file := &itf.File{Meta: itf.Meta{System: s.System.Name, Spec: setup.Spec, Config: setup.Config, Off: setup.Without, Property: property}, Trace: trace}
	if m, err := s.Load(setup); err == nil {
		file.Constants = m.Constants()
	}
	return itf.Marshal(file)
}

func scheduleFile(schedule Schedule) []byte {
	text, _ := json.MarshalIndent(schedule, "", "  ") // it holds nothing but JSON
	return append(text, '\n')
}

// save gives a check that did not pass its command and, if it failed, its folder.
func (s *Suite) save(c *Check, files []evidence) {
	if c.Result != Pass && s.Options.Repeat != nil {
		c.Repeat = s.Options.Repeat(*c)
	}
	saveCheck(c, s.Options, append(files, evidence{"server.log", []byte(s.serverLog.String())}))
}

// Save writes a failure that no suite saw to its end, such as a crash, under [Options.Out].
// kept holds the files that [Options.Ahead] was last given, by name.
func Save(c *Check, o Options, kept map[string][]byte) {
	saveCheck(c, o, []evidence{{traceName, kept[traceName]}, {scheduleName, kept[scheduleName]}, {name: "history.jsonl"}, {name: "log.txt"}})
}

func saveCheck(c *Check, o Options, files []evidence) {
	if c.Result != Fail || o.Out == "" {
		return
	}
	var summary bytes.Buffer
	fmt.Fprintf(&summary, "seed %d, back end %s\n\n", o.Seed, o.BackendName())
	_ = c.WriteFailure(&summary) // a buffer takes everything
	files = append(files, evidence{"failure.txt", summary.Bytes()})

	dir := filepath.Join(o.Out, c.System, string(c.Stage), strings.ReplaceAll(c.Name, "/", "-"))
	err := os.MkdirAll(dir, 0o755)
	for _, file := range files {
		name := filepath.Join(dir, file.name)
		if len(file.data) == 0 {
			_ = os.Remove(name) // one from an earlier failure would mislead
		} else if err == nil {
			if err = os.WriteFile(name, file.data, 0o644); err == nil {
				c.Saved = append(c.Saved, name)
			}
		}
	}
	if err != nil {
		c.Notes = append(c.Notes, "the failure could not be saved: "+err.Error())
	}
}
