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
	member  = protocol.Peer{ID: "a", Addr: "h:1", Incarnation: 300, Meta: "\x00\xff"}
	entries = []protocol.Entry{{Peer: member, Up: true, Distance: 2}, {Peer: peer, Life: 7}, {Peer: peer, Left: true, Life: 7}}
)

// format pins the frames: nodes that write one version must understand each other.
var format = map[string]protocol.Message{
	"4c540201 00000003 0163 00":                                                      protocol.Hello{},
	"4c540201 0000000f 0163 01 016103683a31ac02 0200ff 01":                           protocol.Hello{From: member, Join: true},
	"4c540202 0000001b 0163 016103683a31ac02 0200ff 01 016103683a31ac02 0102 0200ff": protocol.Reply{From: member, Entries: entries[:1]},
	"4c540203 00000015 02 016103683a31ac02 0007 016103683a31ac02 0207":               protocol.News{Entries: entries[1:]},
	"4c540204 00000003 05 00 01":                                                     protocol.Announce{Incarnation: 5, Left: true},
	"4c540204 00000004 05 016d 00":                                                   protocol.Announce{Incarnation: 5, Meta: "m"},
	"4c540205 00000000":                                                              protocol.Heartbeat{},
	"4c540206 0000000a 0163 016103683a31ac02":                                        protocol.Beacon{From: peer},
	"4c540207 00000000":                                                              protocol.Ping{},
	"4c540208 00000000":                                                              protocol.Ping{Again: true},
}

func TestRefusedFrames(t *testing.T) {
	wordy := codec.Encode(protocol.Announce{Incarnation: 1, Meta: strings.Repeat("m", protocol.MaxMeta+1)})
	for text, want := range map[string]error{
		"4c540101 00000003 0163 00":                  wire.ErrVersion,
		"4c540203 0000000b 01 016103683a31ac02 0307": wire.ErrInvalid,
		"4c540207 00000001 00":                       wire.ErrInvalid,
		"4c540204 00000003 05 026d":                  wire.ErrTruncated,
		hex.EncodeToString(wordy):                    wire.ErrInvalid,
	} {
		frame, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := codec.Read(bytes.NewReader(frame), wire.MaxSmallBody); !errors.Is(err, want) {
			t.Errorf("%.60s gave %v, want %v", text, err, want)
		}
	}
}

func TestFormat(t *testing.T) {
	for text, want := range format {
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
	longest.Meta = strings.Repeat("m", protocol.MaxMeta)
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
	for _, m := range format {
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
