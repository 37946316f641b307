package checker

import (
	"context"
	"io"
)

// Backend describes a system's real back end. Package server has the parts to build one from.
type Backend struct {
	// Start starts throwaway servers, or connects to the one that the user named.
	// It runs once a command, outside any bubble, and all runs share the result, so
	// each must keep to a key prefix, schema or ports of its own. An error makes
	// the checks incomplete. Start may be nil if there is no server, as with
	// loopback sockets: [Env.Server] is then a placeholder that is not nil.
	Start func(context.Context, ServerOptions) (Server, error)
	// Flag is the command-line flag that names the user's own server, such as
	// "consul", and Usage is its help text. Both are empty if there is none.
	Flag, Usage string
	// Timing says how drivers keep time on this back end. Workloads always use real time here.
	Timing Timing
	// Parallel is how many runs may go on at once; 0 means one.
	Parallel int
	// Code names what runs only here, such as "the SQL itself", for the note on a
	// safeguard that was replayed on the stand-in.
	Code string
	// Fence returns environment variables that make the client's default address a socket
	// in an empty folder. The lockstep command sets them, so that faulty code which falls back on its
	// defaults cannot reach a server of the user's.
	Fence func(dir string) map[string]string
}

// ServerOptions is what [Backend.Start] is given.
type ServerOptions struct {
	// Address is the value of [Backend.Flag]. If it is empty, start a throwaway server.
	Address string
	// Dir is an empty folder that the checker removes afterwards.
	Dir string
	// Log takes the server's output. It is saved beside a failure.
	Log io.Writer
	// Stress says that faults will be injected, so data must survive a restart.
	Stress bool
}

// A Server is a running real back end. Drivers assert it to their own type.
// It may also implement [Faulty].
type Server interface {
	// Close stops what Start started, and removes what the runs left on a user's server.
	Close() error
}

// A Faulty server can be hurt by a stress campaign. While it offers any fault,
// a campaign makes one run at a time.
type Faulty interface {
	// Faults returns the faults by name, such as "kill", "pause" or "drop". Offer
	// none that touches a process that Start did not start.
	Faults() map[string]Fault
}

// A Fault hurts a server until heal is called. Heal returns once the server serves again.
type Fault func() (heal func() error, err error)
