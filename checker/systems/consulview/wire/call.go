// Package wire reads and disturbs the HTTP calls between a view and Consul.
package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"
)

// Kind is what a call asks of Consul.
type Kind string

// The calls that a view makes.
const (
	Create  Kind = "create"
	Renew   Kind = "renew"
	Destroy Kind = "destroy"
	List    Kind = "list"
	Read    Kind = "read"
	Acquire Kind = "acquire"
	Release Kind = "release"
	Other   Kind = "other"
)

const denied = "Permission denied"

// Call is what a request says.
type Call struct {
	Kind       Kind
	Session    string        `json:",omitempty"`
	Consistent bool          `json:",omitempty"`
	Index      uint64        `json:",omitempty"` // that a read waits to pass
	Wait       time.Duration `json:",omitempty"`
	Settings   *Settings     `json:",omitempty"` // of a new session
}

// Settings are those of a session, as they are sent.
type Settings struct {
	TTL, LockDelay, Behavior string
	NodeChecks               *[]string
}

// Reply is what a response says.
type Reply struct {
	OK      bool   // Consul answered, and not with an error
	Session string `json:",omitempty"` // created, renewed, or read as the holder
	Index   uint64 `json:",omitempty"` // of a read, or of a lock that was granted
}

// ParseCall reads a request, and leaves it fit to send.
func ParseCall(request *http.Request) (Call, error) {
	route := request.URL.Path
	query := request.URL.Query()
	call := Call{Kind: Other, Consistent: query.Has("consistent")}
	var err error
	switch _, route, _ = strings.Cut(route, "/v1/"); {
	case route == "session/create":
		call.Kind = Create
		err = peekJSON(&request.Body, &call.Settings)
	case route == "session/list":
		call.Kind = List
	case strings.HasPrefix(route, "session/renew/"):
		call.Kind, call.Session = Renew, path.Base(route)
	case strings.HasPrefix(route, "session/destroy/"):
		call.Kind, call.Session = Destroy, path.Base(route)
	case query.Has("release"):
		call.Kind, call.Session = Release, query.Get("release")
	case route == "txn":
		var operations [1]struct{ KV struct{ Session string } }
		err = peekJSON(&request.Body, &operations)
		call.Kind, call.Session = Acquire, operations[0].KV.Session
	case strings.HasPrefix(route, "kv/") && request.Method == http.MethodGet:
		call.Kind = Read
		var waitErr error
		call.Index, err = strconv.ParseUint(cmp.Or(query.Get("index"), "0"), 10, 64)
		call.Wait, waitErr = time.ParseDuration(cmp.Or(query.Get("wait"), "0"))
		err = cmp.Or(err, waitErr)
	}
	if err != nil {
		return call, fmt.Errorf("reading a %s call: %w", call.Kind, err)
	}
	return call, nil
}

// ParseReply reads the response to a call, and leaves it fit to return.
func ParseReply(call Call, response *http.Response) (Reply, error) {
	var reply Reply
	var err error
	found := response.StatusCode == http.StatusOK
	switch reply.OK = found; call.Kind {
	case Create:
		var created struct{ ID string }
		if found {
			err = peekJSON(&response.Body, &created)
		}
		reply.Session = created.ID
	case Renew:
		if reply.OK = found || response.StatusCode == http.StatusNotFound; found {
			reply.Session = call.Session
		}
	case Read:
		var pairs [1]struct{ Session string }
		if reply.OK = found || response.StatusCode == http.StatusNotFound; found {
			err = peekJSON(&response.Body, &pairs)
		}
		reply.Session = pairs[0].Session
		reply.Index, _ = strconv.ParseUint(response.Header.Get("X-Consul-Index"), 10, 64) // an error has none
	case Acquire:
		var outcome struct {
			Results [1]struct{ KV api.KVPair }
			Errors  [1]api.TxnError
		}
		if found || response.StatusCode == http.StatusConflict {
			err = peekJSON(&response.Body, &outcome)
			reply.OK = outcome.Errors[0].What != denied
		}
		reply.Index = outcome.Results[0].KV.ModifyIndex
	}
	if err != nil {
		return Reply{}, fmt.Errorf("reading the reply to a %s call: %w", call.Kind, err)
	}
	return reply, nil
}

// Buffer reads a body to its end, and replaces it with a copy in memory.
func Buffer(body *io.ReadCloser) ([]byte, error) {
	if *body == nil {
		return nil, nil
	}
	defer (*body).Close()
	data, err := io.ReadAll(*body)
	*body = io.NopCloser(bytes.NewReader(data))
	return data, err
}

func peekJSON[T any](body *io.ReadCloser, into *T) error {
	data, err := Buffer(body)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// Respond makes a response that no server sent.
func Respond(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}

// Transport makes an http.RoundTripper of a function.
type Transport func(*http.Request) (*http.Response, error)

// RoundTrip calls t.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) { return t(request) }

// Through returns settings with which a consul/api client sends everything to transport.
func Through(transport http.RoundTripper) *api.Config {
	return &api.Config{Address: "consul.invalid", HttpClient: &http.Client{Transport: transport}}
}
