//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
)

// A test that watched for an order could miss it, or all of them. So the worker waits for the test.
const (
	holdsFirstOrder = "LOCKSTEP_CLUSTER_HOLDS_FIRST_ORDER"
	holding         = "Holding an order"
)

// holder keeps a worker from starting on its first order until it is resumed, if its environment says so.
type holder struct {
	interceptor.WorkerInterceptorBase
	first sync.Once
}

type heldActivity struct {
	interceptor.ActivityInboundInterceptorBase
	first *sync.Once
}

func (h *holder) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &heldActivity{interceptor.ActivityInboundInterceptorBase{Next: next}, &h.first}
}

func (a *heldActivity) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	if os.Getenv(holdsFirstOrder) != "" && activity.GetInfo(ctx).ActivityType.Name == "Order" {
		a.first.Do(func() {
			resumed := make(chan os.Signal, 1)
			signal.Notify(resumed, syscall.SIGCONT)
			fmt.Println(holding)
			<-resumed
		})
	}
	return a.Next.ExecuteActivity(ctx, in)
}

// holdingWorker starts a worker that holds its first order. For Wide.tla, that comes before the second depth is done.
func (r *rig) holdingWorker() *process {
	return r.workerFrom(must(os.Executable()), holdsFirstOrder+"=1")
}

// pauseInOrder stops a holding worker, with its leg if it has one, once it has an order.
func (r *rig) pauseInOrder(worker *process) {
	r.Helper()
	r.awaitText(worker, holding)
	must(0, worker.Process.Signal(syscall.SIGSTOP))
}

func resume(worker *process) { must(0, worker.Process.Signal(syscall.SIGCONT)) }
