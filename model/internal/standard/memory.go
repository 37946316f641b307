package standard

import (
	"maps"
	"sync/atomic"

	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// Memory is what a run has put in its registers and witnessed, in a form that outlives its store.
type Memory struct {
	registers []tla.Pair
	lost      []tla.Value // the registers whose values cannot be listed
	witnessed map[string]int64
}

// IsPartial reports whether the value of a register was left out, as it cannot be listed.
func (m *Memory) IsPartial() bool { return len(m.lost) > 0 }

// Save adds the run's witnesses to m, and puts its registers in place of m's.
// A value that cannot be listed is left out.
func (w *Worker) Save(m *Memory) {
	m.registers, m.lost = nil, nil
	for register, content := range w.run.registers {
		if w.IsPlain(content) {
			m.registers = append(m.registers, tla.Pair{Key: w.Export(register, nil), Value: w.Export(content, nil)})
		} else {
			m.lost = append(m.lost, w.Export(register, nil))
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

// RestoreRegisters sets the registers that m holds. One whose value was left out
// cannot be read, unless this run has set it too.
func (w *Worker) RestoreRegisters(m *Memory) {
	for _, register := range m.registers {
		w.run.setRegister(w.Import(register.Key), w.Import(register.Value))
	}
	for _, name := range m.lost {
		if register := w.Import(name); w.run.registers[register] == value.None {
			w.run.setRegister(register, lostContent)
		}
	}
}

// CanSaveRegisters reports whether Save would leave nothing out.
func (w *Worker) CanSaveRegisters() bool {
	for _, content := range w.run.registers {
		if !w.IsPlain(content) {
			return false
		}
	}
	return true
}

// Registers is what a run's registers held at one time. It is of no use outside the run's store.
type Registers map[value.ID]value.ID

// CopyRegisters returns what the registers hold.
func (w *Worker) CopyRegisters() Registers { return maps.Clone(w.run.registers) }

// RevertRegisters makes the registers what they were. Those that were not set are unset.
func (w *Worker) RevertRegisters(to Registers) { w.run.registers = maps.Clone(to) }

// RestoreWitnesses sets the counts for _POSSIBLE that m holds.
func (w *Worker) RestoreWitnesses(m *Memory) {
	for name, held := range m.witnessed {
		count := new(atomic.Int64)
		count.Store(held)
		w.run.witnessed.Store(w.String(name), count)
	}
}
