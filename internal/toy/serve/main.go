// Command serve is the program that the checker's tests patch and build again.
package main

import (
	"context"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/audit"
	"github.com/lockstep/lockstep/internal/toy"
)

func main() {
	audit.Serve(context.Background(), func() []checker.System { return []checker.System{toy.System()} })
}
