package protocol

// Limits of the protocol. The wire format refuses anything beyond them.
const (
	// MaxMembers bounds a topology, departed members included.
	MaxMembers = 4096
	// MaxIncarnation is far beyond what counting can reach.
	MaxIncarnation = 1 << 53
	// TombstoneLife is how many calls of [Core.Sweep] a departure is remembered for.
	TombstoneLife = 32
)

// A Peer identifies a node.
type Peer struct {
	ID   string
	Addr string
	// Incarnation starts at 1. Only the node itself raises it, to overrule what others say of it.
	Incarnation uint64
}

// An Entry is one piece of news: a node is up, or down. A stored entry that is down is a tombstone.
type Entry struct {
	Peer
	Up bool
	// Distance counts the connections that the news crossed. It is 0 in a tombstone.
	Distance int
	// Life counts the sweeps that a tombstone has left.
	Life int
}

// supersedes orders news of one node: the higher incarnation wins, and down beats up on a tie.
func (e Entry) supersedes(old Entry) bool {
	if e.Incarnation != old.Incarnation {
		return e.Incarnation > old.Incarnation
	}
	return old.Up && !e.Up
}

func tombstone(p Peer) Entry { return Entry{Peer: p, Life: TombstoneLife} }

// A Message is a [Hello], [Reply], [News], [Announce], [Heartbeat] or [Beacon].
type Message interface{ message() }

// Hello is a caller's first message.
type Hello struct {
	// From is zero for a client.
	From Peer
	// Join makes this a cluster connection, and the hello its first announcement.
	Join bool
}

// Reply answers a hello with the target's topology.
type Reply struct {
	From    Peer
	Entries []Entry
}

// News tells a listener what changed since the reply.
type News struct{ Entries []Entry }

// Announce tells the target that the caller has raised its incarnation.
type Announce struct{ Incarnation uint64 }

// Heartbeat keeps an idle connection from timing out.
type Heartbeat struct{}

// Beacon is a datagram that says where a node can be dialled.
type Beacon struct{ From Peer }

func (Hello) message()     {}
func (Reply) message()     {}
func (News) message()      {}
func (Announce) message()  {}
func (Heartbeat) message() {}
func (Beacon) message()    {}

// Effects is the work that inputs have caused, to be done in the order of the fields.
type Effects struct {
	// Hangup lists outbound connections to close. Nothing more may be reported of them.
	Hangup []string
	// Dial lists addresses to connect to. Each attempt ends in Lost or in a Hangup.
	Dial []string
	// Notify goes to every listener, as one [News].
	Notify []Entry
	// Announce, unless 0, goes to every outbound connection that has sent its hello.
	Announce uint64
	// Changes lists members that were added (up) or removed (down), in order.
	Changes []Entry
	// Duplicates lists running nodes that have this node's ID.
	Duplicates []Peer
	// Refused counts news dropped because the topology was full.
	Refused int
}
