package httpgate_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/httpgate"
)

type (
	gate = httpgate.Gate[string]
	call = httpgate.Call[string]
)

// counter is a server that replies with the number of requests that it has had.
type counter struct{ served int }

func (c *counter) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	c.served++
	return reply(fmt.Sprint(c.served)), nil
}

func reply(body string) *http.Response {
	recorder := httptest.NewRecorder()
	_, _ = recorder.WriteString(body)
	return recorder.Result()
}

// post returns the reply, or the error.
func post(ctx context.Context, g *gate, path string) string {
	response, err := g.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodPost, path, nil))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func Example() {
	server := &counter{}
	gate := &httpgate.Gate[string]{Next: server}
	var client checker.Call[string]
	_ = client.Start(func() string { return post(context.Background(), gate, "/increment") })

	// In a driver, the checker waits after each step until the request is at the gate.
	var held *httpgate.Call[string]
	_ = checker.Persist(context.Background(), time.Minute, func() (err error) {
		held, err = gate.Find(func(c *httpgate.Call[string]) bool { return c.Request.URL.Path == "/increment" })
		return err
	})

	// Lose the reply: the server has done the work, and the client cannot know.
	_ = gate.Serve(held)
	_ = gate.Fail(held)
	fmt.Println("the server counted", server.served)
	fmt.Println("the client got:", client.Wait())
	// Output:
	// the server counted 1
	// the client got: injected network failure
}

func TestEndsOfACall(t *testing.T) {
	injected, cancelled := httpgate.ErrInjected.Error(), context.Canceled.Error()
	for _, test := range []struct {
		name   string
		steps  []string
		got    string // by the client; empty while it waits
		served int
	}{
		{"held", nil, "", 0},
		{"passed", []string{"pass"}, "1", 1},
		{"failed", []string{"fail"}, injected, 0},
		{"reply held", []string{"serve"}, "", 1},
		{"reply late", []string{"serve", "serve", "pass"}, "1", 1},
		{"reply lost", []string{"serve", "fail"}, injected, 1},
		{"answered by the driver", []string{"answer", "pass"}, "made up", 0},
		{"withdrawn", []string{"cancel", "declined"}, cancelled, 0},
		{"given up on", []string{"serve", "cancel", "declined"}, cancelled, 1},
		{"kept", []string{"keep", "cancel", "pass"}, "1", 1},
		{"ended twice", []string{"pass", "declined"}, "1", 1},
		{"closed", []string{"keep", "close"}, injected, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &counter{}
				g := &gate{Next: server}
				defer g.Close()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var client checker.Call[string]
				_ = client.Start(func() string { return post(ctx, g, "/") })
				synctest.Wait()
				held := g.Held()[0]
				for _, step := range test.steps {
					if err := take(step, g, held, cancel); err != nil {
						t.Fatalf("%s: %v", step, err)
					}
					synctest.Wait()
				}
				if client.Result() != test.got || server.served != test.served {
					t.Errorf("the client got %q, and the server had %d requests", client.Result(), server.served)
				}
			})
		})
	}
}

func take(step string, g *gate, held *call, cancel func()) error {
	switch step {
	case "pass":
		return g.Pass(held)
	case "fail":
		return g.Fail(held)
	case "serve":
		return g.Serve(held)
	case "answer":
		held.Answer(reply("made up")) //nolint:bodyclose // the client closes it
	case "keep":
		held.Keep()
	case "cancel":
		cancel()
	case "close":
		g.Close()
	case "declined":
		if !errors.Is(g.Pass(held), checker.ErrDeclined) || !errors.Is(g.Fail(held), checker.ErrDeclined) {
			return errors.New("a call that is over was ended again")
		}
	}
	return nil
}

func TestInspect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{Next: &counter{}, Inspect: func(c *call) (bool, error) {
			c.Note = c.Request.URL.Path
			if c.Note == "/bad" {
				return true, errors.New("unreadable")
			}
			return c.Note != "/health", nil
		}}
		if free, bad := post(t.Context(), g, "/health"), post(t.Context(), g, "/bad"); free != "1" || bad != "unreadable" {
			t.Errorf("got %q and %q", free, bad)
		}
		go post(t.Context(), g, "/work")
		synctest.Wait()
		if _, err := g.Find(func(c *call) bool { return c.Note == "/health" }); !errors.Is(err, checker.ErrDeclined) {
			t.Errorf("found a call that was not held: %v", err)
		}
		if held, err := g.Find(func(c *call) bool { return c.Note == "/work" }); err != nil || held.Answered() {
			t.Errorf("got %v, %v", held, err)
		}
	})
}

func TestAFailedRequestsBodyIsClosed(t *testing.T) {
	var g gate
	g.Close()
	body, writer := io.Pipe()
	_, err := g.RoundTrip(httptest.NewRequest(http.MethodPost, "/", body)) //nolint:bodyclose // there is no response
	if !errors.Is(err, httpgate.ErrInjected) {
		t.Fatal(err)
	}
	if _, err := writer.Write([]byte("x")); !errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
}
