package standard

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// ErrExit is the cause of a search that the spec ended.
var ErrExit = errors.New(`the spec ended the search with TLCSet("exit", TRUE)`)

// SameForAnyWorkers reports whether TLCGet gives one answer for a key, however the search is divided.
func SameForAnyWorkers(key string) bool {
	return slices.Contains([]string{"level", "config", "revision", "spec", "diameter", "duration"}, key)
}

func tlcSet(c *Call, a Operands) value.ID {
	switch {
	case !a[0].IsString():
		c.count(a[0])
	case c.AsString(a[0]) == "exit" && a[1] == value.True:
		c.run.Budget.Stop(ErrExit)
	}
	c.run.setRegister(a[0], a[1])
	return value.True
}

func (r *Run) setRegister(register, content value.ID) {
	if r.registers == nil {
		r.registers = Registers{}
	}
	r.registers[register] = content
}

// lostContent is in a register whose value had to be left in another store.
const lostContent = value.None

// register returns what a register holds, if it is set.
func (c *Call) register(name value.ID) (content value.ID, isSet bool) {
	content, isSet = c.run.registers[name]
	if isSet && content == lostContent {
		value.Refusef("register %s held a value that cannot be listed, and such a value does not outlast a simulation", c.Show(name))
	}
	return content, isSet
}

// statistics are the fields of TLCGet("stats"). Each is a key of TLCGet, too.
var statistics = map[string]func(*Run) int{
	"initial":   func(r *Run) int { return r.Stats.Initial },
	"distinct":  func(r *Run) int { return r.Stats.Distinct },
	"generated": func(r *Run) int { return r.Stats.Generated },
	"queue":     func(r *Run) int { return r.Stats.Queued },
	"diameter":  func(r *Run) int { return r.Stats.Diameter },
	"traces":    func(r *Run) int { return r.Stats.Traces },
	"duration":  func(r *Run) int { return int(time.Since(r.Started).Seconds()) },
	"worker":    func(*Run) int { return 0 },
}

// hasStatistic reports whether a name is among the statistics of this run. Only a simulation has traces.
func (r *Run) hasStatistic(name string) bool {
	return statistics[name] != nil && (name != "traces" || r.Simulating)
}

// searchFacts are the other keys for which TLCGet tells of the search.
var searchFacts = map[string]func(*Call) value.ID{
	"level": func(c *Call) value.ID {
		if c.Primed && c.Level > 0 { // the initial predicate is built primed
			return value.Index(c.Level + 1)
		}
		return value.Index(c.Level)
	},
	"all":       func(c *Call) value.ID { return c.allRegisters(false) },
	"all:named": func(c *Call) value.ID { return c.allRegisters(true) },
	"stats":     func(c *Call) value.ID { return c.Import(c.run.statsRecord()) },
	"spec": func(c *Call) value.ID {
		if c.Outline == nil {
			value.Refusef(`TLCGet("spec") has a value only while a model is checked`)
		}
		return c.Import(c.Outline())
	},
	"action": func(c *Call) value.ID {
		if c.ledBy == nil || c.Primed {
			value.Refusef(`TLCGet("action") is supported only in an ALIAS, without a prime`)
		}
		return c.Import(c.ledBy.About(nil))
	},
}

// IsSearchKey reports whether TLCGet tells of the search for a key. Any other names a register, the configuration or the revision.
func IsSearchKey(name string) bool { return statistics[name] != nil || searchFacts[name] != nil }

func tlcGet(c *Call, a Operands) value.ID {
	if a[0].IsString() {
		switch name := c.AsString(a[0]); {
		case searchFacts[name] != nil:
			return searchFacts[name](c)
		case c.run.hasStatistic(name):
			return c.Int(int64(statistics[name](c.run)))
		case name == "config":
			return c.Import(c.run.configRecord())
		case name == "revision":
			return c.Import(revisionRecord())
		}
	}
	id, found := c.register(a[0])
	if !found {
		value.Failf("TLCGet(%s) is not defined: no TLCSet has set it", c.Show(a[0]))
	}
	return id
}

func (r *Run) statsRecord() tla.Value {
	stats := map[string]tla.Value{}
	for name, count := range statistics {
		if r.hasStatistic(name) {
			stats[name] = tla.Int(count(r))
		}
	}
	return tla.Record(stats)
}

func (r *Run) configRecord() tla.Value {
	config := map[string]tla.Value{
		"mode": tla.String("bfs"), "deadlock": tla.Bool(r.Deadlock), "worker": tla.Int(1), "seed": tla.String(tla.Int(r.Seed).String()),
	}
	if r.Simulating {
		config["mode"] = tla.String("simulate")
		config["depth"] = tla.Int(r.Depth)
		config["traces"] = tla.Int(r.Traces)
	}
	return tla.Record(config)
}

// revisionRecord describes a development build of the TLC that the engine is compared with,
// since specs read the timestamp to ask for features of TLC.
func revisionRecord() tla.Value {
	committed := time.Date(2026, time.April, 29, 16, 48, 9, 0, time.UTC)
	return tla.Record(map[string]tla.Value{
		"timestamp": tla.Int(committed.Unix()),
		"date":      tla.String(committed.Format("2006-01-02T15:04:05.0Z")),
		"calver":    tla.String(committed.Format("2006.01.02.150405")),
		"tag":       tla.String("development"),
		"count":     tla.Int(0),
	})
}

// allRegisters maps each numbered or named register to a sequence of its values,
// one for each worker. A spec that sets registers runs on one.
func (c *Call) allRegisters(named bool) value.ID {
	mark := c.Mark()
	for register := range c.run.registers {
		if register.IsString() == named {
			content, _ := c.register(register)
			c.Push(register)
			c.Push(c.Tuple(content))
		}
	}
	counts := c.Mark()
	for name, count := range c.run.witnessed.Range {
		c.Push(name.(value.ID))
		c.Push(c.Int(count.(*atomic.Int64).Load()))
	}
	witnesses := c.PopPairs(counts)
	if named && witnesses != c.EmptyTuple {
		c.Push(c.String("s:_possible"))
		c.Push(c.Tuple(witnesses))
	}
	return c.PopPairs(mark)
}
