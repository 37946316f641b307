package server

import (
	"context"
	"net"
	"sync"
)

// Proxy forwards TCP connections from a loopback port, and can lose their
// traffic without closing them. Its methods are safe for concurrent use.
type Proxy struct {
	listener net.Listener
	network  string
	target   string
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu       sync.Mutex
	dropping int
	links    map[*link]struct{}
}

// link is one client's connection.
type link struct {
	cut     context.CancelFunc
	damaged bool // bytes were lost, so the stream can never be used again
}

// NewProxy starts a proxy to a TCP address, or to a Unix socket if target starts with a slash.
func NewProxy(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Proxy{listener: listener, network: "tcp", target: target, stop: stop, links: map[*link]struct{}{}}
	if target != "" && target[0] == '/' {
		p.network = "unix"
	}
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(ctx, client) })
		}
	})
	return p, nil
}

// Addr is the host and port that clients should dial.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Drop silently discards all traffic, both ways, on old and new connections.
// Heal ends that, and closes the connections that lost anything. It is a checker.Fault.
func (p *Proxy) Drop() (heal func() error, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropping++
	return sync.OnceValue(func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.dropping--
		for l := range p.links {
			if p.dropping == 0 && l.damaged {
				l.cut()
			}
		}
		return nil
	}), nil
}

// Cut closes every open connection.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.cut()
	}
}

// Close closes the port and every connection, and waits for the proxy's goroutines.
func (p *Proxy) Close() error {
	err := p.listener.Close()
	p.stop()
	p.running.Wait()
	return err
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	l := &link{cut: cut}
	p.mu.Lock()
	p.links[l] = struct{}{}
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
	}()

	upstream, err := new(net.Dialer).DialContext(ctx, p.network, p.target)
	if err != nil {
		return
	}
	defer upstream.Close()
	p.running.Go(func() { p.pump(l, upstream, client) })
	p.running.Go(func() { p.pump(l, client, upstream) })
	<-ctx.Done()
}

// pump copies one way. While traffic is dropped, so is the news that a side has closed.
func (p *Proxy) pump(l *link, to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if !p.loses(l) {
			if _, writeErr := to.Write(buffer[:n]); writeErr != nil || err != nil {
				l.cut()
				return
			}
		}
		if err != nil {
			return
		}
	}
}

func (p *Proxy) loses(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.damaged = l.damaged || p.dropping > 0
	return l.damaged
}
