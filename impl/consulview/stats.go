package consulview

import (
	"errors"
	"fmt"
	"time"
)

// Stats is a view's state at one moment. The counts are since New.
type Stats struct {
	Leading bool
	Token   uint64 // of the current term, or 0
	Leader  Member // who held the key when the view last read it; zero if nobody did
	Floor   uint64 // the view's next token will exceed it
	Polling bool   // the process has more watches than connections for them, so this view's last read was a poll

	Terms         uint64 // begun
	LeasesExpired uint64 // terms that ended with ErrLeaseExpired
	SessionsLost  uint64 // sessions that Consul dropped while the view used them
	Failures      uint64 // calls that failed, other than those of Leader, Leaders, Members and RaiseFloor

	LastRenewal time.Time // when the last successful renewal was sent
	LastFailure time.Time
	LastError   error // of LastFailure; it stays after the view has recovered
}

// Stats makes no call to Consul.
func (v *View) Stats() Stats {
	v.mu.Lock()
	defer v.mu.Unlock()
	term := v.liveTerm()
	stats := v.stats
	stats.Floor = v.consul.memory.floor()
	if term != nil {
		stats.Leading = true
		stats.Token = term.token
	}
	return stats
}

// Health returns nil if the view is current: it is started, its lease has not run out, and
// its last call about the key succeeded. So it leads, or would if the key became free.
// A follower is as healthy as a leader. Health makes no call to Consul.
func (v *View) Health() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.run == nil || v.run.ctx.Err() != nil:
		return ErrStopped
	case v.session != "" && !v.leased():
		return ErrLeaseExpired
	case v.keyErr != nil: // before the next case, since a view that cannot follow the key gives up its sessions
		return fmt.Errorf("consulview: the view cannot follow the key: %w", v.keyErr)
	case v.session == "":
		return errors.New("consulview: the view has no session")
	}
	return nil
}

func (v *View) countFailure(err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.stats.Failures++
	v.stats.LastFailure = time.Now()
	v.stats.LastError = err
}

// warn reports a failure that no caller is told of.
func (v *View) warn(what string, err error) {
	v.countFailure(fmt.Errorf("%s: %w", what, err))
	v.log.Warn(what, "error", err)
}
