package protocol

// Limits of the protocol. The wire format refuses anything beyond them.
const (
	// MaxMembers bounds a topology, departed members included.
	MaxMembers = 4096
	// MaxIncarnation is far beyond what counting can reach.
	MaxIncarnation = 1 << 53
	// TombstoneLife is how many calls of [Core.Sweep] a departure is remembered for.
	TombstoneLife = 32
	// MaxMeta bounds a member's metadata, in bytes.
	MaxMeta = 512
)

// A Peer identifies a node.
type Peer struct {
	ID   string
	Addr string
	// Incarnation starts at 1. Only the node itself raises it, to overrule what others say of it.
	Incarnation uint64
	// Meta is the node's metadata in this incarnation. Tombstones and beacons carry none.
	Meta string
}

// An Entry is one piece of news: a node is up, or down. A stored entry that is down is a tombstone.
type Entry struct {
	Peer
	Up bool
	// Left marks a tombstone that the node wrote itself. In [News] it is believed at once. Any other,
	// and any in a [Reply], is only a suspicion.
	Left bool
	// Distance counts the connections that the news crossed. It is 0 in a tombstone.
	Distance int
	// Life counts the sweeps that a tombstone has left.
	Life int
}

// supersedes orders news of one node: the higher incarnation wins. On a tie, left beats down, and
// down beats up.
func (e Entry) supersedes(old Entry) bool {
	if e.Incarnation != old.Incarnation {
		return e.Incarnation > old.Incarnation
	}
	return old.Up && !e.Up || e.Left && !old.Left
}

// retold returns a remembered entry as news. A farewell does not say which run of a node wrote it,
// so it counts as one only while it is on its way from the leaver.
func (e Entry) retold() Entry {
	e.Left = false
	return e
}

// An origin says how an entry came. It is zero for what a node finds out itself or from a caller.
type origin struct {
	// via is the address of an outbound connection.
	via     string
	inReply bool
}

// heard returns what an entry from this origin counts as.
func (o origin) heard(e Entry) Entry {
	if o.inReply {
		return e.retold()
	}
	return e
}

// namesakeLeft reports whether e is the farewell of a second node with the ID of one that is up.
func (e Entry) namesakeLeft(known Entry) bool {
	return e.Left && known.Up && e.Addr != known.Addr && e.Incarnation <= known.Incarnation
}

func tombstone(p Peer) Entry {
	p.Meta = ""
	return Entry{Peer: p, Life: TombstoneLife}
}

// A Member is what a machine tells its user of a node.
type Member struct {
	Peer
	Distance int
	// Listed is false for a node that has departed.
	Listed bool
	// Suspect marks a listed member that has yet to refute a tombstone.
	Suspect bool
	// Left marks a departed node that said goodbye, or a suspect that is remembered to have.
	Left bool
}

// A Change says that a member was added (it is listed), was removed, or has new metadata.
type Change struct {
	Member
	Updated bool
}

// A Message is a [Hello], [Reply], [News], [Announce], [Ping], [Heartbeat] or [Beacon].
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

// Announce tells the target that the caller has raised its incarnation, or has left.
type Announce struct {
	Incarnation uint64
	Meta        string
	Left        bool
}

// Ping asks the target for a [Heartbeat].
type Ping struct {
	// Again promises another ping soon, so that the target can watch the caller at no cost.
	Again bool
}

// Heartbeat answers a [Ping].
type Heartbeat struct{}

// Beacon is a datagram that says where a node can be dialled.
type Beacon struct{ From Peer }

func (Hello) message()     {}
func (Reply) message()     {}
func (News) message()      {}
func (Announce) message()  {}
func (Ping) message()      {}
func (Heartbeat) message() {}
func (Beacon) message()    {}

// Effects is the work that inputs have caused, to be done in the order of the fields.
type Effects struct {
	// Hangup lists outbound connections to close. Nothing more may be reported of them.
	Hangup []string
	// Dial lists addresses to connect to. Each attempt ends in Lost, Silent or a Hangup.
	Dial []string
	// Notify goes to every listener, as one [News].
	Notify []Entry
	// Announce, unless zero, goes to every outbound connection that has sent its hello.
	Announce Announce
	// Changes lists what happened to the members, in order.
	Changes []Change
	// Doubt says that there is a new suspect. Other members may have gone with it, so every bridge
	// should be checked, and not only those that are watched.
	Doubt bool
	// Duplicates lists running nodes that have this node's ID.
	Duplicates []Peer
	// Refused counts news dropped because the topology was full.
	Refused int
}
