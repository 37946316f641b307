package eval

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

const nameGet = "TLC!TLCGet"

// ErrExit is the cause of a search that the spec ended.
var ErrExit = errors.New(`the spec ended the search with TLCSet("exit", TRUE)`)

// sameForAnyWorkers are the keys for which TLCGet gives one answer, however the search is divided.
var sameForAnyWorkers = []string{"level", "config", "diameter", "duration"}

func (e *Evaluator) isAnyWorkers(key *term) bool {
	return key.isConstant() && key.id.IsString() && slices.Contains(sameForAnyWorkers, e.AsString(key.id))
}

func tlcSet(c *nativeCall, a operands) value.ID {
	switch {
	case !a[0].IsString():
		c.count(a[0])
	case c.AsString(a[0]) == "exit" && a[1] == value.True:
		c.run.Budget.Stop(ErrExit)
	}
	c.run.registers[a[0]] = a[1]
	return value.True
}

func tlcGet(c *nativeCall, a operands) value.ID {
	name := ""
	if a[0].IsString() {
		name = c.AsString(a[0])
	}
	switch name {
	case "level":
		return value.Index(c.Level + index(c.primed && c.Level > 0)) // the initial predicate is built primed
	case "all", "all:named":
		return c.allRegisters(name != "all")
	case "spec":
		value.Refusef(`TLCGet("spec") is not supported`)
	case "action":
		if c.ledBy == nil || c.primed {
			value.Refusef(`TLCGet("action") is supported only in an ALIAS, without a prime`)
		}
		return c.Import(aboutAction(*c.ledBy))
	case "":
	default:
		if known := c.statistic(name); !known.IsZero() {
			return c.Import(known)
		}
	}
	id, found := c.run.registers[a[0]]
	if !found {
		value.Failf("TLCGet(%s) is not defined: no TLCSet has set it", c.Show(a[0]))
	}
	return id
}

func (e *Evaluator) statistic(name string) tla.Value {
	r := e.run
	stats := map[string]tla.Value{
		"initial": tla.Int(r.Stats.Initial), "distinct": tla.Int(r.Stats.Distinct), "generated": tla.Int(r.Stats.Generated), "queue": tla.Int(r.Stats.Queued),
		"diameter": tla.Int(r.Stats.Diameter), "duration": tla.Int(int(time.Since(r.started).Seconds())), "worker": tla.Int(0),
	}
	config := map[string]tla.Value{
		"mode": tla.String("bfs"), "deadlock": tla.Bool(r.Deadlock), "worker": tla.Int(1), "seed": tla.String(tla.Int(r.Seed).String()),
	}
	if r.Simulating {
		stats["traces"] = tla.Int(r.Stats.Traces)
		config["mode"], config["depth"], config["traces"] = tla.String("simulate"), tla.Int(r.Depth), tla.Int(r.Traces)
	}
	switch name {
	case "stats":
		return tla.Record(stats)
	case "config":
		return tla.Record(config)
	}
	return stats[name]
}

// allRegisters maps each numbered or named register to a sequence of its values,
// one for each worker. A spec that sets registers runs on one.
func (c *nativeCall) allRegisters(named bool) value.ID {
	mark := c.Mark()
	for register, content := range c.run.registers {
		if register.IsString() == named {
			c.Push(register)
			c.Push(c.Tuple(content))
		}
	}
	counts := c.Mark()
	for name, count := range c.run.witnessed.Range {
		c.Push(name.(value.ID))
		c.Push(c.Int(count.(*atomic.Int64).Load()))
	}
	if witnesses := c.PopPairs(counts); named && witnesses != c.EmptyTuple {
		c.Push(c.String("s:_possible"))
		c.Push(c.Tuple(witnesses))
	}
	return c.PopPairs(mark)
}
