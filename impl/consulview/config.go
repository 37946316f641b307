package consulview

import (
	"cmp"
	"fmt"
	"log/slog"
	"path"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/consul/api"
)

const (
	defaultSessionTTL  = 10 * time.Second // the least that Consul accepts by default
	defaultLease       = 5 * time.Second
	defaultCallTimeout = 2 * time.Second
	defaultMinBackoff  = 25 * time.Millisecond
	defaultMaxBackoff  = 500 * time.Millisecond

	maxSessionTTL = 24 * time.Hour
	maxWaitTime   = 10 * time.Minute
	maxLease      = 55 * time.Second // Consul silently caps the lock-delay at a minute
	maxNameLength = 1024
)

// Config describes one candidate in one election. Only Key and ID are required.
type Config struct {
	// Key is the Consul key that names the election, such as "service/billing/leader".
	Key string
	// ID names this candidate to the others, and should be unique among them.
	ID string
	// Consul holds the address, ACL token, TLS settings and datacenter. It is copied.
	// As in consul/api, the CONSUL_* environment variables fill what is left empty.
	Consul *api.Config

	// SessionTTL is how long Consul keeps a session that is not renewed. It may keep
	// it for twice as long. The default is 10 s.
	SessionTTL time.Duration
	// Lease is how long a leader goes on without reaching Consul. It must be below
	// SessionTTL and at most 55 s. The default is 5 s, or half of a shorter SessionTTL.
	Lease time.Duration
	// RenewInterval is the pause between renewals: at most half of Lease, and by default a fifth.
	RenewInterval time.Duration
	// CallTimeout bounds each call to Consul. The default is 2 s.
	CallTimeout time.Duration
	// WaitTime is how long Consul may hold a watch on an unchanged key, and so how long
	// one that hangs can pass for a quiet one. The default is half of Lease.
	WaitTime time.Duration
	// MinBackoff and MaxBackoff bound the jittered pause before a retry, which doubles
	// each time. The defaults are 25 ms and 500 ms.
	MinBackoff, MaxBackoff time.Duration

	// Logger receives terms and failed calls. The default is slog.Default().
	Logger *slog.Logger
}

func (c Config) withDefaults() Config {
	c.SessionTTL = cmp.Or(c.SessionTTL, defaultSessionTTL)
	c.Lease = cmp.Or(c.Lease, min(defaultLease, c.SessionTTL/2))
	c.RenewInterval = cmp.Or(c.RenewInterval, c.Lease/5)
	c.CallTimeout = cmp.Or(c.CallTimeout, defaultCallTimeout)
	c.WaitTime = cmp.Or(c.WaitTime, c.Lease/2)
	c.MaxBackoff = cmp.Or(c.MaxBackoff, max(defaultMaxBackoff, c.MinBackoff))
	c.MinBackoff = cmp.Or(c.MinBackoff, min(defaultMinBackoff, c.MaxBackoff))
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

func (c Config) validate() error {
	return cmp.Or(
		checkName("Key", c.Key),
		checkPath("Key", c.Key),
		checkName("ID", c.ID),
		checkDuration("SessionTTL", c.SessionTTL, maxSessionTTL, "Consul's limit"),
		checkDuration("Lease", c.Lease, maxLease, "so that Consul's lock-delay can cover it"),
		checkDuration("Lease", c.Lease, c.SessionTTL-1, "below SessionTTL"),
		checkDuration("RenewInterval", c.RenewInterval, c.Lease/2, "half of Lease"),
		checkDuration("CallTimeout", c.CallTimeout, maxSessionTTL, "the longest that a session lasts"),
		checkDuration("WaitTime", c.WaitTime, maxWaitTime, "Consul's limit"),
		checkDuration("MaxBackoff", c.MaxBackoff, maxSessionTTL, "the longest that a session lasts"),
		checkDuration("MinBackoff", c.MinBackoff, c.MaxBackoff, "MaxBackoff"),
	)
}

func checkName(field, name string) error {
	if name == "" || len(name) > maxNameLength || !utf8.ValidString(name) {
		return fmt.Errorf("%s must be 1 to %d bytes of UTF-8", field, maxNameLength)
	}
	return nil
}

// checkPath refuses a key that Consul would lock, but whose reads it would reject or redirect.
func checkPath(field, key string) error {
	if strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return fmt.Errorf("%s %q must have only printable characters", field, key)
	}
	if clean := strings.TrimPrefix(path.Clean("/"+key), "/"); clean != key {
		return fmt.Errorf("%s %q must be a clean relative path, such as %q", field, key, clean)
	}
	return nil
}

func checkDuration(field string, value, limit time.Duration, reason string) error {
	if value <= 0 || value > limit {
		return fmt.Errorf("%s is %v; it must be positive and at most %v (%s)", field, value, limit, reason)
	}
	return nil
}

// lockDelay outlasts the lease, with 5% for clocks that run at different rates and a
// millisecond for consul/api, which rounds down.
func (c Config) lockDelay() time.Duration {
	return c.Lease + c.Lease/20 + time.Millisecond
}
