package disk

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A checkpoint is a line with the format's version, a line with a checksum, and what the search put in it.
// None of these methods may run while the folder is in use as a Store.
const (
	// CheckpointName is the file that names all others.
	CheckpointName = "lockstep.checkpoint"
	draftName      = CheckpointName + ".new"
	heading        = "lockstep checkpoint, format "
	// Format changes with the layout of any file, the hashes, and the order in which a search meets states.
	Format = "2"
)

func checksumLine(content []byte) []byte { return fmt.Appendf(nil, "%x", sha256.Sum256(content)) }

// Load returns the content of the last checkpoint, or nil if there is none.
func (f *Folder) Load() ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(f.path, CheckpointName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	checksum, content, _ := bytes.Cut(rest, []byte("\n"))
	format, isOurs := bytes.CutPrefix(first, []byte(heading))
	switch {
	case isOurs && string(format) != Format:
		return nil, fmt.Errorf("the checkpoint has format version %.20q, but this Lockstep reads only version %s", format, Format)
	case !isOurs || !bytes.Equal(checksum, checksumLine(content)):
		return nil, damaged(CheckpointName)
	}
	return content, nil
}

// Resume takes the files that the loaded checkpoint needs, and removes those that were written after it.
func (f *Folder) Resume(files map[string]bool) error {
	for name := range files {
		if _, err := os.Stat(filepath.Join(f.path, name)); err != nil {
			return orDamaged(name, err)
		}
	}
	f.saved = files
	return f.sweep(nil)
}

// Save makes a checkpoint that needs some files, and removes all others. Wherever it fails
// or the machine stops, the folder has either the last checkpoint or this one, whole.
func (f *Folder) Save(content []byte, files map[string]bool) error {
	if f.unsynced != nil {
		return f.unsynced
	}
	// If the disk has just filled up, this makes room.
	if err := f.sweep(files); err != nil {
		return err
	}
	for name := range files {
		if err := f.persist(name); err != nil {
			return err
		}
	}
	data := fmt.Appendf(nil, "%s%s\n%s\n%s", heading, Format, checksumLine(content), content)
	if err := errors.Join(f.writeThrough(draftName, data), syncFolder(f.path)); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(f.path, draftName), filepath.Join(f.path, CheckpointName)); err != nil {
		return err
	}
	if err := syncFolder(f.path); err != nil {
		// Either checkpoint may be the one that lasts.
		for name := range f.saved {
			files[name] = true
		}
		f.saved = files
		return err
	}
	f.saved = files
	return f.sweep(nil)
}

// persist returns once a file would survive a power cut.
func (f *Folder) persist(name string) error {
	if f.saved[name] {
		return nil
	}
	if data, isHeld := f.held[name]; isHeld {
		err := f.writeThrough(name, data)
		if err == nil {
			f.release(name)
		}
		return err
	}
	file, err := os.OpenFile(filepath.Join(f.path, name), os.O_WRONLY, 0)
	if err != nil {
		return orDamaged(name, err)
	}
	f.unsynced = file.Sync()
	return errors.Join(f.unsynced, file.Close())
}

func (f *Folder) writeThrough(name string, data []byte) error {
	file, err := f.create(name)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// Revert removes what was written since the last checkpoint.
func (f *Folder) Revert() error { return f.sweep(nil) }

// Clear removes the checkpoint and its files. The empty file that is locked stays, as another search may have it open.
func (f *Folder) Clear() error {
	for _, name := range []string{CheckpointName, draftName} {
		if err := os.Remove(filepath.Join(f.path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	f.saved = nil
	return f.sweep(nil)
}
