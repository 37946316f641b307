package consulview

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/memconsul"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

// The driver keeps three scales of time far apart. A beat follows every step and outlasts
// the view's pauses, so each thread's next call is at the gate. Only Tick comes near the
// lease. Nothing comes near the timeouts or the TTL.
const (
	pause = time.Microsecond
	beat  = 20 * pause
	lease = time.Second
	never = time.Hour

	// shortestDelay outlasts the least lock-delay that Consul takes, which the model counts as none.
	shortestDelay = 2 * time.Millisecond
)

// A stage is the Consul that one run of a driver has, and its key there.
type stage struct {
	consul interface {
		wire.Admitter
		ForgetDelays()
	}
	key string
}

func newStage(env *checker.Env) stage {
	if server, isReal := env.Server.(*realConsul); isReal {
		key := server.newKey()
		return stage{&bridge{consul: server, key: key}, key}
	}
	return stage{memconsul.New(), simulatedKey}
}

func (s stage) close() error {
	if bridge, isReal := s.consul.(*bridge); isReal {
		return bridge.Close()
	}
	return nil
}

// A driver drives ConsulView.tla.
type driver struct {
	stage
	env    *checker.Env
	client *api.Client      // the operator's
	looker *consulview.View // never started; it asks Consul for the holder and the sessions
	nodes  []*node

	leaseTicks, maxWrites int
	countsGrants          bool // as the model does

	sessions map[string]tla.Value // the model's name for each
	server   *serverState         // nil after anything that may have changed it
	grants   int
	tokens   map[int]uint64 // by grant, for each term
	fence    resource
	taken    []tla.Value // the grants whose writes the fence took
}

// callActions gives the action that serves each kind of step. With "Reply", it delivers a late reply.
var callActions = map[wire.Kind]string{
	wire.Create: "Create", wire.Renew: "Renew", wire.Read: "Read",
	wire.Acquire: "Acquire", wire.Release: "Release", wire.Destroy: "Destroy",
}

func drive(env *checker.Env) (checker.Driver, error) {
	if env.Module == "TokenFloor" {
		return driveFloor(env)
	}
	d := &driver{
		stage:      newStage(env),
		env:        env,
		leaseTicks: env.Constants["LeaseTicks"].Int(),
		maxWrites:  env.Constants["MaxWrites"].Int(),
		sessions:   map[string]tla.Value{"": none},
		tokens:     map[int]uint64{},
	}
	d.countsGrants = d.maxWrites > 0 || env.Constants["SlowCalls"].Has(tla.String("lock"))
	var err error
	if d.looker, err = d.newView("looker", d.consul); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	for _, name := range env.Constants["Nodes"].Members() {
		n := &node{name: name}
		n.gate.Inspect = n.inspect
		if n.view, err = d.newView(name.Text(), &n.gate); err != nil {
			return nil, errors.Join(err, d.Close())
		}
		if env.Constants["Listeners"].Has(name) {
			n.listener = n.view.Listen()
		}
		d.nodes = append(d.nodes, n)
	}
	return d, nil
}

func (d *driver) newView(id string, transport http.RoundTripper) (*consulview.View, error) {
	return consulview.New(consulview.Config{
		Key: d.key, ID: id, Consul: wire.Through(transport), Logger: d.env.Log,
		SessionTTL: never, CallTimeout: never, Lease: lease,
		RenewInterval: pause, MinBackoff: pause, MaxBackoff: 4 * pause,
	})
}

// tick is long enough for LeaseTicks of them to outlast a lock-delay a little above the lease.
func (d *driver) tick() time.Duration { return (lease + lease/10) / time.Duration(d.leaseTicks) }

func (d *driver) Do(action tla.Action) error { return thenBeat(d.step(action)) }

// thenBeat follows a step, unless that failed.
func thenBeat(err error) error {
	if err == nil {
		time.Sleep(beat)
	}
	return err
}

func (d *driver) step(action tla.Action) error {
	switch action.Name {
	case "Tick":
		time.Sleep(d.tick())
		return nil
	case "Expire", "Invalidate":
		return d.invalidate(action.Arg("s"))
	case "DeleteKey":
		return d.operate(func(client *api.Client) (*api.WriteMeta, error) { return client.KV().Delete(d.key, nil) })
	case "ForgetDelay":
		d.consul.ForgetDelays()
		return nil
	case "Write":
		return d.write(action.Arg("grant").Int())
	}
	n := d.node(action.Arg("n"))
	if n == nil {
		return checker.ErrUnknownAction
	}
	run := action.Arg("r").Int()
	call, late := strings.CutSuffix(action.Name, "Reply")
	switch call {
	case "Start":
		return n.start()
	case "Stop":
		return n.stop()
	case "Notify":
		return n.notify()
	case "Revoke":
		n.revoked = true
		return nil
	case "GiveUp":
		return d.giveUp(n)
	case "Peek":
		return d.peek(n, run)
	case "Admit":
		return d.admit(n, run)
	case "StaleRenew":
		return d.renewStalely(n, run)
	}
	step := wire.Kind(strings.ToLower(call))
	if callActions[step] == "" {
		return checker.ErrUnknownAction
	}
	held, err := n.find(step, run, late)
	if err != nil {
		return err
	}
	return d.pass(n, held, action.Arg("fate").Text())
}

func (d *driver) node(name tla.Value) *node {
	n, _ := lists.Find(d.nodes, func(n *node) bool { return n.name.Equal(name) })
	return n
}

func (d *driver) operate(change func(*api.Client) (*api.WriteMeta, error)) (err error) {
	if d.client == nil {
		if d.client, err = api.NewClient(wire.Through(d.consul)); err != nil {
			return err
		}
	}
	d.server = nil
	_, err = change(d.client)
	time.Sleep(shortestDelay)
	return err
}

func (d *driver) invalidate(name tla.Value) error {
	server, err := d.look()
	if err != nil {
		return err
	}
	for _, member := range server.members {
		if d.name(member.Session).Equal(name) {
			return d.operate(func(client *api.Client) (*api.WriteMeta, error) { return client.Session().Destroy(member.Session, nil) })
		}
	}
	return checker.Decline("Consul has no session %v", name)
}

func (d *driver) write(grant int) error {
	token, began := d.tokens[grant]
	if !began {
		return checker.Decline("no term began with grant %d", grant)
	}
	if d.fence.write(token) {
		d.taken = append(d.taken, tla.Int(grant))
	}
	return nil
}

// Settle serves every call, expires abandoned sessions and waits out the lock-delay.
func (d *driver) Settle() error {
	const rounds = 14 // of calls: enough to give up or replace a session, or to take the key
	for round := range 3 * rounds {
		if round > 0 && round%rounds == 0 {
			if err := d.expireAbandoned(); err != nil {
				return err
			}
			time.Sleep(time.Duration(d.leaseTicks) * d.tick())
		}
		for _, n := range d.nodes {
			for _, held := range n.gate.Held() {
				if !slices.Contains(n.gate.Held(), held) {
					continue // the view withdrew it on hearing the last reply
				}
				if err := d.pass(n, held, "ok"); err != nil {
					return err
				}
				time.Sleep(beat)
			}
		}
	}
	return nil
}

func (d *driver) expireAbandoned() error {
	server, err := d.look()
	if err != nil {
		return err
	}
	for _, member := range server.members {
		if !slices.ContainsFunc(d.nodes, func(n *node) bool { return n.view.Session() == member.Session }) {
			err = errors.Join(err, d.invalidate(d.name(member.Session)))
		}
	}
	return err
}

func (d *driver) Close() error {
	for _, n := range d.nodes {
		n.gate.Close()
		n.view.Stop()
		n.lifecycle.Wait()
	}
	return d.close()
}
