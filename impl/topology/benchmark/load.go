package main

import (
	"errors"
	"fmt"
	"syscall"
	"time"
)

const holdFor = time.Minute

// formAndHold forms a cluster all at once, and counts its DOWN events until a minute later.
func formAndHold(l library, nodes int) error {
	c, err := newCluster(l)
	if err != nil {
		return err
	}
	began := time.Now()
	formed, err := c.grow(nodes - 1)
	if err == nil {
		err = c.await(member.Connected)
	}
	if err != nil {
		fmt.Printf("%s: %d nodes did not form (%v), with %d DOWN events\n", l.name, nodes, err, len(c.takeDowns()))
		return nil
	}
	connected := time.Since(began)
	time.Sleep(holdFor)
	whole := 0
	for _, m := range c.members {
		if m.Size() == nodes && m.Connected() {
			whole++
		}
	}
	fmt.Printf("%s: %d nodes formed in %.2f s and were connected in %.2f s; %v later, %d knew all, after %d DOWN events\n",
		l.name, nodes, formed.Seconds(), connected.Seconds(), holdFor, whole, len(c.takeDowns()))
	return nil
}

func compareLarge() error {
	for _, l := range libraries {
		child, err := startChild(nil, "form", l.name, "128")
		if err != nil {
			return err
		}
		if err := child.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// compareOverload gives 64 nodes a fifth of one core, in slices, as a container's CPU quota would.
func compareOverload() error {
	const period = 100 * time.Millisecond
	for _, l := range libraries {
		child, err := startChild([]string{"GOMAXPROCS=1"}, "form", l.name, "64")
		if err != nil {
			return err
		}
		go func() {
			for err := error(nil); err == nil; {
				time.Sleep(period / 5)
				stopped := child.Process.Signal(syscall.SIGSTOP)
				time.Sleep(period - period/5)
				err = errors.Join(stopped, child.Process.Signal(syscall.SIGCONT))
			}
		}()
		if err := child.Wait(); err != nil {
			return err
		}
	}
	return nil
}
