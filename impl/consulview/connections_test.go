package consulview

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"testing"
)

func TestOnlyTransportsThatTrustAlikeAreShared(t *testing.T) {
	identity := func(certificate string) []tls.Certificate {
		return []tls.Certificate{{Certificate: [][]byte{[]byte(certificate)}}}
	}
	a := &agent{}
	for name, config := range map[string]*tls.Config{
		"none":             {},
		"a server's name":  {ServerName: "consul"},
		"no verification":  {InsecureSkipVerify: true},
		"other roots":      {RootCAs: x509.NewCertPool()},
		"an identity":      {Certificates: identity("old")},
		"another identity": {Certificates: identity("new")},
	} {
		first := &http.Transport{TLSClientConfig: config}
		if a.pool(first) != first {
			t.Errorf("%s: it got a transport with other certificates", name)
		}
		if a.pool(&http.Transport{TLSClientConfig: config.Clone()}) != first {
			t.Errorf("%s: an equal transport is not shared", name)
		}
	}
}
