package syncstate

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/names"
)

// Size limits, in bytes.
const (
	MaxFamilyBytes = 128
	MaxTenantBytes = 255
	MaxKeyBytes    = 1024     // with the tenant and its slash, in a child map
	MaxValueBytes  = 16 << 20 // as JSON
)

// ErrInvalid marks a key, value or name that was refused. Nothing was written.
var ErrInvalid = names.ErrInvalid

// TenantKey returns the key under which the parent map sees a tenant's key.
func TenantKey(tenant, key string) string { return tenant + "/" + key }

func checkTenant(tenant string) error {
	if strings.Contains(tenant, "/") {
		return fmt.Errorf("%w: tenant %.40q contains a slash", ErrInvalid, tenant)
	}
	return names.CheckText("tenant", tenant, MaxTenantBytes)
}

var sumSeed = maphash.MakeSeed()

func sumOf(data json.RawMessage) uint64 { return maphash.Bytes(sumSeed, data) | 1 }

// An entry is a decoded value. The zero entry stands for a missing key.
type entry[V any] struct {
	value V
	sum   uint64 // of the JSON, never zero; tells a change from a repeat
	size  int    // of the JSON
}

func (e entry[V]) present() bool { return e.sum != 0 }

func decode[V any](key string, data json.RawMessage) (entry[V], error) {
	if data == nil {
		return entry[V]{}, nil
	}
	var value V
	if err := json.Unmarshal(data, &value); err != nil {
		return entry[V]{}, fmt.Errorf("decode the value of key %q: %w", key, err)
	}
	return entry[V]{value, sumOf(data), len(data)}, nil
}

// encode returns a value's JSON, and the value as other replicas will decode it.
func encode[V any](key string, value V) (json.RawMessage, entry[V], error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, entry[V]{}, fmt.Errorf("%w: encode the value of key %q: %w", ErrInvalid, key, err)
	}
	if len(data) > MaxValueBytes {
		return nil, entry[V]{}, fmt.Errorf("%w: the value of key %q has %d bytes, over the limit of %d", ErrInvalid, key, len(data), MaxValueBytes)
	}
	if holdsInvalidUTF8(value) {
		return nil, entry[V]{}, fmt.Errorf("%w: the value of key %q holds a string that is not valid UTF-8", ErrInvalid, key)
	}
	decoded, err := decode[V](key, data)
	if err != nil {
		return nil, entry[V]{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return data, decoded, nil
}
