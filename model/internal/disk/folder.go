package disk

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
)

// Kind is what a file holds, and ends its name.
type Kind string

// The kinds.
const (
	States     Kind = "states"
	Candidates Kind = "candidates"
	Fates      Kind = "fates"
	Seen       Kind = "seen"
	Edges      Kind = "edges"
	// Only a Bucket has these.
	Orders     Kind = "orders"
	Replies    Kind = "replies"
	Checkpoint Kind = "checkpoint"
)

// Name names a file of a task. search is 16 hexadecimal digits that tell one search from another.
func Name(search string, round, task int, kind Kind) string {
	return "lockstep-" + search + "-" + strconv.Itoa(round) + "-" + strconv.Itoa(task) + "." + string(kind)
}

var roundInName = regexp.MustCompile(`^lockstep-[0-9a-f]{16}-(\d+)-\d+\.[a-z]+`)

// roundOf returns the round in a name that starts with one of Name's.
func roundOf(name string) (round int, isOurs bool) {
	match := roundInName.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	round, err := strconv.Atoi(match[1])
	return round, err == nil
}

// ours matches what Name returns. Nothing else in a folder is ever removed, but for the checkpoint.
var ours = regexp.MustCompile(`^lockstep-[0-9a-f]{16}-\d+-\d+\.(states|candidates|fates|seen|edges)$`)

const (
	lockName  = "lockstep.lock"
	smallFile = 64 << 10
)

// Folder is a Store on a local disk, which one search has to itself. Small files stay
// in memory until a checkpoint needs them, so a narrow search seldom waits for the disk.
type Folder struct {
	path string
	lock *os.File

	mu    sync.Mutex
	held  map[string][]byte // small files that are not on the disk
	room  int               // bytes, for more of those
	saved map[string]bool   // the files that the last checkpoint needs

	// unsynced is why a file did not reach the disk. The system may then drop its data and report
	// success the next time, so no later checkpoint may take the place of the last.
	unsynced error
}

// OpenFolder makes a folder if need be, and locks it. It may hold so many bytes of files in memory.
func OpenFolder(path string, memory int) (*Folder, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(path, lockName), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	err = tryLock(lock)
	switch {
	case errors.Is(err, errLocked):
		return nil, errors.Join(fmt.Errorf("another search is using %s", path), lock.Close())
	case err != nil:
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", path, err), lock.Close())
	}
	return &Folder{path: path, lock: lock, held: map[string][]byte{}, room: memory}, nil
}

// Close lets another search use the folder.
func (f *Folder) Close() error { return f.lock.Close() }

// create makes a file that only its owner can read, as states may hold what the spec read from its environment.
func (f *Folder) create(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(f.path, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}

// Create implements Store.
func (f *Folder) Create(name string) (io.WriteCloser, error) {
	f.release(name)
	return &newFile{folder: f, name: name}, nil
}

// newFile goes to the disk once it proves large.
type newFile struct {
	folder *Folder
	name   string
	data   []byte
	file   *os.File
	buffer *bufio.Writer
}

func (n *newFile) Write(data []byte) (int, error) {
	if n.file == nil && len(n.data)+len(data) <= smallFile {
		n.data = append(n.data, data...)
		return len(data), nil
	}
	if err := n.spill(); err != nil {
		return 0, err
	}
	return n.buffer.Write(data)
}

func (n *newFile) spill() (err error) {
	if n.file != nil {
		return nil
	}
	if n.file, err = n.folder.create(n.name); err != nil {
		return err
	}
	n.buffer = bufio.NewWriter(n.file)
	_, err = n.buffer.Write(n.data)
	return err
}

func (n *newFile) Close() error {
	if n.file == nil && n.folder.hold(n.name, n.data) {
		return nil
	}
	err := n.spill()
	if n.file == nil {
		return err
	}
	// The buffer keeps the first error of a write for Flush.
	return errors.Join(n.buffer.Flush(), n.file.Close())
}

func (f *Folder) hold(name string, data []byte) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if cap(data) > f.room {
		return false
	}
	f.held[name] = data
	f.room -= cap(data)
	return true
}

// release drops a file from memory, and reports whether it was there.
func (f *Folder) release(name string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	data, isHeld := f.held[name]
	delete(f.held, name)
	f.room += cap(data)
	return isHeld
}

type heldFile struct{ *bytes.Reader }

func (heldFile) Close() error { return nil }

// Open implements Store.
func (f *Folder) Open(name string) (File, error) {
	f.mu.Lock()
	data, isHeld := f.held[name]
	f.mu.Unlock()
	if isHeld {
		return heldFile{bytes.NewReader(data)}, nil
	}
	return os.Open(filepath.Join(f.path, name))
}

// Remove implements Store. A file that the last checkpoint needs stays until the next.
func (f *Folder) Remove(name string) error {
	if f.release(name) || f.saved[name] {
		return nil
	}
	return orDamaged(name, os.Remove(filepath.Join(f.path, name)))
}

// sweep removes our files, but for those that the last checkpoint needs and some others.
func (f *Folder) sweep(spared map[string]bool) error {
	for name := range f.held {
		if !spared[name] && !f.saved[name] {
			f.release(name)
		}
	}
	entries, err := os.ReadDir(f.path)
	for _, entry := range entries {
		if name := entry.Name(); ours.MatchString(name) && !spared[name] && !f.saved[name] {
			err = errors.Join(err, os.Remove(filepath.Join(f.path, name)))
		}
	}
	return err
}
