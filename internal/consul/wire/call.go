// Package wire reads and disturbs the HTTP calls between a view and Consul.
package wire

import (
	"bytes"
	"cmp"
	"context"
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
	Confirm Kind = "confirm" // that a session is alive, or holds the key
	Read    Kind = "read"
	Peek    Kind = "peek"  // a read that need not be consistent, as a write will check it
	Raise   Kind = "raise" // the floor
	Acquire Kind = "acquire"
	Release Kind = "release"
	Other   Kind = "other"
)

var verbKinds = map[api.KVOp]Kind{api.KVLock: Acquire, api.KVUnlock: Release, api.KVSet: Raise, api.KVCheckSession: Confirm}

const denied = "Permission denied"

// Call is what a request says.
type Call struct {
	Kind       Kind
	Session    string        `json:",omitempty"`
	Consistent bool          `json:",omitempty"`
	Index      uint64        `json:",omitempty"` // that a read waits to pass
	Wait       time.Duration `json:",omitempty"`
	Checked    uint64        `json:",omitempty"` // the ModifyIndex that a write requires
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
	Index   uint64 `json:",omitempty"` // of a read, or of a write that was made
	Flags   uint64 `json:",omitempty"`
	Token   uint64 `json:",omitempty"` // that the key stands for, as read or written
	Stale   bool   `json:",omitempty"` // a write was refused only because the key had changed
}

// ParseCall reads a request, and leaves it fit to send.
func ParseCall(request *http.Request) (Call, error) {
	_, route, _ := strings.Cut(request.URL.Path, "/v1/")
	query := request.URL.Query()
	call := Call{Kind: Other, Consistent: query.Has("consistent")}
	var err error
	switch {
	case route == "session/create":
		call.Kind = Create
		err = peekJSON(&request.Body, &call.Settings)
	case route == "session/list":
		call.Kind = List
	case strings.HasPrefix(route, "session/renew/"):
		call.Kind, call.Session = Renew, path.Base(route)
	case strings.HasPrefix(route, "session/destroy/"):
		call.Kind, call.Session = Destroy, path.Base(route)
	case strings.HasPrefix(route, "session/info/"):
		call.Kind, call.Session = Confirm, path.Base(route)
	case route == "txn":
		var operations []struct{ KV api.KVTxnOp }
		err = peekJSON(&request.Body, &operations)
		for _, operation := range operations { // the last is the write, and any before it are checks
			call.Kind, call.Session = cmp.Or(verbKinds[operation.KV.Verb], Other), operation.KV.Session
			call.Checked = max(call.Checked, operation.KV.Index)
		}
	case strings.HasPrefix(route, "kv/") && request.Method == http.MethodGet:
		call.Kind = Peek
		if call.Consistent {
			call.Kind = Read
		}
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

// Unblocked returns a request that Consul answers at once, as it does a blocking query whose wait has run out.
func Unblocked(request *http.Request) *http.Request {
	request = request.Clone(context.Background())
	query := request.URL.Query()
	query.Del("index")
	request.URL.RawQuery = query.Encode()
	return request
}

// Denial is Consul's response if the ACL token may not make the request.
func Denial(request *http.Request) *http.Response {
	if isTransaction(request) {
		return Respond(http.StatusConflict, `{"Errors":[{"What":"`+denied+`"}]}`)
	}
	return Respond(http.StatusForbidden, denied)
}

// OnKey reports whether a request needs a right to the key, and not to sessions.
func OnKey(request *http.Request) bool { return !strings.Contains(request.URL.Path, "/v1/session/") }

// A Commit finishes serving a request.
type Commit func() (*http.Response, error)

// An Admitter can serve a lock in two steps, as Consul does: Admit tests the lock-delay,
// and the commit comes later. Any other request is served whole by the commit.
type Admitter interface {
	http.RoundTripper
	Admit(*http.Request) Commit
}
