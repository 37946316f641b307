package network_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/network"
)

// An HTTP server on host 1, and its client on host 2.
func Example() {
	n := network.New(network.Options{})
	listener, _ := n.Host(1).Listen("shop:80")
	server := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	client := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, addr string) (net.Conn, error) { return n.Host(2).Dial(ctx, addr) },
	}}
	get := func() {
		response, err := client.Get("http://shop/")
		if err != nil {
			fmt.Println(err)
			return
		}
		defer response.Body.Close()
		fmt.Println(response.Status)
	}
	n.Block(2, 1, network.Refuse)
	get()
	n.Heal()
	get()
	// Output:
	// Get "http://shop/": connection refused
	// 200 OK
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// onBothKinds runs a test on fake time, in memory and through sockets.
func onBothKinds(t *testing.T, manual bool, test func(*testing.T, *network.Network)) {
	for _, sockets := range []bool{false, true} {
		t.Run(fmt.Sprint("sockets=", sockets), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, network.New(network.Options{Sockets: sockets, Manual: manual})) })
		})
	}
}

// connect returns the ends of a connection from host 1 to host 2.
func connect(t *testing.T, n *network.Network) (caller, target net.Conn) {
	listener := must(n.Host(2).Listen("b:1"))
	defer listener.Close()
	var dial checker.Call[net.Conn]
	_ = dial.Start(func() net.Conn { return must(n.Host(1).Dial(t.Context(), "b:1")) })
	synctest.Wait()
	_ = n.Dials.Release(checker.Is(network.Dial{From: 1, Addr: "b:1"}), nil) // only a manual network holds it
	target = must(listener.Accept())
	caller = dial.Wait()
	t.Cleanup(func() {
		caller.Close()
		target.Close()
	})
	return caller, target
}

// read returns what comes within a second, or the error.
func read(conn net.Conn) string {
	_ = conn.SetReadDeadline(time.Now().Add(time.Second))
	buffer := make([]byte, 64)
	size, err := conn.Read(buffer)
	if err != nil {
		return err.Error()
	}
	return string(buffer[:size])
}

var silence = os.ErrDeadlineExceeded.Error()

func TestFaultsOfAStream(t *testing.T) {
	for name, test := range map[string]struct {
		hurt          func(*network.Network)
		during, after string
	}{
		"none":            {func(*network.Network) {}, "hello", silence},
		"split":           {func(n *network.Network) { n.Split(2) }, silence, "hello"},
		"split elsewhere": {func(n *network.Network) { n.Split(3) }, "hello", silence},
		"dropped":         {func(n *network.Network) { n.Block(1, 2, network.Drop) }, silence, "hello"},
		"the other way":   {func(n *network.Network) { n.Block(2, 1, network.Drop) }, "hello", silence},
		"refused":         {func(n *network.Network) { n.Block(1, 2, network.Refuse) }, "connection reset", "connection reset"},
		"frozen":          {func(n *network.Network) { n.Freeze(1, true) }, silence, "hello"},
		"paused":          {func(n *network.Network) { n.Pause(true) }, silence, "hello"},
		"stalled":         {func(n *network.Network) { n.Conns()[0].Stall() }, silence, silence},
	} {
		t.Run(name, func(t *testing.T) {
			onBothKinds(t, false, func(t *testing.T, n *network.Network) {
				caller, target := connect(t, n)
				must(io.WriteString(caller, "hello"))
				test.hurt(n)
				during := read(target)
				n.Heal()
				n.Freeze(1, false)
				n.Pause(false)
				if after := read(target); during != test.during || after != test.after {
					t.Errorf("read %q during the fault, and %q after it", during, after)
				}
			})
		})
	}
}

func TestManualStream(t *testing.T) {
	onBothKinds(t, true, func(t *testing.T, n *network.Network) {
		caller, target := connect(t, n)
		if caller.RemoteAddr().String() != "b:1" || target.RemoteAddr() != caller.LocalAddr() {
			t.Errorf("the ends are %v and %v", target.RemoteAddr(), caller.RemoteAddr())
		}
		must(io.WriteString(target, "hello"))
		target.Close()
		conn := n.Conns()[0]
		if toCaller, _, broken := conn.InFlight(); string(toCaller) != "hello" || !broken || n.Written(2) != 5 {
			t.Errorf("in flight: %q, broken: %t", toCaller, broken)
		}
		expect := func(want string) {
			t.Helper()
			if got := read(caller); got != want {
				t.Errorf("read %q, want %q", got, want)
			}
		}
		expect(silence)
		conn.Release(2, 0)
		expect("he")
		conn.Release(3, 0)
		expect("llo")
		expect(silence)
		conn.ReleaseEnd()
		expect("EOF")
	})
}

func TestDatagrams(t *testing.T) {
	for _, manual := range []bool{false, true} {
		onBothKinds(t, manual, func(t *testing.T, n *network.Network) {
			a, b := must(n.Host(1).ListenPacket("a:1")), must(n.Host(2).ListenPacket("b:1"))
			defer a.Close()
			buffer := make([]byte, 64)
			send := func(text string) (int, net.Addr, error) {
				must(a.WriteTo([]byte(text), b.LocalAddr()))
				if manual {
					n.Relay("a:1", "b:1")
				}
				_ = b.SetDeadline(time.Now().Add(time.Second))
				return b.ReadFrom(buffer)
			}
			n.Split(1)
			if _, _, err := send("lost"); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("across a split: %v", err)
			}
			n.Heal()
			if size, from, err := send("ping"); err != nil || string(buffer[:size]) != "ping" || from != a.LocalAddr() {
				t.Errorf("read %q from %v: %v", buffer[:size], from, err)
			}
			time.AfterFunc(time.Millisecond, func() { b.Close() })
			if _, _, err := b.ReadFrom(buffer); !errors.Is(err, net.ErrClosed) {
				t.Errorf("a read that Close ends: %v", err)
			}
		})
	}
}

func TestAddresses(t *testing.T) {
	n := network.New(network.Options{})
	if _, err := n.Host(1).Dial(t.Context(), "b:1"); !errors.Is(err, network.ErrRefused) {
		t.Errorf("a dial to nobody: %v", err)
	}
	defer must(n.Host(2).Listen("b:1")).Close()
	if _, err := n.Host(3).Listen("b:1"); err == nil {
		t.Error("two hosts listen at one address")
	}
	n.SetName("db", "10.0.0.1")
	if found, err := n.Host(1).LookupHost(t.Context(), "db"); err != nil || len(found) != 1 {
		t.Errorf("looked up %v: %v", found, err)
	}
	if _, err := n.Host(1).LookupHost(t.Context(), "cache"); err == nil {
		t.Error("an unknown name was found")
	}
}
