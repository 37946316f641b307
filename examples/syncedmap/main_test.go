package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/postgres"
)

func TestBothReplicasServeAResponseMadeDuringAnOutage(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, postgres.StartFor(t, false).DSN(), false); err != nil {
		t.Fatal(err)
	}
	const response = `\{"id":"\w+","owner_replica":"a","status":"completed","output":"hello from a"\}`
	want := regexp.MustCompile(`(?s)healthz on b: 503.*responses on b: 200 \[\]\n.* on a: 200 ` + response +
		`.* on b: 200 ` + response + `.*responses on b: 200 \[` + response)
	if !want.MatchString(out.String()) {
		t.Errorf("the output does not match %v:\n%s", want, &out)
	}
}
