package consulview_test

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/agent"
	"github.com/lockstep/lockstep/internal/consul/agent/agenttest"
	"github.com/lockstep/lockstep/internal/consul/memconsul"
)

// patience is how long a busy machine may take over anything that must happen.
const patience = 2 * time.Minute

func join(t testing.TB, config consulview.Config) *consulview.View {
	t.Helper()
	if config.Logger == nil {
		config.Logger = quiet
	}
	view := must(consulview.New(config))
	t.Cleanup(view.Stop)
	if err := view.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	return view
}

func awaitGain(t testing.TB, view *consulview.View) *consulview.Term {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	event, err := view.Listen().Next(ctx)
	if err != nil {
		t.Fatalf("it never led: %v", err)
	}
	return event.Term
}

func proxyTo(t testing.TB, address string) *server.Proxy {
	proxy := must(server.NewProxy(address))
	t.Cleanup(func() { proxy.Close() })
	return proxy
}

func TestStopClosesTheViewsOwnConnections(t *testing.T) {
	consul := memconsul.New()
	front := httptest.NewUnstartedServer(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: consul, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, 0)})
	var open atomic.Int64
	front.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	front.Start()
	defer front.Close()
	join(t, consulview.Config{Key: key, ID: "a", CallTimeout: patience, Consul: &api.Config{Address: front.URL}}).Stop()
	for began := time.Now(); open.Load() > 0; time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute { // the pool would close them by itself after 90 s
			t.Fatalf("%d connections are still open", open.Load())
		}
	}
}

func TestOnConsulALeaderWhoseTrafficIsDroppedNeverOverlaps(t *testing.T) {
	t.Parallel()
	consul := agenttest.Start(t, agent.Options{Settings: map[string]json.RawMessage{"session_ttl_min": []byte(`"1s"`)}})
	operator := must(api.NewClient(&api.Config{Address: consul.Address}))
	for _, end := range []string{"expires", "is destroyed"} {
		proxy := proxyTo(t, consul.Address)
		config := consulview.Config{Key: "session " + end + "?%", SessionTTL: 2 * time.Second, CallTimeout: patience}
		config.ID, config.Consul = "a", &api.Config{Address: proxy.Addr()}
		a := join(t, config)
		first := awaitGain(t, a)
		config.ID, config.Consul = "b", &api.Config{Address: consul.Address}
		b := join(t, config)

		heal, session := must(proxy.Drop()), a.Session()
		if end == "is destroyed" {
			must(operator.Session().Destroy(session, nil))
		}
		// Cut off, a cannot begin another term, so the two overlap only if it still leads now.
		if second := awaitGain(t, b); a.IsLeader() || second.Token() <= first.Token() {
			t.Errorf("when its session %s, a leads: %t, and token %d follows %d", end, a.IsLeader(), second.Token(), first.Token())
		}
		if err := heal(); err != nil {
			t.Fatal(err)
		}
		b.Stop()
		if awaitGain(t, a); a.Session() == session {
			t.Error("a leads again with its dead session")
		}
	}
}

func TestOnConsulALeaderResumesAfterAServerRestart(t *testing.T) {
	t.Parallel()
	consul := agenttest.Start(t, agent.Options{Durable: true})
	a := join(t, consulview.Config{Key: key, ID: "a", Lease: time.Second, CallTimeout: patience, Consul: &api.Config{Address: consul.Address}})
	first := awaitGain(t, a)
	consul.Kill()
	<-first.Context().Done()
	if err := consul.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	if second := awaitGain(t, a); second.Token() <= first.Token() {
		t.Errorf("token %d follows %d", second.Token(), first.Token())
	}
}

func startWithACLs(t *testing.T) (address string, acl *api.ACL) {
	const master = "00000000-1111-2222-3333-444444444444"
	consul := agenttest.Start(t, agent.Options{Token: master, Settings: map[string]json.RawMessage{
		"primary_datacenter": []byte(`"dc1"`),
		"acl":                []byte(`{"enabled":true,"default_policy":"deny","tokens":{"master":"` + master + `"}}`),
	}})
	return consul.Address, must(api.NewClient(&api.Config{Address: consul.Address, Token: master})).ACL()
}

const sessionRule = `session_prefix "" { policy = "write" }` + "\n"

func keyRule(policy string) string { return `key "` + key + `" { policy = "` + policy + `" }` }

// grant returns a new ACL token with a policy of its own.
func grant(acl *api.ACL, name, rules string) (secret string, policy *api.ACLPolicy) {
	policy, _, err := acl.PolicyCreate(&api.ACLPolicy{Name: name, Rules: rules}, nil)
	token, _, err := acl.TokenCreate(&api.ACLToken{Policies: []*api.ACLLink{{ID: must(policy, err).ID}}}, nil)
	return must(token, err).SecretID, policy
}

func TestOnConsulWithACLsAndTLS(t *testing.T) {
	t.Parallel()
	address, acl := startWithACLs(t)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address}))
	t.Cleanup(front.Close)
	var log bytes.Buffer
	configFor := func(keyPolicy string) consulview.Config {
		token, _ := grant(acl, keyPolicy, sessionRule+keyRule(keyPolicy))
		return consulview.Config{Key: key, ID: keyPolicy, CallTimeout: patience, Consul: &api.Config{
			Address: front.URL, Token: token, Datacenter: "dc1",
			TLSConfig: api.TLSConfig{CAPem: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})},
		}}
	}

	reader := configFor("read")
	reader.Logger = slog.New(slog.NewTextHandler(&log, nil))
	err := must(consulview.New(reader)).Start(t.Context())
	if err == nil || !strings.Contains(err.Error(), "Permission denied") || strings.Contains(err.Error()+log.String(), reader.Consul.Token) {
		t.Fatalf("without the right to write the key, Start returned %v and logged %q", err, &log)
	}
	writer := join(t, configFor("write"))
	awaitGain(t, writer)
	if members, err := writer.Members(t.Context()); len(members) != 1 || members[0].ID != "write" {
		t.Errorf("the members are %v, %v", members, err)
	}
}
