package standard

import (
	"sync/atomic"

	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// Memory is what a run has put in its registers and witnessed, in a form that outlives its store.
type Memory struct {
	// IsPartial is set if a register was left out, as its value cannot be listed.
	IsPartial bool

	registers []tla.Pair
	witnessed map[string]int64
}

// Save adds the run's witnesses to m, and puts its registers in place of m's.
// A register that holds what cannot be listed is left out.
func (w *Worker) Save(m *Memory) {
	m.registers, m.IsPartial = nil, false
	for register, content := range w.run.registers {
		if w.IsPlain(content) {
			m.registers = append(m.registers, tla.Pair{Key: w.Export(register, nil), Value: w.Export(content, nil)})
		} else {
			m.IsPartial = true
		}
	}
	if m.witnessed == nil {
		m.witnessed = map[string]int64{}
	}
	for name, count := range w.run.witnessed.Range {
		m.witnessed[w.AsString(name.(value.ID))] += count.(*atomic.Int64).Load()
	}
}

// Witnesses count how often each formula under _POSSIBLE has held.
type Witnesses map[string]int64

// Memory returns a memory with these witnesses, and no registers.
func (w Witnesses) Memory() *Memory { return &Memory{witnessed: w} }

// TakeWitnesses returns the run's counts, and starts them again.
func (w *Worker) TakeWitnesses() Witnesses {
	var m Memory
	w.Save(&m)
	if len(m.witnessed) > 0 {
		w.run.witnessed.Clear()
	}
	return m.witnessed
}

// RestoreRegisters sets the registers that m holds.
func (w *Worker) RestoreRegisters(m *Memory) {
	for _, register := range m.registers {
		w.run.setRegister(w.Import(register.Key), w.Import(register.Value))
	}
}

// RestoreWitnesses sets the counts for _POSSIBLE that m holds.
func (w *Worker) RestoreWitnesses(m *Memory) {
	for name, held := range m.witnessed {
		count := new(atomic.Int64)
		count.Store(held)
		w.run.witnessed.Store(w.String(name), count)
	}
}
