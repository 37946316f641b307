package report_test

import (
	"context"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/need"
)

// visitor uses the report inside a frame, and writes down what it sees.
const visitor = `<!doctype html><pre id="seen"></pre>
<script>
function visit(page) {
  const see = (selector) => seen.append([...page.querySelectorAll(selector)].map((e) => e.textContent).join(",") + "\n");
  see(".head"); see("#position"); see("#state .differs td");
  page.getElementById("back").click();
  see(".current .event"); see("#state .changed td:first-child"); see("del");
  page.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft" }));
  see("#action");
  page.querySelectorAll(".step")[2].click();
  see("#position"); see("#state tbody tr:last-child td:nth-child(2)"); see("#audit b");
  seen.append("images: " + page.images.length);
}
</script>
<iframe src="index.html" onload="visit(this.contentDocument)"></iframe>`

func TestPageInChromium(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	browser := need.Program(t, "chromium")
	dir := write(t, sample())
	if err := os.WriteFile(filepath.Join(dir, "visit.html"), []byte(visitor), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	profile, err := os.MkdirTemp("", "chromium") // not t.TempDir, which fails if the browser is slow to let go
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(profile) }()
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profile}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, browser, append(args, "--dump-dom", server.URL+"/visit.html")...).Output()
	if err != nil {
		t.Fatal(err)
	}
	_, seen, _ := strings.Cut(string(dom), `<pre id="seen">`)
	seen, _, _ = strings.Cut(seen, "</pre>")
	want := strings.Join([]string{
		"n1,n2", "step 2 of 2", `pc[n1],"idle""held","held"`,
		"Take(n1)", "pc[n1]", `"idle"`,
		"Init",
		"step 2 of 2", `"` + markup + `"`, markup,
		"images: 0",
	}, "\n")
	if got := html.UnescapeString(seen); got != want {
		t.Errorf("the page showed:\n%s\nwant:\n%s", got, want)
	}
}
