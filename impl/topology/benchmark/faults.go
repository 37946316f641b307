package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"text/tabwriter"
	"time"
)

// aftermath is how long DOWN events are still counted once a fault has ended.
const aftermath = 12 * time.Second

// A trial puts one cluster through every fault, and notes a line of the table for each.
type trial struct {
	*cluster
	size int
	// victim is the member that has a process of its own.
	victim   *exec.Cmd
	victimID string
	lines    []line
}

type line struct{ measure, result string }

// compareFaults runs both libraries at both sizes at once, since they mostly sleep.
func compareFaults(runs int) error {
	var trials []*trial
	header := "\t"
	for _, size := range []int{12, 64} {
		for _, l := range libraries {
			c, err := newCluster(l)
			if err != nil {
				return err
			}
			trials = append(trials, &trial{cluster: c, size: size})
			header += fmt.Sprintf("%s, %d\t", l.name, size)
		}
	}
	errs := make([]error, len(trials))
	var running sync.WaitGroup
	for i, t := range trials {
		running.Go(func() {
			if err := errors.Join(t.run(runs), t.close()); err != nil {
				errs[i] = fmt.Errorf("%s at %d nodes: %w", t.library.name, t.size, err)
			}
		})
	}
	running.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for i, first := range trials[0].lines {
		fmt.Fprint(table, first.measure, "\t")
		for _, t := range trials {
			fmt.Fprint(table, t.lines[i].result, "\t")
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

func (t *trial) note(measure, result string) {
	log.Printf("%s at %d nodes, %s: %s", t.library.name, t.size, measure, result)
	t.lines = append(t.lines, line{measure, result})
}

func (t *trial) run(runs int) error {
	if _, err := t.grow(t.size - 2); err != nil {
		return err
	}
	if err := t.processFaults(runs); err != nil {
		return err
	}
	if _, err := t.grow(1); err != nil {
		return err
	}
	return t.networkFaults()
}

// processFaults leaves the cluster one member short.
func (t *trial) processFaults(runs int) error {
	if err := t.startVictim(); err != nil {
		return err
	}
	err := t.countDowns("false DOWNs: one node stopped for 8 s", t.victimID, func() error {
		stopped := t.victim.Process.Signal(syscall.SIGSTOP)
		time.Sleep(8 * time.Second)
		return errors.Join(stopped, t.victim.Process.Signal(syscall.SIGCONT))
	})
	if err != nil {
		return err
	}
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		var times string
		for range runs {
			took, err := t.timeVerdict(signal)
			if err != nil {
				return err
			}
			times += fmt.Sprintf("%.1f ", took.Seconds())
		}
		t.note(fmt.Sprintf("down everywhere: one node %s", signal), times+"s")
	}
	return nil
}

func (t *trial) startVictim() (err error) {
	t.victimID = fmt.Sprint("victim-", time.Now().UnixNano())
	if t.victim, err = startChild(nil, "member", t.library.name, t.victimID, t.seed()); err != nil {
		return err
	}
	err = t.awaitSize(t.size)
	time.Sleep(3 * time.Second)
	return err
}

// timeVerdict signals the victim, and waits until every other member has dropped it.
func (t *trial) timeVerdict(signal syscall.Signal) (time.Duration, error) {
	if t.victim == nil {
		if err := t.startVictim(); err != nil {
			return 0, err
		}
	}
	began := time.Now()
	if err := t.victim.Process.Signal(signal); err != nil {
		return 0, err
	}
	err := t.awaitSize(t.size - 1)
	took := time.Since(began)
	err = errors.Join(err, t.victim.Process.Kill())
	_ = t.victim.Wait() // it says that the process was killed
	t.victim = nil
	return took, err
}

func (t *trial) networkFaults() error {
	// These two are next to each other in order of ID, so topology watches the link between them.
	const sick, peer = 7, 8
	a, b := t.members[sick].Addr(), t.members[peer].Addr()
	cutOff := func(x, y string) bool { return x == a || y == a }
	link := func(x, y string) bool { return x == a && y == b || x == b && y == a }
	for _, fault := range []struct {
		name    string
		sick    string
		hits    func(x, y string) bool
		barrier barrier
		lasts   time.Duration
	}{
		{"one node off the network for 8 s", memberID(sick), cutOff, drop, 8 * time.Second},
		{"one node off the network for 20 s", memberID(sick), cutOff, drop, 20 * time.Second},
		{"one node reaches one peer for 20 s", memberID(sick), func(x, y string) bool { return cutOff(x, y) && !link(x, y) }, drop, 20 * time.Second},
		{"one link drops for 30 s", "", link, drop, 30 * time.Second},
		{"one link refuses for 30 s", "", link, refuse, 30 * time.Second},
	} {
		err := t.countDowns("false DOWNs: "+fault.name, fault.sick, func() error {
			t.routes.impose(func(x, y string) barrier {
				if fault.hits(x, y) {
					return fault.barrier
				}
				return open
			})
			time.Sleep(fault.lasts)
			t.routes.heal()
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// countDowns counts the events that are neither the sick member's nor about it, until all is well again.
func (t *trial) countDowns(measure, sick string, fault func() error) error {
	t.takeDowns()
	if err := fault(); err != nil {
		return err
	}
	time.Sleep(aftermath)
	if err := t.awaitSize(t.size); err != nil {
		return fmt.Errorf("recovering from %s: %w", measure, err)
	}
	count := 0
	for _, d := range t.takeDowns() {
		if d.observer != sick && d.subject != sick {
			count++
		}
	}
	t.note(measure, fmt.Sprint(count))
	return nil
}
