// Package store keeps the files of runs in a folder or a bucket.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/fileblob" // for file://
	_ "gocloud.dev/blob/s3blob"   // for s3://
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"
)

// Store is what --store names.
type Store struct{ bucket *blob.Bucket }

// Open checks that the store can be reached. Its errors never quote the address, which may hold a secret.
func Open(ctx context.Context, address string) (*Store, error) {
	driverURL, err := forDriver(address)
	if err != nil {
		return nil, err
	}
	bucket, err := blob.OpenBucket(ctx, driverURL)
	if err != nil {
		return nil, fmt.Errorf("--store: %w", plain(err))
	}
	s := &Store{bucket}
	if _, err := s.Files(ctx, "lockstep-none").list(); err != nil {
		return nil, errors.Join(fmt.Errorf("--store: %w", plain(err)), bucket.Close())
	}
	return s, nil
}

// Close releases the store's connections.
func (s *Store) Close() error { return s.bucket.Close() }

var anyURL = regexp.MustCompile(`\w+://\S*`)

// plain takes URLs out of an error. It drops its chain too, lest a connection's io.EOF be taken for the end of a file.
func plain(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(anyURL.ReplaceAllString(err.Error(), "(the store)"))
}

// A request that hangs must end, so that its work can be tried again. A large file is written as it is made.
const (
	requestLimit = 5 * time.Minute
	writeLimit   = time.Hour
)

// Files are those of a store whose names start with a prefix. They are a model.Bucket.
type Files struct {
	ctx      context.Context
	bucket   *blob.Bucket
	prefix   string
	removals errgroup.Group
}

// Files returns a view that can be used until ctx ends.
func (s *Store) Files(ctx context.Context, prefix string) *Files {
	const removalsAtOnce = 64
	f := &Files{ctx: ctx, bucket: s.bucket, prefix: prefix}
	f.removals.SetLimit(removalsAtOnce)
	return f
}

// Create starts a file, which appears whole once Close has succeeded.
func (f *Files) Create(name string) (io.WriteCloser, error) {
	// The store may still carry out a write that was cut off, after its writer has tidied up. So it gets time to finish.
	ctx, abort := context.WithTimeout(context.WithoutCancel(f.ctx), writeLimit)
	unwatch := context.AfterFunc(f.ctx, func() { time.AfterFunc(time.Minute, abort) })
	cancel := func() {
		unwatch()
		abort()
	}
	options := &blob.WriterOptions{ContentType: "application/octet-stream", DisableContentTypeDetection: true}
	file, err := f.bucket.NewWriter(ctx, f.prefix+name, options)
	if err != nil {
		cancel()
		return nil, plain(err)
	}
	return &newFile{file, cancel}, nil
}

type newFile struct {
	file   *blob.Writer
	cancel context.CancelFunc
}

func (n *newFile) Write(data []byte) (int, error) {
	written, err := n.file.Write(data)
	return written, plain(err)
}

func (n *newFile) Close() error {
	defer n.cancel()
	return plain(n.file.Close())
}

// Write makes a file.
func (f *Files) Write(name string, data []byte) error {
	file, err := f.Create(name)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func readError(err error) error {
	if gcerrors.Code(err) == gcerrors.NotFound {
		return fs.ErrNotExist
	}
	return plain(err)
}

// Read returns a whole file, or fs.ErrNotExist.
func (f *Files) Read(name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(f.ctx, requestLimit)
	defer cancel()
	data, err := f.bucket.ReadAll(ctx, f.prefix+name)
	return data, readError(err)
}

// ReadAt gives fs.ErrNotExist for a file that is missing, and io.EOF if the file ends before data is full.
func (f *Files) ReadAt(name string, data []byte, offset int64) (int, error) {
	ctx, cancel := context.WithTimeout(f.ctx, requestLimit)
	defer cancel()
	file, err := f.bucket.NewRangeReader(ctx, f.prefix+name, offset, int64(len(data)), nil)
	if err != nil {
		// S3 refuses a range that starts past the end, and gocloud has no code for that.
		about, aboutErr := f.bucket.Attributes(ctx, f.prefix+name)
		if aboutErr == nil && about.Size <= offset {
			return 0, io.EOF
		}
		return 0, readError(err)
	}
	defer file.Close()
	there := min(int64(len(data)), max(file.Size()-offset, 0))
	n, err := io.ReadFull(file, data[:there])
	if err == nil && n < len(data) {
		return n, io.EOF
	}
	return n, plain(err)
}

// Has reports whether a file is there.
func (f *Files) Has(name string) (bool, error) {
	ctx, cancel := context.WithTimeout(f.ctx, requestLimit)
	defer cancel()
	has, err := f.bucket.Exists(ctx, f.prefix+name)
	return has, plain(err)
}

// Remove removes a file, if it is there.
func (f *Files) Remove(name string) error {
	ctx, cancel := context.WithTimeout(f.ctx, requestLimit)
	defer cancel()
	err := f.bucket.Delete(ctx, f.prefix+name)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return nil
	}
	return plain(err)
}

// Discard removes a file in the background.
func (f *Files) Discard(name string) { f.removals.Go(func() error { return f.Remove(name) }) }

// Wait returns once the discarded files are gone, or with the first error in removing one.
func (f *Files) Wait() error { return f.removals.Wait() }

// List returns the names of the files.
func (f *Files) List() (names []string, err error) {
	_ = f.Wait() // what could not be removed is listed
	// fileblob fails if a file is removed while it lists the folder, as when two machines tidy up.
	const tries, pause = 20, 100 * time.Millisecond
	for range tries {
		if names, err = f.list(); gcerrors.Code(err) != gcerrors.NotFound {
			break
		}
		time.Sleep(pause)
	}
	return names, plain(err)
}

func (f *Files) list() (names []string, err error) {
	ctx, cancel := context.WithTimeout(f.ctx, writeLimit)
	defer cancel()
	for list := f.bucket.List(&blob.ListOptions{Prefix: f.prefix}); ; {
		file, err := list.Next(ctx)
		if err == io.EOF { //nolint:errorlint // a wrapped one is a broken connection, not the end of the list
			return names, nil
		}
		if err != nil {
			return nil, err
		}
		names = append(names, strings.TrimPrefix(file.Key, f.prefix))
	}
}

// Clear removes all the files.
func (f *Files) Clear() error {
	names, err := f.List()
	for _, name := range names {
		f.Discard(name)
	}
	return errors.Join(err, f.Wait())
}
