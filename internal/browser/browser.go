// Package browser lets a test use a page in Chromium, as a reader would. It speaks
// the DevTools protocol over a pipe, so the browser opens no port.
package browser

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/need"
)

// patience is how long one answer may take on a loaded machine.
const patience = 2 * time.Minute

// Browser is Chromium with one tab. It is not safe for concurrent use.
type Browser struct {
	requests *os.File
	answers  *os.File
	reader   *bufio.Reader
	lastID   int
	session  string

	loaded  bool
	fetched []string // the addresses that the page has asked for
	faults  []string // the errors that its scripts have thrown, or that the browser has logged
}

// Start starts Chromium until the test ends. It skips a short test.
func Start(t testing.TB) *Browser {
	t.Helper()
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	program := need.Program(t, "chromium")
	profile, err := os.MkdirTemp("", "chromium") // not t.TempDir, which fails if the browser is slow to let go
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	cmd := exec.Command(program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+profile, "--remote-debugging-pipe")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirInput, requests, err := os.Pipe()
	must(t, err)
	answers, theirOutput, err := os.Pipe()
	must(t, err)
	cmd.ExtraFiles = []*os.File{theirInput, theirOutput}
	must(t, cmd.Start())
	must(t, theirInput.Close())
	must(t, theirOutput.Close())
	t.Cleanup(func() {
		_ = requests.Close() // at which it ends
		kill := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		kill.Stop()
		_ = answers.Close()
	})

	b := &Browser{requests: requests, answers: answers, reader: bufio.NewReader(answers)}
	tab := call[struct{ TargetID string }](t, b, "Target.createTarget", params{"url": "about:blank"})
	b.session = call[struct{ SessionID string }](t, b, "Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.do(t, domain+".enable", params{})
	}
	b.do(t, "Performance.enable", params{"timeDomain": "threadTicks"})
	b.do(t, "Emulation.setFocusEmulationEnabled", params{"enabled": true})
	return b
}

// params is a JSON object.
type params map[string]any

// message is an answer or an event.
type message struct {
	ID     int
	Result json.RawMessage
	Error  *struct{ Message string }
	Method string
	Params json.RawMessage
}

func (b *Browser) do(t testing.TB, method string, p params) {
	t.Helper()
	call[struct{}](t, b, method, p)
}

func call[Result any](t testing.TB, b *Browser, method string, p params) (result Result) {
	t.Helper()
	b.lastID++
	request := params{"id": b.lastID, "method": method, "params": p}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	data, err := json.Marshal(request)
	must(t, err)
	_, err = b.requests.Write(append(data, 0))
	must(t, err)
	answer := b.next(t)
	for answer.ID != b.lastID {
		answer = b.next(t)
	}
	if answer.Error != nil {
		t.Fatalf("%s: %s", method, answer.Error.Message)
	}
	must(t, json.Unmarshal(answer.Result, &result))
	return result
}

// next reads one message, and takes note of it if it is an event.
func (b *Browser) next(t testing.TB) (m message) {
	t.Helper()
	must(t, b.answers.SetReadDeadline(time.Now().Add(patience)))
	data, err := b.reader.ReadBytes(0)
	must(t, err)
	must(t, json.Unmarshal(data[:len(data)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Network.requestWillBeSent":
		var event struct{ Request struct{ URL string } }
		must(t, json.Unmarshal(m.Params, &event))
		b.fetched = append(b.fetched, event.Request.URL)
	case "Runtime.exceptionThrown", "Log.entryAdded":
		b.faults = append(b.faults, string(m.Params))
	}
	return m
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
