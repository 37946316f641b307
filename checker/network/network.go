// Package network is a simulated network whose deliveries and faults a driver or a test controls.
// Give each node a [Host], and have it listen and dial through that.
//
// The network keeps bytes in memory, or sends them through loopback sockets. Either way a reader
// gets only what has been released to it, so it works on fake time. Addresses are mere names, and
// nothing is ever sent to one.
package network

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/checker"
)

var (
	// ErrRefused is the result of dialling an address at which nobody listens.
	ErrRefused = errors.New("connection refused")
	errInUse   = errors.New("address already in use")
)

// Options say how a Network behaves.
type Options struct {
	// Sockets sends everything through real loopback sockets.
	Sockets bool
	// Manual holds every dial at Dials, and every byte, datagram and end of stream until it is
	// asked for: see [Conn.Release], [Network.Relay] and [Conn.ReleaseEnd].
	Manual bool
	// Latency delays dials and reads between two hosts. It may be nil.
	Latency func(from, to int) time.Duration
}

// A Dial is an attempt to connect.
type Dial struct {
	From int
	Addr string
}

// A Network connects numbered hosts. Its methods are safe for concurrent use.
type Network struct {
	options Options
	// Dials holds a manual network's dials. A reply of nil lets one go ahead.
	Dials checker.Gate[Dial, error]

	mu        sync.Mutex
	listeners map[string]*listener
	mailboxes map[string]*mailbox
	conns     []*Conn
	apart     map[int]bool
	frozen    map[int]bool
	blocked   map[route]Barrier
	names     map[string][]string
	paused    bool
	written   map[int]int
}

// New returns a network without hosts.
func New(options Options) *Network {
	return &Network{
		options:   options,
		listeners: map[string]*listener{},
		mailboxes: map[string]*mailbox{},
		frozen:    map[int]bool{},
		blocked:   map[route]Barrier{},
		names:     map[string][]string{},
		written:   map[int]int{},
	}
}

// Host returns the network as one host sees it.
func (n *Network) Host(id int) Host { return Host{n, id} }

// Written returns how many bytes a host has written to its streams.
func (n *Network) Written(id int) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.written[id]
}

// Conns returns the connections whose callers have not closed them, oldest first.
func (n *Network) Conns() []*Conn {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.conns)
}

// SetName gives a name its IP addresses, in place of any that it had.
func (n *Network) SetName(name string, hosts ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names[name] = hosts
}

func (n *Network) delay(from, to int) {
	if n.options.Latency != nil {
		time.Sleep(n.options.Latency(from, to))
	}
}

// Resolve returns the address that a dial leads to. Dials know only the name localhost.
func Resolve(addr string) string { return strings.Replace(addr, "localhost:", "127.0.0.1:", 1) }

// await waits, with the lock released, for a signal or the deadline.
func (n *Network) await(wake <-chan struct{}, deadline time.Time) error {
	n.mu.Unlock()
	defer n.mu.Lock()
	var expired <-chan time.Time
	if !deadline.IsZero() {
		expired = time.After(time.Until(deadline))
	}
	select {
	case <-wake:
		return nil
	case <-expired:
		return os.ErrDeadlineExceeded
	}
}

// setDeadline wakes whoever awaits the old one.
func (n *Network) setDeadline(deadline *time.Time, to time.Time, wake chan<- struct{}) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	*deadline = to
	signal(wake)
	return nil
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
