package browser

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/lists"
)

// Screen is what a page is shown on.
type Screen struct {
	Width, Height int
	Phone         bool
	Scheme        string // "light" or "dark"
}

// Desktop is the screen for a test that needs only one.
var Desktop = Screen{1280, 800, false, "light"}

// Screens has a desktop and a phone, each in light and in dark.
var Screens = map[string]Screen{
	"desktop-light": Desktop,
	"desktop-dark":  {1280, 800, false, "dark"},
	"phone-light":   {390, 720, true, "light"},
	"phone-dark":    {390, 720, true, "dark"},
}

// Page is a file that is open in the browser.
type Page struct {
	t       testing.TB
	browser *Browser
}

// Open loads a file afresh, with a fragment such as "#top" or "". The test fails if the page loads anything else, or has an error.
func (b *Browser) Open(t testing.TB, screen Screen, file, fragment string) Page {
	t.Helper()
	b.do(t, "Emulation.setDeviceMetricsOverride", params{"width": screen.Width, "height": screen.Height, "deviceScaleFactor": 1, "mobile": screen.Phone})
	b.do(t, "Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": screen.Scheme}}})
	path, err := filepath.Abs(file)
	must(t, err)
	address := (&url.URL{Scheme: "file", Path: path}).String()
	p := Page{t, b}
	p.load("about:blank") // or a new fragment would only move within the page
	b.fetched = nil
	p.load(address + fragment)
	if len(b.fetched) != 1 {
		t.Errorf("the page asked for %q", b.fetched)
	}
	b.fetched = nil
	t.Cleanup(func() {
		if len(b.fetched) > 0 || len(b.faults) > 0 {
			t.Errorf("the page then asked for %q, and had the errors %q", b.fetched, b.faults)
		}
		b.faults = nil
	})
	return p
}

func (p Page) load(address string) {
	p.t.Helper()
	p.browser.loaded = false
	p.browser.do(p.t, "Page.navigate", params{"url": address})
	for !p.browser.loaded {
		p.browser.next(p.t)
	}
}

// Eval returns the value of a JavaScript expression as text. It waits for a promise.
func (p Page) Eval(expression string) string {
	p.t.Helper()
	answer := call[struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}](p.t, p.browser, "Runtime.evaluate", params{"expression": "(async () => String(await (" + expression + ")))()", "awaitPromise": true})
	if answer.ExceptionDetails != nil {
		p.t.Fatalf("%s: %s", expression, answer.ExceptionDetails)
	}
	return answer.Result.Value
}

// Await waits until a JavaScript expression is true.
func (p Page) Await(condition string) {
	p.t.Helper()
	p.Eval(`(async () => { while (!(` + condition + `)) await new Promise((go) => setTimeout(go, 10)); })()`)
}

func first(selector string) string { return "document.querySelector(" + strconv.Quote(selector) + ")" }

// Text returns the text of the elements that match a selector, with " | " between them.
func (p Page) Text(selector string) string {
	p.t.Helper()
	return p.Eval(`[...document.querySelectorAll(` + strconv.Quote(selector) + `)].map((e) => e.textContent.trim()).join(" | ")`)
}

// Shows fails the test unless that text is want.
func (p Page) Shows(selector, want string) {
	p.t.Helper()
	if got := p.Text(selector); got != want {
		p.t.Errorf("%s shows %.500q, want %q", selector, got, want)
	}
}

// Style returns a CSS property of the first element that matches a selector.
func (p Page) Style(selector, property string) string {
	p.t.Helper()
	return p.Eval(fmt.Sprintf("getComputedStyle(%s).getPropertyValue(%q)", first(selector), property))
}

// Sees fails the test unless the first element for each selector is on the screen from side to side, with its middle uncovered.
func (p Page) Sees(selectors ...string) {
	p.t.Helper()
	for _, selector := range selectors {
		seen := p.Eval(`((e, box = e.getBoundingClientRect()) => box.left >= 0 && box.right <= innerWidth &&
			e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)))(` + first(selector) + `)`)
		if seen != "true" {
			p.t.Errorf("%s is not in sight", selector)
		}
	}
}

// Click scrolls to an element if need be, clicks it with the mouse, and waits for the page to be drawn.
func (p Page) Click(selector string) {
	p.t.Helper()
	var at [2]float64
	must(p.t, json.Unmarshal([]byte(p.Eval(`((e) => {
		e.scrollIntoView({block: "nearest"});
		const box = e.getClientRects()[0];
		return JSON.stringify([box.x + box.width / 2, box.y + box.height / 2]);
	})(`+first(selector)+`)`)), &at))
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		p.browser.do(p.t, "Input.dispatchMouseEvent", params{"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1})
	}
	p.Drawn()
}

// Press presses a key, such as "ArrowLeft".
func (p Page) Press(key string) {
	p.t.Helper()
	for _, kind := range []string{"keyDown", "keyUp"} {
		p.browser.do(p.t, "Input.dispatchKeyEvent", params{"type": kind, "key": key})
	}
}

// Drawn waits until what has happened so far is on the screen.
func (p Page) Drawn() {
	p.t.Helper()
	p.Eval(`new Promise((go) => requestAnimationFrame(() => setTimeout(go)))`)
}

// Work returns the processor time that the page's main thread has used since it began to load.
func (p Page) Work() time.Duration {
	p.t.Helper()
	type metric struct {
		Name  string
		Value float64
	}
	all := call[struct{ Metrics []metric }](p.t, p.browser, "Performance.getMetrics", params{}).Metrics
	tasks, _ := lists.Find(all, func(m metric) bool { return m.Name == "TaskDuration" })
	return time.Duration(tasks.Value * float64(time.Second))
}

// Shoot saves a screenshot, if LOCKSTEP_SCREENSHOTS names a folder.
func (p Page) Shoot(name string) {
	p.t.Helper()
	dir := os.Getenv("LOCKSTEP_SCREENSHOTS")
	if dir == "" {
		return
	}
	shot := call[struct{ Data []byte }](p.t, p.browser, "Page.captureScreenshot", params{})
	must(p.t, os.WriteFile(filepath.Join(dir, strings.ReplaceAll(p.t.Name()+"-"+name, "/", "-")+".png"), shot.Data, 0o644))
}
