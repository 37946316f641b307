// Package wire encodes the topology protocol's messages.
//
// A frame is "LT", a version byte, a kind byte, the length of the body in four big-endian bytes,
// and the body. In a body a number is an unsigned varint, and a string is its length and its bytes.
// A beacon is one frame in one datagram.
package wire

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Version is the only version of the format that is written or read.
const Version = 2

// Sizes, in bytes.
const (
	HeaderSize = 8
	// MaxName bounds a node ID and a cluster name.
	MaxName = 128
	MaxAddr = 255
	// MaxSmallBody is enough for any message but a reply or news.
	MaxSmallBody = 2 << 10
	// MaxBody is enough for a reply that lists the most members, with the longest names and metadata.
	MaxBody = 4 << 20
)

const magic = "LT"

const (
	kindHello = iota + 1
	kindReply
	kindNews
	kindAnnounce
	kindHeartbeat
	kindBeacon
	kindPing
	kindPingAgain
)

// The states of an entry.
const (
	stateDown = iota
	stateUp
	stateLeft
)

// Why input is refused.
var (
	ErrTruncated = errors.New("wire: truncated frame")
	ErrOversized = errors.New("wire: oversized frame")
	ErrForeign   = errors.New("wire: frame of another protocol or cluster")
	ErrVersion   = errors.New("wire: unknown version")
	ErrInvalid   = errors.New("wire: invalid frame")
)

// A Codec writes and reads the frames of one cluster.
type Codec struct{ Cluster string }

// CheckName says why name cannot be a node ID or a cluster name.
func CheckName(name string) error { return checkText(name, MaxName) }

// CheckAddr says why addr is not a host and port that others could dial.
func CheckAddr(addr string) error {
	if err := checkText(addr, MaxAddr); err != nil {
		return err
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return err
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return fmt.Errorf("%q needs a port from 1 to 65535", addr)
	}
	if host == "" || strings.Contains(host, " ") || net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("%q names no host", addr)
	}
	return nil
}

func checkText(text string, limit int) error {
	if text == "" || len(text) > limit {
		return fmt.Errorf("must be 1 to %d bytes long, not %d", limit, len(text))
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%q is not printable text", text)
	}
	return nil
}
