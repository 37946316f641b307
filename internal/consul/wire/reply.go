package wire

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/hashicorp/consul/api"
)

// ParseReply reads the response to a call, and leaves it fit to return.
func ParseReply(request *http.Request, call Call, response *http.Response) (reply Reply, err error) {
	switch status := response.StatusCode; {
	case isTransaction(request) && (status == http.StatusOK || status == http.StatusConflict):
		reply, err = parseOutcome(response)
	case (call.Kind == Read || call.Kind == Peek) && (status == http.StatusOK || status == http.StatusNotFound):
		reply, err = parseKey(response)
	case call.Kind == Renew && status == http.StatusNotFound:
		reply.OK = true
	case status == http.StatusOK:
		reply, err = parseSession(call, response)
	}
	if err != nil {
		return Reply{}, fmt.Errorf("reading the reply to a %s call: %w", call.Kind, err)
	}
	return reply, nil
}

func isTransaction(request *http.Request) bool { return strings.HasSuffix(request.URL.Path, "/v1/txn") }

func describeKey(pair api.KVPair) Reply {
	return Reply{OK: true, Session: pair.Session, Index: pair.ModifyIndex, Flags: pair.Flags, Token: max(pair.ModifyIndex, pair.Flags)}
}

func parseKey(response *http.Response) (Reply, error) {
	var pairs [1]api.KVPair
	if response.StatusCode == http.StatusOK {
		if err := peekJSON(&response.Body, &pairs); err != nil {
			return Reply{}, err
		}
	}
	reply := describeKey(pairs[0])
	var err error
	reply.Index, err = strconv.ParseUint(response.Header.Get("X-Consul-Index"), 10, 64)
	return reply, err
}

func parseOutcome(response *http.Response) (Reply, error) {
	var outcome struct {
		Results []struct{ KV api.KVPair }
		Errors  []api.TxnError
	}
	if err := peekJSON(&response.Body, &outcome); err != nil {
		return Reply{}, err
	}
	if len(outcome.Results) > 0 {
		return describeKey(outcome.Results[len(outcome.Results)-1].KV), nil
	}
	reply := Reply{OK: true}
	for _, refusal := range outcome.Errors {
		reply.OK = reply.OK && !strings.Contains(refusal.What, denied)
		reply.Stale = reply.OK && len(outcome.Errors) == 1 && refusal.OpIndex == 0
	}
	return reply, nil
}

func parseSession(call Call, response *http.Response) (Reply, error) {
	var sessions [1]struct{ ID string }
	var err error
	switch call.Kind {
	case Create:
		err = peekJSON(&response.Body, &sessions[0])
	case Renew, Confirm:
		err = peekJSON(&response.Body, &sessions)
	}
	return Reply{OK: true, Session: sessions[0].ID}, err
}
