package topology

import (
	"context"
	"errors"
	"log/slog"
	"math/bits"
	"os"

	"github.com/lockstep/lockstep/impl/topology/wire"
)

// Stats counts what a node or a client has sent, and what it has refused.
type Stats struct {
	// Messages counts hellos, replies, announcements, and each entry of a reply or a notification.
	Messages uint64
	// MessageBytes is the size of their frames, before TLS and TCP add theirs.
	MessageBytes uint64
	// Heartbeats counts pings and their answers, of [wire.HeaderSize] bytes each.
	Heartbeats uint64
	// FailedDials counts attempts to connect that reached nobody.
	FailedDials uint64
	// TurnedAway counts dials that the other end closed without a reply.
	TurnedAway uint64

	// Frames and beacons that were dropped. A bad frame also ends its connection.
	Truncated, Oversized, Foreign, UnknownVersion, Invalid uint64
	// Untrusted counts failed TLS handshakes, and addresses not dialled for want of TLS.
	Untrusted uint64
	// SilentPeers and SlowPeers count connections dropped for sending nothing, and for not reading.
	SilentPeers, SlowPeers uint64
	// OverLimit counts members and connections turned away because there were too many.
	OverLimit uint64
	// DuplicateIDs counts meetings with another running node that has this node's ID.
	DuplicateIDs uint64
	// ExpiredCertificates counts the times that a certificate of this side's own expired while in use.
	ExpiredCertificates uint64
}

var (
	errNoAnswer    = errors.New("dial failed")
	errNoReply     = errors.New("no reply, as when the two ends differ in Cluster or TLS")
	errUntrusted   = errors.New("TLS handshake failed")
	errFull        = errors.New("too many members or connections")
	errDuplicateID = errors.New("another running node has this node's ID")
	errExpired     = errors.New("this side's certificate has expired, so no new connection can be made until SetTLS replaces it")
)

// Stats returns the counts so far.
func (v *View) Stats() Stats {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.stats
}

// counter returns nil for the ordinary ways in which connections end.
func (s *Stats) counter(cause error) *uint64 {
	for _, kind := range []struct {
		err     error
		counter *uint64
	}{
		{errNoAnswer, &s.FailedDials},
		{errUntrusted, &s.Untrusted},
		{ErrInsecure, &s.Untrusted},
		{os.ErrDeadlineExceeded, &s.SilentPeers},
		{wire.ErrTruncated, &s.Truncated},
		{wire.ErrOversized, &s.Oversized},
		{wire.ErrForeign, &s.Foreign},
		{wire.ErrVersion, &s.UnknownVersion},
		{wire.ErrInvalid, &s.Invalid},
		{errFull, &s.OverLimit},
		{errDuplicateID, &s.DuplicateIDs},
		{errExpired, &s.ExpiredCertificates},
		{errNoReply, &s.TurnedAway}, // last, as it wraps any more exact cause
	} {
		if errors.Is(cause, kind.err) {
			return kind.counter
		}
	}
	return nil
}

// refuse counts bad input. It logs the 1st, 2nd, 4th, 8th... of each kind, so no peer can flood the log.
func (v *View) refuse(peer string, cause error) {
	v.mu.Lock()
	var count uint64
	if counter := v.stats.counter(cause); counter != nil {
		*counter++
		count = *counter
	}
	v.mu.Unlock()

	level := slog.LevelWarn
	if bits.OnesCount64(count) != 1 {
		level = slog.LevelDebug
	} else if errors.Is(cause, errNoAnswer) {
		level = slog.LevelInfo
	}
	v.config.Logger.Log(context.Background(), level, "topology: trouble with a peer", "peer", peer, "cause", cause, "count", count)
}
