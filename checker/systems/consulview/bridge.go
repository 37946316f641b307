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
	consul *realConsul
	key    string

	delay              time.Duration // the length of the last lock-delay
	fakeEnd            time.Time
	realStart, realEnd time.Time // it began after the first, and is over by the second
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
		b.consul.outside(func() { response, err = b.send(request, call, fakeNow, delayed) }) //nolint:bodyclose // it is returned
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
		b.delay, b.fakeEnd = delay, fakeNow.Add(delay)
		b.realStart, b.realEnd = start, time.Now().Add(delay)
	}
	return response, err
}

// delayAfter returns the lock-delay that the session's end would start.
func (b *bridge) delayAfter(session string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(context.Background(), serverTimeout)
	defer cancel()
	query := new(api.QueryOptions).WithContext(ctx)
	pair, _, err := b.consul.client.KV().Get(b.key, query)
	if pair == nil || pair.Session != session {
		return 0, checker.Incomplete(err)
	}
	entry, _, err := b.consul.client.Session().Info(session, query)
	if entry == nil {
		return 0, checker.Incomplete(err)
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
	b.consul.outside(func() { err = b.consul.sweep(b.key) })
	return err
}
