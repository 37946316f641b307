package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/impl/topology/protocol"
)

// Read reads one frame, whose body may have up to limit bytes. An error of r between frames is
// returned as it is. After any error the stream is of no further use.
func (c Codec) Read(r io.Reader, limit int) (protocol.Message, error) {
	var header [HeaderSize]byte
	n, err := io.ReadFull(r, header[:])
	size := binary.BigEndian.Uint32(header[4:])
	switch {
	case n == 0:
		return nil, err
	case n >= len(magic) && string(header[:len(magic)]) != magic:
		return nil, ErrForeign
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrTruncated, err)
	case header[2] != Version:
		return nil, fmt.Errorf("%w %d", ErrVersion, header[2])
	case int64(size) > int64(limit):
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrOversized, size, limit)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrTruncated, err)
	}
	d := decoder{rest: body}
	m := d.message(header[3], c.Cluster)
	if len(d.rest) > 0 {
		d.fail(fmt.Errorf("%w: %d bytes after its end", ErrInvalid, len(d.rest)))
	}
	if d.err != nil {
		return nil, d.err
	}
	return m, nil
}

// DecodeBeacon reads a datagram.
func (c Codec) DecodeBeacon(datagram []byte) (protocol.Beacon, error) {
	if len(datagram) == 0 {
		return protocol.Beacon{}, ErrTruncated
	}
	r := bytes.NewReader(datagram)
	m, err := c.Read(r, MaxSmallBody)
	if err != nil {
		return protocol.Beacon{}, err
	}
	if r.Len() > 0 {
		return protocol.Beacon{}, fmt.Errorf("%w: the datagram goes on after it", ErrOversized)
	}
	beacon, ok := m.(protocol.Beacon)
	if !ok {
		return protocol.Beacon{}, fmt.Errorf("%w: %T in a datagram", ErrInvalid, m)
	}
	return beacon, nil
}

// A decoder keeps its first error, and yields zero values from then on.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.rest = nil
}

func (d *decoder) message(kind byte, cluster string) protocol.Message {
	if kind == kindHello || kind == kindReply || kind == kindBeacon {
		if name := d.text("cluster name", CheckName); name != cluster {
			d.fail(fmt.Errorf("%w: %q", ErrForeign, name))
		}
	}
	switch kind {
	case kindHello:
		if !d.flag() {
			return protocol.Hello{}
		}
		return protocol.Hello{From: d.member(), Join: d.flag()}
	case kindReply:
		return protocol.Reply{From: d.member(), Entries: d.entries()}
	case kindNews:
		return protocol.News{Entries: d.entries()}
	case kindAnnounce:
		return protocol.Announce{Incarnation: d.incarnation(), Meta: d.meta(), Left: d.flag()}
	case kindPing, kindPingAgain:
		return protocol.Ping{Again: kind == kindPingAgain}
	case kindHeartbeat:
		return protocol.Heartbeat{}
	case kindBeacon:
		return protocol.Beacon{From: d.peer()}
	}
	d.fail(fmt.Errorf("%w: unknown kind %d", ErrInvalid, kind))
	return nil
}

func (d *decoder) entries() []protocol.Entry {
	count := int(d.number("entry count", 0, protocol.MaxMembers))
	// An entry has several bytes, so a false count cannot claim much memory.
	entries := slices.Grow([]protocol.Entry(nil), min(count, len(d.rest)/8))
	for len(entries) < count && d.err == nil {
		e := protocol.Entry{Peer: d.peer()}
		state := d.number("state", stateDown, stateLeft)
		e.Up = state == stateUp
		e.Left = state == stateLeft
		if e.Up {
			e.Distance = int(d.number("distance", 1, protocol.MaxMembers+2))
			e.Meta = d.meta()
		} else {
			e.Life = int(d.number("tombstone life", 0, protocol.TombstoneLife))
		}
		entries = append(entries, e)
	}
	return entries
}

func (d *decoder) peer() protocol.Peer {
	return protocol.Peer{ID: d.text("node ID", CheckName), Addr: d.text("address", CheckAddr), Incarnation: d.incarnation()}
}

func (d *decoder) member() protocol.Peer {
	p := d.peer()
	p.Meta = d.meta()
	return p
}

func (d *decoder) meta() string { return d.bytes("metadata length", protocol.MaxMeta) }

func (d *decoder) incarnation() uint64 { return d.number("incarnation", 1, protocol.MaxIncarnation) }

func (d *decoder) flag() bool { return d.number("flag", 0, 1) == 1 }

func (d *decoder) number(what string, least, most uint64) uint64 {
	v, n := binary.Uvarint(d.rest)
	switch {
	case n == 0:
		d.fail(ErrTruncated)
	case n < 0 || v < least || v > most:
		d.fail(fmt.Errorf("%w: %s is not from %d to %d", ErrInvalid, what, least, most))
	default:
		d.rest = d.rest[n:]
		return v
	}
	return 0
}

func (d *decoder) bytes(what string, most uint64) string {
	n := int(d.number(what, 0, most))
	if d.err != nil || n > len(d.rest) {
		d.fail(ErrTruncated)
		return ""
	}
	text := string(d.rest[:n])
	d.rest = d.rest[n:]
	return text
}

func (d *decoder) text(what string, check func(string) error) string {
	text := d.bytes("string length", MaxAddr)
	if err := check(text); err != nil {
		d.fail(fmt.Errorf("%w: %s: %w", ErrInvalid, what, err))
	}
	return text
}
