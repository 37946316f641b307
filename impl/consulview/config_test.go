package consulview

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
	"pgregory.net/rapid"
)

func TestNewNamesWhatIsWrong(t *testing.T) {
	for want, config := range map[string]Config{
		`Key must be 1 to 1024 bytes`:                   {ID: "a"},
		`ID must be 1 to 1024 bytes`:                    {Key: "k", ID: "\xff"},
		`a clean relative path, such as "a/b"`:          {Key: "/a//b/", ID: "a"},
		`Lease is 10s; it must be positive and at most`: {Key: "k", ID: "a", Lease: 10 * time.Second},
		`lock-delay can cover it`:                       {Key: "k", ID: "a", Lease: time.Minute, SessionTTL: time.Hour},
		`Key "k\n" must have only printable`:            {Key: "k\n", ID: "a"},
		`CallTimeout is -1s`:                            {Key: "k", ID: "a", CallTimeout: -time.Second},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSecretInTheAddressIsRefusedUnquoted(t *testing.T) {
	for _, address := range []string{"http://me:hunter2@127.0.0.1:1", "me:hunter2/x@127.0.0.1:1", "127.0.0.1:1/?token=hunter2"} {
		t.Setenv(api.HTTPAddrEnvName, "")
		_, given := New(Config{Key: "k", ID: "a", Consul: &api.Config{Address: address}})
		t.Setenv(api.HTTPAddrEnvName, address)
		_, inherited := New(Config{Key: "k", ID: "a"})
		for _, err := range []error{given, inherited} {
			if err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: got %v", address, err)
			}
		}
	}
	if _, err := New(Config{Key: "k", ID: "a", Consul: &api.Config{Address: "unix:///run/user@1/consul"}}); err != nil {
		t.Errorf("a socket's path is no secret: %v", err)
	}
}

func TestLockDelayAsSentCoversEveryLease(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := Config{Lease: time.Duration(rapid.Int64Range(1, int64(maxLease)).Draw(t, "lease"))}
		if sent := config.lockDelay().Truncate(time.Millisecond); sent < config.Lease*105/100 || sent > time.Minute {
			t.Fatalf("the lock-delay is %v", sent)
		}
	})
}

func TestPausesStayWithinTheirBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		least := rapid.Int64Range(1, int64(time.Hour)).Draw(t, "least")
		most := rapid.Int64Range(least, int64(maxSessionTTL)).Draw(t, "most")
		retry := newBackoff(Config{MinBackoff: time.Duration(least), MaxBackoff: time.Duration(most)})
		var pause int64
		for range 64 {
			if pause = int64(retry.next()); pause < least || pause > most {
				t.Fatalf("a pause is %d", pause)
			}
		}
		if pause < most/2-1 {
			t.Fatalf("the pauses grew only to %d", pause)
		}
	})
}

func TestNextIndex(t *testing.T) {
	for _, test := range [][3]uint64{{0, 0, 1}, {0, 7, 7}, {7, 7, 7}, {7, 8, 8}, {7, 6, 0}} {
		if got := nextIndex(test[0], test[1]); got != test[2] {
			t.Errorf("nextIndex(%d, %d) = %d, want %d", test[0], test[1], got, test[2])
		}
	}
}
