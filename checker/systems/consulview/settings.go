package consulview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/systems/consulview/wire"
	"github.com/lockstep/lockstep/impl/consulview"
)

// settingsWorkload tries configurations at the documented limits. It needs no server.
var settingsWorkload = checker.Workload[[]string, []settingsOutcome]{
	Name: "settings", Run: runSettings, Judge: judgeSettings, Runs: 1, RealRuns: -1,
	Draw: func(t *rapid.T, _ checker.Scope) []string {
		return rapid.Permutation(slices.Sorted(maps.Keys(settingsCases))).Draw(t, "cases")
	},
}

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
	"rarest renewals":         {func(c *config) { c.RenewInterval = 2500 * ms }, ""},
	"too rare renewals":       {func(c *config) { c.RenewInterval = 2500*ms + 1 }, "RenewInterval"},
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

type settingsOutcome struct {
	Case              string
	Error             string // of New
	Token, Datacenter string // as sent
	Modified          bool   // whether the view changed the caller's api.Config, or closed its connections
	HidFailure        bool   // whether a call succeeded without Consul
}

// A deadEnd is a transport that only takes notes.
type deadEnd struct{ notes *settingsOutcome }

func (d deadEnd) RoundTrip(request *http.Request) (*http.Response, error) {
	d.notes.Token, d.notes.Datacenter = request.Header.Get("X-Consul-Token"), request.URL.Query().Get("dc")
	return nil, wire.ErrInjected
}

func (d deadEnd) CloseIdleConnections() { d.notes.Modified = true }

func runSettings(env *checker.Env, names []string) (outcomes []settingsOutcome, err error) {
	for _, name := range names {
		test, known := settingsCases[name]
		if !known {
			return nil, &checker.InputError{Err: fmt.Errorf("the plan has the unknown case %q", name)}
		}
		outcomes = append(outcomes, trySettings(env.Context, name, test.change))
	}
	return outcomes, nil
}

func trySettings(ctx context.Context, name string, change func(*config)) settingsOutcome {
	outcome := settingsOutcome{Case: name}
	c := config{Key: "a", ID: "a", Consul: wire.Through(deadEnd{&outcome})}
	c.Consul.Token, c.Consul.Datacenter = "made-up", "east"
	change(&c)
	view, err := consulview.New(c)
	if err != nil {
		outcome.Error = err.Error()
		return outcome
	}
	defer view.Stop()
	_, _, leaderErr := view.Leader(ctx)
	_, membersErr := view.Members(ctx)
	outcome.HidFailure = leaderErr == nil || membersErr == nil || view.Start(ctx) == nil
	outcome.Modified = outcome.Modified || c.Consul.Scheme != ""
	return outcome
}

func judgeSettings(_ *checker.Env, outcomes []settingsOutcome) error {
	return firstError(outcomes, func(got settingsOutcome) error {
		refusal := settingsCases[got.Case].refusal
		sound := settingsOutcome{Case: got.Case, Token: "made-up", Datacenter: "east"}
		if refusal == "" && got != sound || refusal != "" && !strings.HasPrefix(got.Error, "consulview: "+refusal) {
			return fmt.Errorf("got %+v, but want the refusal of %s", got, cmp.Or(refusal, "nothing"))
		}
		return nil
	})
}
