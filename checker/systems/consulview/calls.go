package consulview

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul/api"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/memconsul"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/script"
)

// callsWorkload takes a sound election of two views through one trouble at a time, so that it can
// ask each call for its exact answer. Its deadlines need fake time.
var callsWorkload = script.Workload("calls", 60, script.SimOnly, drawCallsPlan, playCalls)

type callsPlan struct {
	Given timing    // zero leaves a setting unset
	IDs   [2]string // of the two views
	Steps []script.Step
}

var callsActs = script.Acts[*pair]{
	"stop-at-reply":    (*pair).stopAtReplies,
	"idle":             (*pair).idle,
	"short-outage":     (*pair).shortOutage,
	"long-outage":      (*pair).longOutage,
	"unheard-renewals": (*pair).unheardRenewals,
	"invalidate":       (*pair).invalidate,
	"failed-start":     (*pair).failedStart,
	"raise-floor":      (*pair).raiseFloor,
	"leaders":          (*pair).followLeaders,
	"lead":             (*pair).lead,
	"lead-too":         (*pair).lead,
	"hidden-members":   (*pair).hiddenMembers,
	"bad-config":       (*pair).badConfig,
}

func drawCallsPlan(t *rapid.T, _ checker.Scope) callsPlan {
	long := strings.Repeat("n", 1023)
	p := callsPlan{
		IDs:   script.Choose(t, "IDs", [2]string{"n2", "n1"}, [2]string{"n", "n 1"}, [2]string{`"é" n`, "N"}, [2]string{long + "b", long + "a"}),
		Steps: callsActs.Draw(t),
	}
	if script.Choose(t, "settings", false, true, true) {
		p.Given = drawSettings(t)
	}
	return p
}

// What each call must carry.
const (
	aclToken   = "not-a-secret"
	datacenter = "dc2"
)

// A pair is two started views of one election, and a third that only looks.
type pair struct {
	timing
	env      *checker.Env
	given    timing
	consul   *memconsul.Server
	operator *api.Client
	views    []*linkedView
	looker   *linkedView
	// leader and follower are as the last step left them.
	leader, follower *linkedView
	term             *consulview.Term
	stray            atomic.Pointer[string]                // a call without the settings of Config.Consul
	hiding           atomic.Pointer[func() *http.Response] // answers in Consul's place when sessions are listed
}

type linkedView struct {
	*consulview.View
	id      string
	link    *wire.Link
	replies replies
}

func (v *linkedView) member() consulview.Member {
	return consulview.Member{ID: v.id, Session: v.Session()}
}

func (p *pair) config(key, id string, transport http.RoundTripper) consulview.Config {
	config := p.given.config()
	config.Key, config.ID, config.Logger = key, id, p.env.Log
	config.Consul = wire.Through(transport)
	config.Consul.Token, config.Consul.Datacenter = aclToken, datacenter
	return config
}

func (p *pair) newView(key, id string) (v *linkedView, err error) {
	v = &linkedView{id: id}
	v.link = &wire.Link{Next: wire.Transport(p.serve), Watch: v.replies.watch(nil)}
	config := p.config(key, id, v.link)
	v.View, err = consulview.New(config)
	config.Consul.Token = "changed after New"
	return v, err
}

func (p *pair) serve(request *http.Request) (*http.Response, error) {
	if request.Header.Get("X-Consul-Token") != aclToken || request.URL.Query().Get("dc") != datacenter {
		p.stray.Store(&request.URL.Path)
	}
	if hide := p.hiding.Load(); hide != nil && strings.HasSuffix(request.URL.Path, "/session/list") {
		return (*hide)(), nil
	}
	return p.consul.RoundTrip(request)
}

func playCalls(env *checker.Env, plan callsPlan) (err error) {
	p := &pair{timing: plan.Given.withDefaults(), env: env, given: plan.Given, consul: newConsul()}
	if p.operator, err = api.NewClient(wire.Through(p.consul)); err != nil {
		return err
	}
	if p.looker, err = p.newView(simulatedKey, "looker"); err != nil {
		return err
	}
	for _, id := range plan.IDs {
		v, err := p.newView(simulatedKey, id)
		if err != nil {
			return err
		}
		defer v.Stop()
		p.views = append(p.views, v)
		if err := v.Start(env.Context); err != nil {
			return err
		}
	}
	if !p.views[0].IsLeader() {
		return errors.New("a view that found the key free did not lead when Start returned")
	}
	leaks := script.WatchGoroutines(env, "consulview")
	if err := callsActs.Play(p, plan.Steps, p.settle); err != nil {
		return err
	}
	return cmp.Or(p.checkNeighbours(), leaks())
}

// settle waits for a hung watch, an abandoned session and its lock-delay.
func (p *pair) settle() error {
	if path := p.stray.Load(); path != nil {
		return fmt.Errorf("a call to %s lacks the token or the datacenter of Config.Consul", *path)
	}
	return script.Within(p.env, 2*(p.WaitTime+p.CallTimeout+p.SessionTTL+p.Lease+p.MaxBackoff), p.checkSound)
}

func (p *pair) checkSound() error {
	p.leader, p.follower = p.views[0], p.views[1]
	if p.follower.IsLeader() {
		p.leader, p.follower = p.follower, p.leader
	}
	term, leads := p.leader.Term()
	if !leads || p.follower.IsLeader() {
		return errors.New("not exactly one view leads")
	}
	if p.term != nil && term != p.term && term.Token() <= p.term.Token() {
		return fmt.Errorf("the token went from %d to %d", p.term.Token(), term.Token())
	}
	for _, v := range p.views {
		if v.link.Hanging() {
			return errors.New("a call still hangs")
		}
		stats := v.Stats()
		described := stats.Leader == p.leader.member() && stats.Floor >= term.Token() && (stats.Token == term.Token()) == (v == p.leader)
		if err := cmp.Or(v.Health(), script.Expect(described, "with the token %d out, a view's Stats are %+v", term.Token(), stats)); err != nil {
			return err
		}
	}
	p.term = term
	return p.checkMembers(p.views...)
}

func (p *pair) checkMembers(views ...*linkedView) error {
	want := lists.Map(views, (*linkedView).member)
	slices.SortFunc(want, func(a, b consulview.Member) int { return cmp.Compare(a.ID, b.ID) })
	got, err := p.looker.Members(p.env.Context)
	return cmp.Or(err, script.Expect(slices.Equal(got, want), "the members are %.40v, not %.40v", got, want))
}

// checkNeighbours starts elections whose keys are like the pair's. Each must be one apart.
func (p *pair) checkNeighbours() error {
	for _, key := range []string{simulatedKey + "/n", simulatedKey + `" "n`, simulatedKey + "?n#%41", strings.ToUpper(simulatedKey), "service"} {
		// The mark that api.Lock leaves on a key is no floor.
		_, markErr := p.operator.KV().Put(&api.KVPair{Key: key, Flags: api.LockFlagValue}, nil)
		v, err := p.newView(key, p.leader.id)
		if err := cmp.Or(markErr, err); err != nil {
			return err
		}
		err = v.Start(p.env.Context)
		holder, _, holderErr := v.Leader(p.env.Context)
		members, membersErr := v.Members(p.env.Context)
		apart := v.IsLeader() && v.Stats().Token <= consulview.MaxFloor && holder == v.member() && slices.Equal(members, []consulview.Member{holder})
		err = cmp.Or(err, holderErr, membersErr, p.checkSound(), script.Expect(apart, "it has the leader %.40v and the members %.40v", holder, members))
		v.Stop()
		if err != nil {
			return fmt.Errorf("with another election on %q: %w", key, err)
		}
	}
	return nil
}

// stopAtReplies calls Stop, and perhaps Start, at the instant at which the view gets some reply.
func (p *pair) stopAtReplies(step script.Step) error {
	for round := range uint(4) {
		kind := script.Pick([]wire.Kind{wire.Confirm, wire.Acquire, wire.Confirm, wire.Read, wire.Create, wire.Confirm, wire.Peek}, step.A+round)
		v := script.Pick(p.views, step.B+round/2)
		if err := cmp.Or(p.stopAtReply(v, kind, (step.C>>round)%2 == 1), p.settle()); err != nil {
			return fmt.Errorf("at a reply to %s: %w", kind, err)
		}
	}
	return nil
}

func (p *pair) stopAtReply(v *linkedView, kind wire.Kind, restart bool) error {
	var provoking errgroup.Group
	if kind != wire.Confirm && kind != wire.Create {
		v = p.follower
	}
	reply, listener := v.replies.expect(kind), v.Listen()
	switch kind {
	case wire.Confirm:
	case wire.Create:
		provoking.Go(func() error { return p.destroy(v.Session()) })
	default:
		provoking.Go(func() error {
			p.leader.Stop()
			return p.leader.Start(p.env.Context)
		})
	}
	reply.await(p.Lease)
	v.Stop()
	var err error
	if !restart {
		script.Rest()
		event, _ := listener.Next(checker.NoWait())
		err = cmp.Or(v.checkStopped(), script.Expect(!event.Leading, "a listener was handed a gain after Stop"))
	}
	err = cmp.Or(err, v.Start(p.env.Context))
	session := v.Session()
	script.Rest()
	return cmp.Or(err, provoking.Wait(), script.Expect(v.Session() == session, "a restarted view went from the session %s to %s", session, v.Session()))
}

func (v *linkedView) checkStopped() error {
	stopped := !v.IsLeader() && v.Session() == "" && errors.Is(v.Health(), consulview.ErrStopped) && !v.Stats().Leading
	return script.Expect(stopped, "a stopped view leads: %t, has the session %q, and the health %s", v.IsLeader(), v.Session(), fmt.Sprint(v.Health()))
}

func (p *pair) destroy(session string) error {
	_, err := p.operator.Session().Destroy(session, nil)
	return err
}

// idle lets many queries and renewals pass. Nothing may come of them.
func (p *pair) idle(script.Step) error {
	time.Sleep(p.MaxBackoff)
	before, leaks := p.leader.Stats(), script.WatchGoroutines(p.env, "consulview")
	time.Sleep(3*p.WaitTime + 2*p.RenewInterval)
	after := p.leader.Stats()
	sinceRenewal := time.Since(after.LastRenewal)
	after.LastRenewal = before.LastRenewal
	return cmp.Or(
		leaks(),
		p.leader.Start(p.env.Context), // which does nothing
		script.Expect(p.term.Context().Err() == nil && after == before, "an idle leader's Stats went from %+v to %+v", before, after),
		script.Expect(sinceRenewal <= p.RenewInterval, "an idle leader's last renewal was %v ago", sinceRenewal),
	)
}

func (p *pair) failedStart(step script.Step) error {
	v := p.follower
	v.Stop()
	v.Stop()
	failures := v.Stats().Failures
	heal := v.link.Break(wire.Fault{
		Mode:  script.Pick([]wire.Mode{wire.Refuse, wire.Drop, wire.Deny}, step.A),
		Kinds: []wire.Kind{script.Pick([]wire.Kind{wire.Acquire, wire.Peek, wire.Create}, step.B)},
	})
	ctx, cancel := context.WithTimeout(p.env.Context, script.Pick([]time.Duration{time.Hour, p.CallTimeout / 2}, step.C))
	defer cancel()
	var starting errgroup.Group
	starting.Go(func() error { return v.Start(ctx) })
	script.Rest()
	// While one Start hangs, another must be free to give up.
	hasty, cancelHasty := context.WithTimeout(ctx, p.CallTimeout/4)
	defer cancelHasty()
	began := time.Now()
	hastyErr := v.Start(hasty)
	took := time.Since(began)
	startErr := starting.Wait()
	heal()
	return cmp.Or(
		script.Expect(hastyErr != nil && took <= p.CallTimeout/4, "a Start whose context ended returned %s after %v", fmt.Sprint(hastyErr), took),
		script.Expect(startErr != nil && v.Stats().Failures > failures, "a Start whose call failed returned %s, with the Stats %+v", fmt.Sprint(startErr), v.Stats()),
		v.checkStopped(),
		p.checkMembers(p.leader),
		v.Start(p.env.Context),
	)
}

func (p *pair) raiseFloor(step script.Step) error {
	ctx, v := p.env.Context, script.Pick([]*linkedView{p.looker, p.follower, p.leader}, step.A)
	if v.RaiseFloor(ctx, consulview.MaxFloor+1) == nil {
		return errors.New("a floor above MaxFloor was taken")
	}
	old := p.term
	// Tokens go on rising from the highest floor, and so pass MaxFloor.
	floors := []uint64{old.Token() + 1000, old.Token() + 1, old.Token() + 1<<40, old.Token(), consulview.MaxFloor, consulview.MaxFloor - 1}
	floor := min(script.Pick(floors, step.B), consulview.MaxFloor)
	if err := cmp.Or(v.RaiseFloor(ctx, floor), v.RaiseFloor(ctx, 1)); err != nil {
		return err
	}
	if floor <= old.Token() {
		// This term may go on, but the next must be higher.
		p.leader.Stop()
		return p.leader.Start(ctx)
	}
	time.Sleep(p.MinBackoff + p.MaxBackoff)
	cause := context.Cause(old.Context())
	return cmp.Or(
		script.Expect(errors.Is(cause, consulview.ErrFloorRaised), "a term below the floor has the cause %s", fmt.Sprint(cause)),
		p.settle(),
		script.Expect(p.term.Token() > floor, "the token %d is not above the floor %d", p.term.Token(), floor),
	)
}

// hiddenMembers plays a server that hides sessions from the ACL token: a newer one says so, and an older one does not.
func (p *pair) hiddenMembers(step script.Step) error {
	visible, _, err := p.operator.Session().Info(p.follower.Session(), nil)
	if err != nil {
		return err
	}
	list, _ := json.Marshal([]*api.SessionEntry{visible}) // it was just decoded
	p.hiding.Store(new(func() *http.Response {
		response := wire.Respond(http.StatusOK, string(list))
		if step.A%2 == 0 {
			response.Header.Set("X-Consul-Results-Filtered-By-ACLs", "true")
		}
		return response
	}))
	defer p.hiding.Store(nil)
	members, err := p.looker.Members(p.env.Context)
	told := errors.Is(err, consulview.ErrMembersHidden) && slices.Equal(members, []consulview.Member{p.follower.member()})
	return script.Expect(told, "with the leader's session hidden, Members returned %.40v, %s", members, fmt.Sprint(err))
}

func (p *pair) badConfig(script.Step) error {
	long := strings.Repeat("k", 1025)
	for name, spoil := range map[string]func(*consulview.Config){
		"no key":                      func(c *consulview.Config) { c.Key = "" },
		"no ID":                       func(c *consulview.Config) { c.ID = "" },
		"a long key":                  func(c *consulview.Config) { c.Key = long },
		"a long ID":                   func(c *consulview.Config) { c.ID = long },
		"an absolute key":             func(c *consulview.Config) { c.Key = "/k" },
		"a key that is not clean":     func(c *consulview.Config) { c.Key = "k/../l" },
		"an unprintable key":          func(c *consulview.Config) { c.Key = "k\n" },
		"a password":                  func(c *consulview.Config) { c.Consul.Address = "user:word@consul.invalid" },
		"a query":                     func(c *consulview.Config) { c.Consul.Address = "consul.invalid?token=t" },
		"a TTL over a day":            func(c *consulview.Config) { c.SessionTTL = 24*time.Hour + 1 },
		"a lease as long as the TTL":  func(c *consulview.Config) { c.Lease = p.SessionTTL },
		"a lease over 55 s":           func(c *consulview.Config) { c.SessionTTL, c.Lease = time.Hour, 55*time.Second+1 },
		"rare renewals":               func(c *consulview.Config) { c.RenewInterval = p.Lease/2 + 1 },
		"a negative timeout":          func(c *consulview.Config) { c.CallTimeout = -1 },
		"a wait over ten minutes":     func(c *consulview.Config) { c.WaitTime = 10*time.Minute + 1 },
		"backoffs in the wrong order": func(c *consulview.Config) { c.MinBackoff, c.MaxBackoff = 2, 1 },
	} {
		config := p.config(simulatedKey, "n", p.consul)
		spoil(&config)
		if _, err := consulview.New(config); err == nil {
			return fmt.Errorf("a Config with %s was taken", name)
		}
	}
	return nil
}
