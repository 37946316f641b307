package consulview

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/httpgate"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

// floorDriver drives TokenFloor.tla. It holds only the calls with which a watch's step begins.
type floorDriver struct {
	stage
	env      *checker.Env
	rewinder *rewinder
	nodes    []*floorNode
}

type floorNode struct {
	name    tla.Value
	view    *consulview.View
	gate    httpgate.Gate[wire.Call]
	starts  int
	running atomic.Bool // Start has returned, and Stop has not been called
}

// floorActions gives the action of the watch that lets each kind of call through.
var floorActions = map[wire.Kind]string{wire.Read: "Read", wire.Peek: "Lock", wire.Raise: "Share"}

func driveFloor(env *checker.Env) (_ checker.Driver, err error) {
	d := &floorDriver{stage: newStage(env), env: env}
	if d.rewinder, err = newRewinder(d.stage); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	for _, name := range env.Constants["Nodes"].Members() {
		n := &floorNode{name: name}
		n.gate.Next, n.gate.Inspect = d.rewinder, n.inspect
		if n.view, err = d.newView(name.Text(), &n.gate); err != nil {
			return nil, errors.Join(err, d.Close())
		}
		d.nodes = append(d.nodes, n)
	}
	return d, nil
}

// newView leaves RenewInterval at its default, which no run is long enough to reach.
func (d *floorDriver) newView(id string, transport http.RoundTripper) (*consulview.View, error) {
	return consulview.New(consulview.Config{
		Key: d.key, ID: id, Consul: wire.Through(transport), Logger: d.env.Log,
		SessionTTL: never, CallTimeout: never, MinBackoff: pause, MaxBackoff: 4 * pause,
	})
}

func (n *floorNode) inspect(held *httpgate.Call[wire.Call]) (hold bool, err error) {
	held.Note, err = wire.ParseCall(held.Request)
	kind := held.Note.Kind
	return kind == wire.Read || kind == wire.Raise || kind == wire.Peek && n.running.Load(), err
}

func (d *floorDriver) node(name tla.Value) *floorNode {
	n, _ := lists.Find(d.nodes, func(n *floorNode) bool { return n.name.Equal(name) })
	return n
}

func (d *floorDriver) Do(action tla.Action) error { return thenBeat(d.step(action)) }

func (d *floorDriver) step(action tla.Action) error {
	n := d.node(action.Arg("n"))
	switch action.Name {
	case "Restore":
		return d.rewinder.restore()
	case "RaiseFloor":
		operator, err := d.newView("operator", d.rewinder)
		if err != nil {
			return err
		}
		return operator.RaiseFloor(d.env.Context, uint64(action.Arg("to").Int()))
	case "Start":
		n.starts++
		defer n.running.Store(true)
		return n.view.Start(d.env.Context)
	case "Stop":
		n.stop()
		return nil
	case "Read", "Lock", "Share":
		held, err := n.gate.Find(func(held *httpgate.Call[wire.Call]) bool { return floorActions[held.Note.Kind] == action.Name })
		if err != nil {
			return err
		}
		return n.gate.Pass(held)
	}
	return checker.ErrUnknownAction
}

func (n *floorNode) stop() {
	n.running.Store(false)
	n.view.Stop()
}

func (d *floorDriver) Observe() (tla.State, error) {
	pair, err := d.rewinder.pair()
	if err != nil {
		return nil, err
	}
	names := d.env.Constants["Nodes"].Members()
	state, err := checker.PerNode(names, func(name tla.Value) (tla.State, error) {
		n := d.node(name)
		watch, err := n.observeWatch()
		stats := n.view.Stats()
		return tla.State{"starts": tla.Int(n.starts), "watch": watch, "floor": tla.Int(stats.Floor), "token": tla.Int(stats.Token)}, err
	})
	if err != nil {
		return nil, err
	}
	holder := checker.Where(names, func(name tla.Value) bool { return pair.Session != "" && pair.Session == d.node(name).view.Session() })
	state["key"] = tla.Record(tla.State{"holder": holder, "index": tla.Int(d.rewinder.index), "flags": tla.Int(pair.Flags)})
	return state, nil
}

func (d *floorDriver) Held() (actions []tla.Action) {
	for _, n := range d.nodes {
		for _, held := range n.gate.Held() {
			actions = append(actions, actionOf(floorActions[held.Note.Kind], n.name))
		}
	}
	return actions
}

func (n *floorNode) observeWatch() (tla.Value, error) {
	held := lists.Map(n.gate.Held(), func(held *httpgate.Call[wire.Call]) wire.Call { return held.Note })
	switch {
	case len(held) == 0:
		return waitingAt("stopped", tla.State{}), nil
	case len(held) > 1:
		return tla.Value{}, fmt.Errorf("its watch is making the calls %v at once", held)
	case held[0].Kind == wire.Raise:
		return waitingAt("share", tla.State{"index": tla.Int(held[0].Checked), "held": tla.Value{}, "least": tla.Value{}}), nil
	case held[0].Kind == wire.Peek:
		return waitingAt("lock", tla.State{}), nil
	}
	return reading, nil
}

func (d *floorDriver) Close() error {
	for _, n := range d.nodes {
		n.stop()
	}
	return d.close()
}
