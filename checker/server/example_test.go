//go:build unix

package server_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/server"
)

func ExampleStart() {
	process, err := server.Start(context.Background(), server.Command{
		Path: "sleep", Args: []string{"600"},
		// A real server's Ready makes a call, to a port from FreePorts.
		Ready: func(context.Context) error { return nil },
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer process.Close()

	// These are what a checker.Faulty back end offers.
	for _, fault := range []checker.Fault{process.Freeze, process.Crash} {
		heal, err := fault()
		fmt.Println(err, heal())
	}
	// Output:
	// <nil> <nil>
	// <nil> <nil>
}

func ExampleProxy() {
	upstream := httptest.NewServer(http.NotFoundHandler())
	defer upstream.Close()
	proxy, _ := server.NewProxy(upstream.Listener.Addr().String())
	defer proxy.Close()
	get := func(patience time.Duration) {
		response, err := (&http.Client{Timeout: patience}).Get("http://" + proxy.Addr())
		switch {
		case os.IsTimeout(err):
			fmt.Println("no answer")
		case err != nil:
			fmt.Println(err)
		default:
			defer response.Body.Close()
			fmt.Println(response.Status)
		}
	}

	heal, _ := proxy.Drop()
	get(50 * time.Millisecond)
	_ = heal()
	get(time.Minute)
	// Output:
	// no answer
	// 404 Not Found
}
