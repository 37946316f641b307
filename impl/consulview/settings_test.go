package consulview_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

type config = consulview.Config

// settingsCases gives, for each change to a sound Config, how New's error must begin, if there is one.
var settingsCases = map[string]struct {
	change  func(*config)
	refusal string
}{
	"defaults":                {func(*config) {}, ""},
	"no key":                  {func(c *config) { c.Key = "" }, "Key"},
	"rooted key":              {func(c *config) { c.Key = "/a" }, "Key"},
	"unclean key":             {func(c *config) { c.Key = "a/../b" }, "Key"},
	"key that is not text":    {func(c *config) { c.Key = "a\xff" }, "Key"},
	"key with a line end":     {func(c *config) { c.Key = "a\n" }, "Key"},
	"key with a space":        {func(c *config) { c.Key = "a é" }, ""},
	"password in the address": {func(c *config) { c.Consul.Address = "me:made-up@consul.invalid" }, "the Consul address"},
	"no ID":                   {func(c *config) { c.ID = "" }, "ID"},
	"longest ID":              {func(c *config) { c.ID = strings.Repeat("x", 1024) }, ""},
	"overlong ID":             {func(c *config) { c.ID = strings.Repeat("x", 1025) }, "ID"},
	"short TTL":               {func(c *config) { c.SessionTTL = time.Second }, ""},
	"longest TTL":             {func(c *config) { c.SessionTTL = 24 * time.Hour }, ""},
	"overlong TTL":            {func(c *config) { c.SessionTTL = 24*time.Hour + 1 }, "SessionTTL"},
	"negative TTL":            {func(c *config) { c.SessionTTL = -1 }, "SessionTTL"},
	"lease just below TTL":    {func(c *config) { c.Lease = 10*time.Second - 1 }, ""},
	"lease as long as TTL":    {func(c *config) { c.Lease = 10 * time.Second }, "Lease"},
	"longest lease":           {func(c *config) { c.SessionTTL, c.Lease = time.Hour, 55*time.Second }, ""},
	"overlong lease":          {func(c *config) { c.SessionTTL, c.Lease = time.Hour, 55*time.Second+1 }, "Lease"},
	"lease too short to part": {func(c *config) { c.Lease = 4 }, "RenewInterval"},
	"rarest renewals":         {func(c *config) { c.RenewInterval = 2500 * time.Millisecond }, ""},
	"too rare renewals":       {func(c *config) { c.RenewInterval = 2500*time.Millisecond + 1 }, "RenewInterval"},
	"rare for a short TTL":    {func(c *config) { c.SessionTTL, c.RenewInterval = 4*time.Second, time.Second+1 }, "RenewInterval"},
	"rarest for a short TTL":  {func(c *config) { c.SessionTTL, c.RenewInterval = 4*time.Second, time.Second }, ""},
	"longest timeout":         {func(c *config) { c.CallTimeout = 24 * time.Hour }, ""},
	"overlong timeout":        {func(c *config) { c.CallTimeout = 24*time.Hour + 1 }, "CallTimeout"},
	"negative timeout":        {func(c *config) { c.CallTimeout = -1 }, "CallTimeout"},
	"longest wait":            {func(c *config) { c.WaitTime = 10 * time.Minute }, ""},
	"overlong wait":           {func(c *config) { c.WaitTime = 10*time.Minute + 1 }, "WaitTime"},
	"only a long MinBackoff":  {func(c *config) { c.MinBackoff = time.Minute }, ""},
	"only a short MaxBackoff": {func(c *config) { c.MaxBackoff = 1 }, ""},
	"negative MaxBackoff":     {func(c *config) { c.MaxBackoff = -1 }, "MaxBackoff"},
	"crossed backoffs":        {func(c *config) { c.MinBackoff, c.MaxBackoff = 2, 1 }, "MinBackoff"},
	"unknown scheme":          {func(c *config) { c.Consul.Address = "gopher://consul.invalid" }, "Unknown protocol"},
}

// A deadEnd is a transport that only takes notes.
type deadEnd struct {
	token, datacenter string
	closed            bool
}

func (d *deadEnd) RoundTrip(request *http.Request) (*http.Response, error) {
	d.token = request.Header.Get("X-Consul-Token")
	d.datacenter = request.URL.Query().Get("dc")
	return nil, wire.ErrInjected
}

func (d *deadEnd) CloseIdleConnections() { d.closed = true }

func TestSettingsAtTheirLimits(t *testing.T) {
	for name, test := range settingsCases {
		t.Run(name, func(t *testing.T) {
			transport := &deadEnd{}
			c := config{Key: "a", ID: "a", Consul: wire.Through(transport)}
			c.Consul.Token, c.Consul.Datacenter = "made-up", "east"
			test.change(&c)
			view, err := consulview.New(c)
			if test.refusal != "" {
				if err == nil || !strings.HasPrefix(err.Error(), "consulview: "+test.refusal) {
					t.Fatalf("got %v, want the refusal of %s", err, test.refusal)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}

			_, _, leaderErr := view.Leader(t.Context())
			_, membersErr := view.Members(t.Context())
			startErr := view.Start(t.Context())
			view.Stop()
			if leaderErr == nil || membersErr == nil || startErr == nil {
				t.Errorf("without Consul the errors are %v, %v and %v", leaderErr, membersErr, startErr)
			}
			if transport.token != "made-up" || transport.datacenter != "east" {
				t.Errorf("it sent the token %q to the datacenter %q", transport.token, transport.datacenter)
			}
			if transport.closed || c.Consul.Scheme != "" {
				t.Error("it closed the caller's connections, or changed the caller's api.Config")
			}
		})
	}
}
