package consulview_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

func TestLeadersYieldsEachChangeAndEachOutageOnce(t *testing.T) {
	simulate(t, func(c cluster) {
		looker := c.view("looker")
		ctx, cancel := context.WithCancel(c.Context())
		var heard []string
		var watching sync.WaitGroup
		watching.Go(func() {
			for leader, err := range looker.Leaders(ctx) {
				if err != nil {
					leader.ID = "error"
				}
				heard = append(heard, leader.ID)
			}
		})
		pass(time.Second)
		a := c.started("a")
		pass(time.Minute)
		if reads := len(looker.made(wire.Read)); reads > 30 {
			c.Errorf("it made %d reads in a quiet minute", reads)
		}
		for range 2 {
			heal := looker.fail(wire.Refuse)
			pass(time.Minute)
			heal()
			pass(time.Second)
		}
		a.Stop()
		pass(time.Second)
		c.started("b")
		cancel()
		watching.Wait()
		if want := []string{"", "a", "error", "a", "error", "a", "", "b"}; !slices.Equal(heard, want) {
			c.Errorf("it heard %q, want %q", heard, want)
		}
	})
}

func TestLeadersEndsWithItsLoop(t *testing.T) {
	simulate(t, func(c cluster) {
		c.started("a")
		looker := c.view("looker")
		for _, want := range []error{nil, wire.ErrInjected} {
			for _, err := range looker.Leaders(c.Context()) {
				if !errors.Is(err, want) {
					c.Errorf("got %v, want %v", err, want)
				}
				break
			}
			looker.fail(wire.Refuse)
		}
	})
}

func TestMembersSaysWhenANewerServerHidSessions(t *testing.T) {
	simulate(t, func(c cluster) {
		c.started("a")
		looker := c.view("looker")
		looker.Next = wire.Transport(func(request *http.Request) (*http.Response, error) {
			response := must(c.consul.RoundTrip(request))
			if must(wire.ParseCall(request)).Kind == wire.List {
				response.Header.Set("X-Consul-Results-Filtered-By-ACLs", "true")
			}
			return response, nil
		})
		if members, err := looker.Members(c.Context()); len(members) != 1 || !errors.Is(err, consulview.ErrMembersHidden) {
			c.Errorf("got %v, %v", members, err)
		}
	})
}

func TestMembersDoesNotTakeADepartedLeaderForAHiddenOne(t *testing.T) {
	simulate(t, func(c cluster) {
		a, looker := c.started("a"), c.view("looker")
		looker.fail(wire.LateRequest, wire.List)
		time.AfterFunc(time.Second/2, a.Stop)
		if members, err := looker.Members(c.Context()); len(members) != 0 || err != nil {
			c.Errorf("got %v, %v", members, err)
		}
	})
}
