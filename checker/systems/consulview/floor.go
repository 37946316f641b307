package consulview

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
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
	consul  http.RoundTripper
	gate    checker.Gate[wire.Call, struct{}]
	starts  int
	running atomic.Bool // Start has returned, and Stop has not been called
}

// floorSteps gives the call that each of the watch's actions lets through.
var floorSteps = map[string]wire.Kind{"Read": wire.Read, "Lock": wire.Peek, "Share": wire.Raise}

func driveFloor(env *checker.Env) (_ checker.Driver, err error) {
	d := &floorDriver{stage: newStage(env), env: env}
	if d.rewinder, err = newRewinder(d.stage); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	for _, name := range env.Constants["Nodes"].Members() {
		n := &floorNode{name: name, consul: d.rewinder}
		if n.view, err = d.newView(name.Text(), n); err != nil {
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

func (n *floorNode) RoundTrip(request *http.Request) (*http.Response, error) {
	call, err := wire.ParseCall(request)
	if err != nil {
		return nil, err
	}
	if call.Kind == wire.Read || call.Kind == wire.Raise || call.Kind == wire.Peek && n.running.Load() {
		if _, err := n.gate.Hold(request.Context(), call); err != nil {
			return nil, err
		}
	}
	return n.consul.RoundTrip(request)
}

func (d *floorDriver) Do(action tla.Action) error { return thenBeat(d.step(action)) }

func (d *floorDriver) step(action tla.Action) error {
	switch action.Name {
	case "Restore":
		return d.rewinder.restore()
	case "RaiseFloor":
		operator, err := d.newView("operator", d.rewinder)
		if err != nil {
			return err
		}
		return operator.RaiseFloor(d.env.Context, uint64(action.Arg("to").Int()))
	}
	i := slices.IndexFunc(d.nodes, func(n *floorNode) bool { return n.name.Equal(action.Arg("n")) })
	if i < 0 {
		return checker.ErrUnknownAction
	}
	n := d.nodes[i]
	switch action.Name {
	case "Start":
		n.starts++
		defer n.running.Store(true)
		return n.view.Start(d.env.Context)
	case "Stop":
		n.stop()
		return nil
	}
	kind, known := floorSteps[action.Name]
	if !known {
		return checker.ErrUnknownAction
	}
	return n.gate.Release(func(call wire.Call) bool { return call.Kind == kind }, struct{}{})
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
	var holders []tla.Value
	nodes := table{}
	for _, n := range d.nodes {
		if pair.Session != "" && pair.Session == n.view.Session() {
			holders = append(holders, n.name)
		}
		watch, err := n.observeWatch()
		if err != nil {
			return nil, err
		}
		stats := n.view.Stats()
		nodes.add(n.name, fields{"starts": tla.Int(n.starts), "watch": watch, "floor": tla.Int(stats.Floor), "token": tla.Int(stats.Token)})
	}
	key := fields{"holder": tla.Set(holders...), "index": tla.Int(d.rewinder.index), "flags": tla.Int(pair.Flags)}
	return nodes.beside(tla.State{"key": tla.Record(key)}), nil
}

func (n *floorNode) observeWatch() (tla.Value, error) {
	held := n.gate.Held()
	switch {
	case len(held) == 0:
		return waitingAt("stopped", fields{}), nil
	case len(held) > 1:
		return tla.Value{}, fmt.Errorf("%v's watch is making the calls %v at once", n.name, held)
	case held[0].Kind == wire.Raise:
		return waitingAt("share", fields{"index": tla.Int(held[0].Checked), "least": tla.Value{}}), nil
	case held[0].Kind == wire.Peek:
		return waitingAt("lock", fields{}), nil
	}
	return reading, nil
}

func (d *floorDriver) Close() error {
	for _, n := range d.nodes {
		n.stop()
	}
	return d.close()
}
