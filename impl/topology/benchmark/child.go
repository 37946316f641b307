package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
)

// childCommand runs what needs a process of its own, to be stopped, killed or throttled:
//
//	child member LIBRARY ID SEED
//	child form LIBRARY NODES
const childCommand = "child"

// startChild runs this program again. The child ends with this process, as its standard input does.
func startChild(environment []string, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, append([]string{childCommand}, args...)...)
	cmd.Env = append(os.Environ(), environment...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return cmd, cmd.Start()
}

func runChild(args []string) error {
	if len(args) < 3 {
		return errors.New("child is for the benchmark's own use")
	}
	i := slices.IndexFunc(libraries, func(l library) bool { return l.name == args[1] })
	if i < 0 {
		return fmt.Errorf("there is no library %q", args[1])
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // any end of it means that the parent has gone
		os.Exit(1)
	}()
	if args[0] == "form" {
		nodes, err := strconv.Atoi(args[2])
		if err != nil {
			return err
		}
		return formAndHold(libraries[i], nodes)
	}
	c := cluster{library: libraries[i]}
	if _, err := c.start(args[2], args[len(args)-1]); err != nil {
		return err
	}
	select {}
}
