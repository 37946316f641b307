package history

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/lockstep/lockstep/model/tla"
)

// The peer is plain porcupine with models written in Go, as its README writes them.

type peerCall struct {
	f, key         string
	value, swapped string
}

type peerAnswer struct {
	value   string
	unknown bool
}

const (
	peerNull     = "\x00"
	peerPatience = 5 * time.Second
)

func peerText(v tla.Value) string {
	switch {
	case orNull(v).Equal(Null):
		return peerNull
	case v.Kind() == tla.KindInt:
		return strconv.Itoa(v.Int())
	}
	return v.Text()
}

var peerModel = porcupine.Model{
	Partition: func(all []porcupine.Operation) (parts [][]porcupine.Operation) {
		index := map[string]int{}
		for _, op := range all {
			key := op.Input.(peerCall).key
			if _, known := index[key]; !known {
				index[key], parts = len(parts), append(parts, nil)
			}
			parts[index[key]] = append(parts[index[key]], op)
		}
		return parts
	},
	Init: func() any { return peerNull },
	Step: func(state, input, output any) (bool, any) {
		held, call, answer := state.(string), input.(peerCall), output.(peerAnswer)
		switch call.f {
		case "read":
			return answer.unknown || answer.value == held, state
		case "get":
			return answer.unknown || answer.value == held || answer.value == "" && held == peerNull, state
		case "cas":
			if held == call.value {
				return true, call.swapped
			}
			return answer.unknown, state
		case "append":
			if held != peerNull {
				return true, held + call.value
			}
		}
		return true, call.value
	},
}

func peerCheck(h History) Verdict {
	var all []porcupine.Operation
	running := map[int]int{}
	for i, event := range h {
		if event.Type == Invoke {
			call := peerCall{f: event.F, key: peerText(event.Key), value: peerText(event.Value)}
			if event.F == "cas" {
				call.value, call.swapped = peerText(event.Value.Items()[0]), peerText(event.Value.Items()[1])
			}
			running[event.Process.Int()] = len(all)
			all = append(all, porcupine.Operation{Input: call, Output: peerAnswer{unknown: true}, Call: int64(i), Return: int64(len(h))})
		} else if op := &all[running[event.Process.Int()]]; event.Type == OK {
			op.Output, op.Return = peerAnswer{value: peerText(event.Value)}, int64(i)
		} else if event.Type == Fail {
			op.Input = nil
		}
	}
	kept := all[:0]
	for _, op := range all {
		if op.Input != nil {
			kept = append(kept, op)
		}
	}
	switch porcupine.CheckOperationsTimeout(peerModel, kept, peerPatience) {
	case porcupine.Ok:
		return Linearizable
	case porcupine.Illegal:
		return Violation
	default:
		return Incomplete
	}
}

// workload describes clients of a store that is right, except that some reads lie.
type workload struct {
	spec                      string // register or kv
	operations, clients, keys int
	lost, lies                float64 // shares of the answers, and of the reads
}

func (w workload) record(seed uint64) History {
	random := rand.New(rand.NewPCG(seed, 0))
	var recorder Recorder
	store := map[int]tla.Value{}
	// Each client is a list of things to do next, of which a random one goes first.
	clients := make([][]func(), w.clients)
	for started, busy := 0, 0; started < w.operations || busy > 0; {
		process := random.IntN(w.clients)
		switch steps := clients[process]; {
		case len(steps) > 0:
			steps[0]()
			if clients[process] = steps[1:]; len(steps) == 1 {
				busy--
			}
		case started < w.operations:
			started, busy = started+1, busy+1
			key := random.IntN(w.keys)
			f, value := w.draw(random, started)
			call := recorder.Invoke(process, f, tla.Int(key), value)
			lost, result, happened := random.Float64() < w.lost, Null, false
			clients[process] = []func(){
				func() {
					if !lost || random.IntN(2) == 0 {
						store[key], result, happened = apply(orNull(store[key]), f, value)
					}
					if (f == "read" || f == "get") && random.Float64() < w.lies {
						result = w.value(random, random.IntN(started))
					}
				},
				func() {
					switch {
					case lost:
						call.Info()
					case happened:
						call.OK(result)
					default:
						call.Fail()
					}
				},
			}
		}
	}
	return recorder.History()
}

func (w workload) value(random *rand.Rand, serial int) tla.Value {
	if w.spec == "kv" {
		return tla.String("x" + strconv.Itoa(serial))
	}
	return tla.Int(random.IntN(5))
}

func (w workload) draw(random *rand.Rand, serial int) (f string, value tla.Value) {
	names := []string{"read", "write", "cas"}
	if w.spec == "kv" {
		names = []string{"get", "get", "get", "append", "append", "put", "delete"}
	}
	switch f = names[random.IntN(len(names))]; f {
	case "read", "get", "delete":
		return f, Null
	case "cas":
		return f, tla.Seq(w.value(random, serial), w.value(random, serial))
	}
	return f, w.value(random, serial)
}

func apply(held tla.Value, f string, value tla.Value) (next, result tla.Value, happened bool) {
	switch {
	case f == "read" || f == "get":
		return held, held, true
	case f == "cas" && held.Equal(value.Items()[0]):
		return value.Items()[1], value, true
	case f == "cas":
		return held, value, false
	case f == "append" && !held.Equal(Null):
		return tla.String(held.Text() + value.Text()), value, true
	}
	return value, value, true
}
