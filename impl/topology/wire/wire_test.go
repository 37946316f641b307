package wire_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
)

var (
	codec   = wire.Codec{Cluster: "c"}
	peer    = protocol.Peer{ID: "a", Addr: "h:1", Incarnation: 300}
	entries = []protocol.Entry{{Peer: peer, Up: true, Distance: 2}, {Peer: peer, Life: 7}}
)

// version1 pins the format: nodes of different releases must understand each other.
var version1 = map[string]protocol.Message{
	"4c540101 00000003 0163 00":                                                            protocol.Hello{},
	"4c540101 0000000c 0163 01 016103683a31ac02 01":                                        protocol.Hello{From: peer, Join: true},
	"4c540102 0000001f 0163 016103683a31ac02 02 016103683a31ac020102 016103683a31ac020007": protocol.Reply{From: peer, Entries: entries},
	"4c540103 0000000b 01 016103683a31ac020102":                                            protocol.News{Entries: entries[:1]},
	"4c540104 00000001 05":                                                                 protocol.Announce{Incarnation: 5},
	"4c540105 00000000":                                                                    protocol.Heartbeat{},
	"4c540106 0000000a 0163 016103683a31ac02":                                              protocol.Beacon{From: peer},
}

func TestFormat(t *testing.T) {
	for text, want := range version1 {
		frame := codec.Encode(want)
		if got := hex.EncodeToString(frame); got != strings.ReplaceAll(text, " ", "") {
			t.Errorf("%+v is written as %s, want %s", want, got, text)
		}
		if got, err := codec.Read(bytes.NewReader(frame), wire.MaxSmallBody); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is read as %+v, %v", text, got, err)
		}
		for size := 1; size < len(frame); size++ {
			if _, err := codec.Read(bytes.NewReader(frame[:size]), wire.MaxSmallBody); !errors.Is(err, wire.ErrTruncated) {
				t.Errorf("the first %d bytes of %s gave %v", size, text, err)
			}
		}
	}
}

func TestLargestMessagesFit(t *testing.T) {
	longest := protocol.Peer{ID: strings.Repeat("i", wire.MaxName), Addr: strings.Repeat("h", wire.MaxAddr-2) + ":1", Incarnation: protocol.MaxIncarnation}
	all := slices.Repeat([]protocol.Entry{{Peer: longest, Up: true, Distance: protocol.MaxMembers + 1}}, protocol.MaxMembers)
	codec := wire.Codec{Cluster: longest.ID}
	for limit, m := range map[int]protocol.Message{
		wire.MaxSmallBody: protocol.Hello{From: longest, Join: true},
		wire.MaxBody:      protocol.Reply{From: longest, Entries: all},
	} {
		if _, err := codec.Read(bytes.NewReader(codec.Encode(m)), limit); err != nil {
			t.Errorf("%T: %v", m, err)
		}
	}
}

// fuzz wants a decoder to give one of the package's errors, or a message that survives a round trip.
func fuzz(f *testing.F, decode func([]byte) (protocol.Message, error)) {
	for _, m := range version1 {
		f.Add(codec.Encode(m))
	}
	known := []error{io.EOF, wire.ErrTruncated, wire.ErrOversized, wire.ErrForeign, wire.ErrVersion, wire.ErrInvalid}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := decode(data)
		if err != nil {
			if !slices.ContainsFunc(known, func(kind error) bool { return errors.Is(err, kind) }) {
				t.Fatalf("an error of no known kind: %v", err)
			}
		} else if again, err := decode(codec.Encode(m)); err != nil || !reflect.DeepEqual(m, again) {
			t.Fatalf("%+v came back as %+v, %v", m, again, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	fuzz(f, func(data []byte) (protocol.Message, error) { return codec.Read(bytes.NewReader(data), wire.MaxBody) })
}

func FuzzDecodeBeacon(f *testing.F) {
	fuzz(f, func(data []byte) (protocol.Message, error) { return codec.DecodeBeacon(data) })
}
