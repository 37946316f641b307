package suggest

import (
	"strings"
	"testing"
)

func TestNearMisses(t *testing.T) {
	for wanted, c := range map[string]struct{ near, far string }{
		"value": {"val vals Value VALUE values vaule valeu vale valu :value _value op/value", "valid v time index error version level"},
		"key":   {"Key keys kye ky", "keyspace seq node type"},
	} {
		for want, names := range map[bool]string{true: c.near, false: c.far} {
			for name := range strings.FieldsSeq(names) {
				if NearMiss(name, wanted) != want {
					t.Errorf("whether %s is a near miss for %s is not %t", name, wanted, want)
				}
			}
		}
	}
}
