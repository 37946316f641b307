package wire

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/impl/topology/protocol"
)

// Encode returns m as a frame.
func (c Codec) Encode(m protocol.Message) []byte {
	b := make([]byte, HeaderSize, 128)
	var kind byte
	switch m := m.(type) {
	case protocol.Hello:
		kind, b = kindHello, appendBool(appendString(b, c.Cluster), m.From.ID != "")
		if m.From.ID != "" {
			b = appendBool(appendMember(b, m.From), m.Join)
		}
	case protocol.Reply:
		kind, b = kindReply, appendEntries(appendMember(appendString(b, c.Cluster), m.From), m.Entries)
	case protocol.News:
		kind, b = kindNews, appendEntries(b, m.Entries)
	case protocol.Announce:
		kind, b = kindAnnounce, appendBool(appendString(binary.AppendUvarint(b, m.Incarnation), m.Meta), m.Left)
	case protocol.Ping:
		kind = kindPing
		if m.Again {
			kind = kindPingAgain
		}
	case protocol.Heartbeat:
		kind = kindHeartbeat
	case protocol.Beacon:
		kind, b = kindBeacon, appendPeer(appendString(b, c.Cluster), m.From)
	}
	copy(b, magic)
	b[2], b[3] = Version, kind
	binary.BigEndian.PutUint32(b[4:], uint32(len(b)-HeaderSize))
	return b
}

func appendEntries(b []byte, entries []protocol.Entry) []byte {
	b = binary.AppendUvarint(b, uint64(len(entries)))
	for _, e := range entries {
		b = appendPeer(b, e.Peer)
		switch {
		case e.Up:
			b = binary.AppendUvarint(append(b, stateUp), uint64(e.Distance))
			b = appendString(b, e.Meta)
		case e.Left:
			b = binary.AppendUvarint(append(b, stateLeft), uint64(e.Life))
		default:
			b = binary.AppendUvarint(append(b, stateDown), uint64(e.Life))
		}
	}
	return b
}

func appendMember(b []byte, p protocol.Peer) []byte { return appendString(appendPeer(b, p), p.Meta) }

func appendPeer(b []byte, p protocol.Peer) []byte {
	return binary.AppendUvarint(appendString(appendString(b, p.ID), p.Addr), p.Incarnation)
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}
