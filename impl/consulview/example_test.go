package consulview_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/memconsul"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

func Example() {
	ctx := context.Background()
	consul := wire.Through(memconsul.New()) // in production, nil or an api.Config of your own
	join := func(id string) *consulview.View {
		view, err := consulview.New(consulview.Config{Key: "service/billing/leader", ID: id, Consul: consul})
		if err == nil {
			err = view.Start(ctx)
		}
		if err != nil {
			log.Fatal(err)
		}
		return view
	}
	alice, bob := join("alice"), join("bob")
	first, _ := alice.Term()
	fmt.Println("alice leads:", alice.IsLeader())

	alice.Stop()
	for event := range bob.Events(ctx) {
		if !event.Leading {
			fmt.Println(context.Cause(event.Term.Context()))
			break
		}
		fmt.Println("bob leads, with a higher token:", event.Term.Token() > first.Token())
		bob.Stop()
	}
	// Output:
	// alice leads: true
	// bob leads, with a higher token: true
	// consulview: the view was stopped
}
