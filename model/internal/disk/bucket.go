package disk

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/model/internal/crowd"
)

// Bucket keeps files that many machines share. Each call may take a round trip. It is safe for concurrent use.
type Bucket interface {
	// Create starts a file, which appears whole once Close has succeeded.
	Create(name string) (io.WriteCloser, error)
	// ReadAt gives fs.ErrNotExist for a file that is missing, and io.EOF if the file ends before data is full.
	ReadAt(name string, data []byte, offset int64) (int, error)
	// Discard says that a file is no longer needed. It need not wait, nor succeed.
	Discard(name string)
	// List returns the names of all files.
	List() ([]string, error)
}

const (
	requestsAtOnce = 16
	// stretchBytes is the least that is read at a time, as a request costs more than a megabyte does.
	stretchBytes = 1 << 20
)

// Remote is a Store in a Bucket, which makes few requests. Small files stay in memory until Flush, and
// after it while there is room, so a narrow search seldom waits for the bucket.
type Remote struct {
	bucket Bucket
	memory int // for whole files

	mu      sync.Mutex
	whole   map[string][]byte
	used    int                  // by whole
	unsent  map[string]bool      // those of whole that the bucket does not have
	fetched map[string][]stretch // by Fetch
	spared  map[string]bool      // by Remove
	outage  error
}

// stretch is some of a file's bytes.
type stretch struct {
	offset int64
	data   []byte
}

func (s stretch) covers(offset int64, size int) bool {
	return offset >= s.offset && offset+int64(size) <= s.offset+int64(len(s.data))
}

// NewRemote returns a store that may hold so many bytes of small files in memory.
func NewRemote(bucket Bucket, memory int) *Remote {
	return &Remote{bucket: bucket, memory: memory, whole: map[string][]byte{}, unsent: map[string]bool{}}
}

// Outage returns the first error of the bucket, other than for a file that is missing or short. Such an error may pass.
func (r *Remote) Outage() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.outage
}

// note passes on an error of the bucket.
func (r *Remote) note(err error) error {
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.outage = cmp.Or(r.outage, err)
	}
	return err
}

// read fills data, or as much of it as the file has.
func (r *Remote) read(name string, data []byte, offset int64) (stretch, error) {
	n, err := r.bucket.ReadAt(name, data, offset)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return stretch{}, damaged(name)
	case err != nil && !errors.Is(err, io.EOF):
		return stretch{}, r.note(err)
	}
	return stretch{offset, data[:n]}, nil
}

// hold keeps a file in memory, if need be in place of those that the bucket has. It reports whether there was room.
func (r *Remote) hold(name string, data []byte, isUnsent bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.release(name)
	if r.used+cap(data) > r.memory {
		for other := range r.whole {
			if !r.unsent[other] {
				r.release(other)
			}
		}
	}
	if r.used+cap(data) > r.memory {
		return false
	}
	r.whole[name] = data
	r.used += cap(data)
	if isUnsent {
		r.unsent[name] = true
	}
	return true
}

// release needs the lock.
func (r *Remote) release(name string) {
	r.used -= cap(r.whole[name])
	delete(r.whole, name)
	delete(r.unsent, name)
}

// Create implements Store.
func (r *Remote) Create(name string) (io.WriteCloser, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.release(name)
	return &upload{remote: r, name: name}, nil
}

// upload goes to the bucket once it proves large.
type upload struct {
	remote *Remote
	name   string
	data   []byte // not yet passed on
	file   io.WriteCloser
}

func (u *upload) Write(data []byte) (int, error) {
	if len(u.data)+len(data) < stretchBytes {
		u.data = append(u.data, data...)
		return len(data), nil
	}
	if err := u.pass(); err != nil {
		return 0, err
	}
	n, err := u.file.Write(data)
	return n, u.remote.note(err)
}

func (u *upload) pass() (err error) {
	if u.file == nil {
		u.file, err = u.remote.bucket.Create(u.name)
	}
	if err == nil {
		_, err = u.file.Write(u.data)
	}
	u.data = u.data[:0]
	return u.remote.note(err)
}

func (u *upload) Close() error {
	if u.file == nil && u.remote.hold(u.name, u.data, true) {
		return nil
	}
	return u.finish()
}

func (u *upload) finish() error {
	err := u.pass()
	if u.file == nil {
		return err
	}
	return errors.Join(err, u.remote.note(u.file.Close()))
}

// Flush sends the files that only this machine has. The store may not be in use meanwhile.
func (r *Remote) Flush() error {
	names := slices.Collect(maps.Keys(r.unsent))
	err := crowd.Each(len(names), requestsAtOnce, func(_, i int) error {
		return (&upload{remote: r, name: names[i], data: r.whole[names[i]]}).finish()
	})
	if err != nil {
		return err
	}
	clear(r.unsent)
	return nil
}

// Fetch reads parts that are about to be needed, in place of those of the last call. It reads many at
// once, and neighbours in one request. The store may not be in use meanwhile.
func (r *Remote) Fetch(parts []Part) error {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return p.Words == 0 || r.whole[p.File] != nil })
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Offset-b.Offset) })
	var joined []Part
	for _, p := range parts {
		last := len(joined) - 1
		if last >= 0 && joined[last].File == p.File && p.Offset <= joined[last].Offset+joined[last].Words {
			joined[last].Words = max(joined[last].Words, p.Offset+p.Words-joined[last].Offset)
		} else {
			joined = append(joined, p)
		}
	}
	r.fetched = map[string][]stretch{}
	return crowd.Each(len(joined), requestsAtOnce, func(_, i int) error {
		p := joined[i]
		s, err := r.read(p.File, make([]byte, 8*p.Words), 8*int64(p.Offset))
		r.mu.Lock()
		defer r.mu.Unlock()
		r.fetched[p.File] = append(r.fetched[p.File], s)
		return err
	})
}

// Needs returns what is worth fetching for a task: its offers, and those of its runs that one request would read whole.
func (t *Sift) Needs() (parts []Part) {
	for _, offers := range t.Offers {
		parts = append(parts, offers.Part)
	}
	_, width := t.widths()
	for _, run := range t.Seen {
		if words := run.Entries*width + run.blocks(); 8*words <= stretchBytes {
			parts = append(parts, Part{File: run.File, Words: words})
		}
	}
	return parts
}

// Open implements Store. A file that is missing shows when it is read.
func (r *Remote) Open(name string) (File, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if data, isHeld := r.whole[name]; isHeld {
		return heldFile{bytes.NewReader(data)}, nil
	}
	return &download{remote: r, name: name, fetched: r.fetched[name]}, nil
}

// download reads a file in long stretches.
type download struct {
	remote  *Remote
	name    string
	fetched []stretch
	last    stretch
	buffer  *[stretchBytes]byte
}

var stretchBuffers = sync.Pool{New: func() any { return new([stretchBytes]byte) }}

func (d *download) ReadAt(data []byte, offset int64) (int, error) {
	for _, s := range d.fetched {
		if s.covers(offset, len(data)) {
			return copy(data, s.data[offset-s.offset:]), nil
		}
	}
	if !d.last.covers(offset, len(data)) {
		if err := d.readAround(offset, len(data)); err != nil {
			return 0, err
		}
	}
	if !d.last.covers(offset, len(data)) {
		return 0, io.EOF
	}
	return copy(data, d.last.data[offset-d.last.offset:]), nil
}

func (d *download) readAround(offset int64, size int) (err error) {
	// A look-up in a run may step back a little.
	const behind = 16 << 10
	if size > stretchBytes-behind {
		d.last, err = d.remote.read(d.name, make([]byte, size), offset)
		return err
	}
	if d.buffer == nil {
		d.buffer = stretchBuffers.Get().(*[stretchBytes]byte)
	}
	from := max(offset-behind, 0)
	if d.last.data == nil && offset+int64(size) <= stretchBytes && d.remote.memory > 0 {
		from = 0 // that may be the whole file
	}
	d.last, err = d.remote.read(d.name, d.buffer[:], from)
	if err == nil && from == 0 && len(d.last.data) < min(stretchBytes, d.remote.memory) {
		d.remote.hold(d.name, slices.Clone(d.last.data), false)
	}
	return err
}

func (d *download) Close() error {
	if d.buffer != nil {
		stretchBuffers.Put(d.buffer)
		d.buffer, d.last = nil, stretch{}
	}
	return nil
}

// Remove implements Store. A file that the last checkpoint needs stays.
func (r *Remote) Remove(name string) error {
	r.mu.Lock()
	isSent := !r.unsent[name]
	r.release(name)
	r.mu.Unlock()
	if isSent && !r.spared[name] {
		r.bucket.Discard(name)
	}
	return nil
}

// Resume takes the files that a round's checkpoint needs, and discards the others up to that round. No
// later checkpoint can need those, so this is safe however far another machine has taken the search since.
func (r *Remote) Resume(files map[string]bool, round int) error {
	r.spared = files
	others, err := r.Require(files)
	for _, name := range others {
		if written, isOurs := roundOf(name); isOurs && written <= round {
			r.bucket.Discard(name)
		}
	}
	return err
}

// Require fails unless some files are all there, and returns the bucket's others.
func (r *Remote) Require(files map[string]bool) (others []string, err error) {
	names, err := r.bucket.List()
	if err != nil {
		return nil, r.note(err)
	}
	missing := maps.Clone(files)
	for _, name := range names {
		delete(missing, name)
		if !files[name] {
			others = append(others, name)
		}
	}
	for name := range missing {
		if !r.unsent[name] {
			return nil, damaged(name)
		}
	}
	return others, nil
}
