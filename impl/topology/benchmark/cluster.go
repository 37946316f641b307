package main

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// giveUp bounds every wait for a cluster.
const giveUp = 2 * time.Minute

var errGaveUp = fmt.Errorf("not within %v", giveUp)

// A cluster is the members of one library that run in this process.
type cluster struct {
	library library
	members []member
	routes  routes

	mu    sync.Mutex
	downs []down
}

// A down is one member's DOWN event about another.
type down struct{ observer, subject string }

func memberID(i int) string { return fmt.Sprint("node-", i) }

// newCluster starts the first member, which is the seed of the rest.
func newCluster(l library) (*cluster, error) {
	c := &cluster{library: l}
	first, err := c.start(memberID(0), "")
	c.members = []member{first}
	return c, err
}

func (c *cluster) start(id, seed string) (member, error) {
	return c.library.start(setup{id: id, seed: seed, routes: &c.routes, onDown: func(subject string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.downs = append(c.downs, down{id, subject})
	}})
}

func (c *cluster) seed() string { return c.members[0].Addr() }

// grow starts members at once, and returns how long it took until all knew all.
func (c *cluster) grow(count int) (time.Duration, error) {
	began := time.Now()
	joiners := make([]member, count)
	errs := make([]error, count)
	var joining sync.WaitGroup
	for i := range joiners {
		joining.Go(func() { joiners[i], errs[i] = c.start(memberID(len(c.members)+i), c.seed()) })
	}
	joining.Wait()
	c.members = append(c.members, slices.DeleteFunc(joiners, func(m member) bool { return m == nil })...)
	if err := errors.Join(errs...); err != nil {
		return 0, err
	}
	err := c.awaitSize(len(c.members))
	return time.Since(began), err
}

// await waits until something has held for each member. It looks less often as time goes on.
func (c *cluster) await(holds func(member) bool) error {
	began := time.Now()
	for _, m := range c.members {
		for !holds(m) {
			waited := time.Since(began)
			if waited > giveUp {
				return errGaveUp
			}
			time.Sleep(min(100*time.Microsecond+waited/100, 20*time.Millisecond))
		}
	}
	return nil
}

func (c *cluster) awaitSize(size int) error {
	return c.await(func(m member) bool { return m.Size() == size })
}

// takeDowns returns the DOWN events since the last call.
func (c *cluster) takeDowns() []down {
	c.mu.Lock()
	defer c.mu.Unlock()
	downs := c.downs
	c.downs = nil
	return downs
}

func (c *cluster) sent() (bytes, packets float64) {
	for _, m := range c.members {
		b, p := m.Sent()
		bytes += float64(b)
		packets += float64(p)
	}
	return bytes, packets
}

func (c *cluster) close() error {
	var err error
	for _, m := range c.members {
		err = errors.Join(err, m.Close())
	}
	return err
}
