package consulview

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strconv"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/internal/consul/wire"
)

// A rewinder stands before a Consul, and renumbers the writes to one key as 1, 2, 3 and so
// on, as the model does. It can then take that key back in time, even on a real server that
// other runs share. It serves one call at a time, and never blocks a query.
type rewinder struct {
	consul http.RoundTripper
	client *api.Client // which sees the true indexes
	key    string
	index  uint64 // of the key, or 0 while it is missing
}

func newRewinder(s stage) (*rewinder, error) {
	client, err := api.NewClient(wire.Through(s.consul))
	return &rewinder{consul: s.consul, client: client, key: s.key}, err
}

// restore goes back to before the first write.
func (r *rewinder) restore() error {
	r.index = 0
	_, err := r.client.KV().Delete(r.key, nil)
	return err
}

// pair returns the key with its true index, or the zero pair if it is missing.
func (r *rewinder) pair() (api.KVPair, error) {
	pair, _, err := r.client.KV().Get(r.key, nil)
	if pair == nil {
		return api.KVPair{}, err
	}
	return *pair, nil
}

func (r *rewinder) RoundTrip(request *http.Request) (*http.Response, error) {
	call, err := wire.ParseCall(request)
	if err != nil {
		return nil, err
	}
	request = wire.Unblocked(request)
	switch call.Kind {
	case wire.Read, wire.Peek:
		return r.read(request)
	case wire.Acquire, wire.Release, wire.Raise:
		return r.write(request)
	}
	return r.consul.RoundTrip(request)
}

func (r *rewinder) read(request *http.Request) (*http.Response, error) {
	response, err := r.consul.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	response.Header.Set("X-Consul-Index", strconv.FormatUint(r.index, 10))
	_, err = rewrite(&response.Body, func(pairs *[1]api.KVPair) { pairs[0].ModifyIndex = r.index })
	return response, err
}

func (r *rewinder) write(request *http.Request) (*http.Response, error) {
	pair, err := r.pair()
	if err != nil {
		return nil, err
	}
	request.ContentLength, err = rewrite(&request.Body, func(operations *[]struct{ KV api.KVTxnOp }) {
		for i := range *operations {
			switch op := &(*operations)[i].KV; {
			case op.Verb != api.KVCheckIndex:
			case op.Index == r.index:
				op.Index = pair.ModifyIndex
			default:
				op.Index = math.MaxInt32 // which no run reaches
			}
		}
	})
	if err != nil {
		return nil, err
	}
	request.GetBody = nil
	response, err := r.consul.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	r.index++
	_, err = rewrite(&response.Body, func(outcome *api.TxnResponse) {
		for _, result := range outcome.Results {
			result.KV.ModifyIndex = r.index
		}
	})
	return response, err
}

// rewrite changes a JSON body, and returns its new length.
func rewrite[T any](body *io.ReadCloser, change func(*T)) (int64, error) {
	defer (*body).Close()
	var content T
	if err := json.NewDecoder(*body).Decode(&content); err != nil {
		return 0, err
	}
	change(&content)
	data, err := json.Marshal(content)
	*body = io.NopCloser(bytes.NewReader(data))
	return int64(len(data)), err
}
