package tickets

import (
	"sync/atomic"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/model/tla"
)

type driver struct {
	gate      checker.Gate[tla.Action, struct{}]
	counter   atomic.Int64
	customers []*customer
}

// customer is the Counter that one call of Take sees. Each use of it waits for the model's step.
type customer struct {
	*driver
	env    *checker.Env
	name   tla.Value
	ticket atomic.Int64
}

func (c *customer) wait(action string) *atomic.Int64 {
	_, _ = c.gate.Hold(c.env.Context, tla.Action{Name: action, Args: []tla.Arg{{Name: "c", Value: c.name}}})
	return &c.counter
}

func (c *customer) Load() int64                      { return c.wait("Read").Load() }
func (c *customer) Store(n int64)                    { c.wait("Write").Store(n) }
func (c *customer) CompareAndSwap(old, n int64) bool { return c.wait("Write").CompareAndSwap(old, n) }

func drive(env *checker.Env) (checker.Driver, error) {
	d := &driver{}
	for _, name := range env.Constants["Customers"].Members() {
		c := &customer{driver: d, env: env, name: name}
		d.customers = append(d.customers, c)
		go func() { c.ticket.Store(Take(c)) }()
	}
	return d, nil
}

func (d *driver) Do(step tla.Action) error {
	return d.gate.Release(func(held tla.Action) bool { return held.String() == step.String() }, struct{}{})
}

func (d *driver) Held() []tla.Action { return d.gate.Held() }

func (d *driver) Observe() (tla.State, error) {
	var tickets []tla.Pair
	for _, c := range d.customers {
		tickets = append(tickets, tla.Pair{Key: c.name, Value: tla.Int(c.ticket.Load())})
	}
	return tla.State{"counter": tla.Int(d.counter.Load()), "ticket": tla.Function(tickets...)}, nil
}
