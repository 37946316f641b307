package topology

import (
	"context"
	"sync/atomic"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/network"
)

// sockets is the real back end. There is no server: each run opens loopback sockets of its own, and
// a plan's own steps kill and restart nodes. The faults here hit a whole cluster at once.
type sockets struct {
	// current is the latest run's network. A campaign that injects faults makes one run at a time.
	current atomic.Pointer[network.Network]
}

func startSockets(context.Context, checker.ServerOptions) (checker.Server, error) {
	return new(sockets), nil
}

func (*sockets) Close() error { return nil }

func (s *sockets) Faults() map[string]checker.Fault {
	onEveryConn := func(hurt func(*network.Conn)) checker.Fault {
		return func() (func() error, error) {
			for _, c := range s.current.Load().Conns() {
				hurt(c)
			}
			// The nodes must heal this themselves, with new connections.
			return func() error { return nil }, nil
		}
	}
	return map[string]checker.Fault{
		"drop":  onEveryConn((*network.Conn).Stall),
		"reset": onEveryConn((*network.Conn).Cut),
		"pause": func() (func() error, error) {
			paused := s.current.Load()
			paused.Pause(true)
			return func() error {
				paused.Pause(false)
				return nil
			}, nil
		},
	}
}
