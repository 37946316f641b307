package agent

import (
	"encoding/json"
	"testing"
)

func TestOnlyANewerServerIsToldToCloseItsTLSPort(t *testing.T) {
	for output, want := range map[string]int{
		"Consul v1.7.3\nProtocol 2 spoken by default": 0,
		"Consul v1.13.9\n":                            0,
		"Consul v1.14.0\n":                            -1,
		"Consul v1.21.5+ent\n":                        -1,
		"Consul v2.0.0\n":                             -1,
	} {
		program, err := parseVersion("consul", output)
		if err != nil {
			t.Fatal(err)
		}
		var settings map[string]int
		if err := json.Unmarshal(program.portSettings(ports{1, 2, 3}), &settings); err != nil || settings["grpc_tls"] != want {
			t.Errorf("%q: got %v, %v", output, settings, err)
		}
	}
	if _, err := parseVersion("consul", "usage: consul"); err == nil {
		t.Error("another program passed for Consul")
	}
}
