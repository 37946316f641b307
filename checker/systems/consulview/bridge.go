package consulview

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// A bridge joins one run on fake time to a real server. The lock-delay is the only thing
// that the run needs the server's clock for, so the bridge keeps the clocks in step for it.
type bridge struct {
	consul   *realConsul
	outsider *outsider
	key      string

	delay              time.Duration // the length of the last lock-delay
	fakeEnd            time.Time
	realStart, realEnd time.Time // it began after the first, and is over by the second
}

func (c *realConsul) newBridge() *bridge {
	return &bridge{consul: c, outsider: <-c.outsiders, key: c.newKey()}
}

func (b *bridge) RoundTrip(request *http.Request) (*http.Response, error) { return b.Admit(request)() }

// Admit cannot hold a real server between its test of the lock-delay and its commit. It gets
// the same outcome by sending a lock that has passed the test only once no real delay is left.
func (b *bridge) Admit(request *http.Request) wire.Commit {
	request = request.WithContext(context.Background())
	delayed := time.Now().Before(b.fakeEnd)
	return func() (response *http.Response, err error) {
		call, err := wire.ParseCall(request)
		if err != nil {
			return nil, err
		}
		fakeNow := time.Now()
		b.outsider.do(func() { response, err = b.send(request, call, fakeNow, delayed) }) //nolint:bodyclose // it is returned
		return response, err
	}
}

// ForgetDelays has the next lock wait until the real delay is over.
func (b *bridge) ForgetDelays() { b.fakeEnd = time.Time{} }

func (b *bridge) send(request *http.Request, call wire.Call, fakeNow time.Time, delayed bool) (*http.Response, error) {
	switch call.Kind {
	case wire.Destroy:
		return b.destroy(request, call.Session, fakeNow)
	case wire.Acquire:
		return b.acquire(request, delayed)
	}
	return b.consul.fetch(request)
}

func (b *bridge) destroy(request *http.Request, session string, fakeNow time.Time) (*http.Response, error) {
	delay, err := b.delayAfter(session)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	response, err := b.consul.fetch(request)
	if delay > 0 {
		b.delay, b.fakeEnd, b.realStart, b.realEnd = delay, fakeNow.Add(delay), start, time.Now().Add(delay)
	}
	return response, err
}

// delayAfter returns the lock-delay that the session's end would start.
func (b *bridge) delayAfter(session string) (time.Duration, error) {
	client, err := api.NewClient(wire.Through(wire.Transport(b.consul.fetch)))
	if err != nil {
		return 0, err
	}
	pair, _, err := client.KV().Get(b.key, nil)
	if pair == nil || pair.Session != session {
		return 0, err
	}
	entry, _, err := client.Session().Info(session, nil)
	if entry == nil {
		return 0, err
	}
	return entry.LockDelay, nil
}

func (b *bridge) acquire(request *http.Request, delayed bool) (*http.Response, error) {
	if !delayed {
		time.Sleep(time.Until(b.realEnd))
		return b.consul.fetch(request)
	}
	// On a slow machine the real delay may be over too soon. Then answer as Consul would have.
	if time.Since(b.realStart) > b.delay/4 {
		return wire.Respond(http.StatusConflict, `{"Errors":[{"OpIndex":1,"What":"failed to lock key due to lock delay"}]}`), nil
	}
	response, err := b.consul.fetch(request)
	if err == nil && response.StatusCode == http.StatusOK && time.Since(b.realStart) >= b.delay {
		return nil, fmt.Errorf("%w: one call to Consul outlasted a lock-delay of %v", checker.ErrIncomplete, b.delay)
	}
	return response, err
}

func (b *bridge) Close() (err error) {
	b.outsider.do(func() { err = b.consul.sweep(b.key) })
	close(b.outsider.jobs)
	return err
}
