package run

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/lockstep/lockstep/cluster/internal/store"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/model"
)

// Job is what a run is to check. It is kept in the store, and never in Temporal.
type Job struct {
	Spec  *model.Sealed
	Style cli.Style

	NoDeadlock      bool
	Seed            uint64
	CheckpointEvery time.Duration
	Timeout         time.Duration // 0 for none
	Started         time.Time
}

// jobFile is written first and removed first, so without it a run is over.
const jobFile = "job"

func (s *Site) files(ctx context.Context, run string) *store.Files {
	return s.store.Files(ctx, "lockstep-run-"+run+".")
}

// answers has a run's answer, if that is too large for Temporal.
func (s *Site) answers(ctx context.Context, run string) *store.Files {
	return s.store.Files(ctx, "lockstep-answer-"+run+".")
}

func (s *Site) removeFiles(ctx context.Context, run string) error {
	files := s.files(ctx, run)
	if err := files.Remove(jobFile); err != nil {
		return err
	}
	return files.Clear()
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func pack[T any](value T) ([]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zip).Encode(value), zip.Close())
	return packed.Bytes(), err
}

func unpack[T any](packed []byte) (*T, error) {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	value := new(T)
	return value, json.NewDecoder(zip).Decode(value)
}

var errDamagedJob = errors.New("the file that holds the spec is damaged")

func errNoJob(run string) error {
	return fmt.Errorf("the file that holds the spec of run %s is missing: it was removed, or --store is not the run's", run)
}

func (s *Site) readJob(ctx context.Context, run runID) (*Job, error) {
	packed, err := s.files(ctx, run.Name).Read(jobFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errNoJob(run.Name)
	case err != nil:
		return nil, err
	case digestOf(packed) != run.Digest:
		return nil, errDamagedJob
	}
	return unpack[Job](packed)
}

// ending is a run's answer: packed, or else in a file that is named by its digest.
type ending struct {
	Packed []byte
	Digest string
}

func (s *Site) writeAnswer(ctx context.Context, run string, answer *cli.Answer) (*ending, error) {
	const mostInHistory = 128 << 10
	packed, err := pack(answer)
	if err != nil || len(packed) <= mostInHistory {
		return &ending{Packed: packed}, err
	}
	digest := digestOf(packed)
	return &ending{Digest: digest}, s.answers(ctx, run).Write(digest, packed)
}

func (s *Site) readAnswer(ctx context.Context, run string, end ending) (*cli.Answer, error) {
	if end.Digest == "" {
		return unpack[cli.Answer](end.Packed)
	}
	packed, err := s.answers(ctx, run).Read(end.Digest)
	if errors.Is(err, fs.ErrNotExist) || err == nil && digestOf(packed) != end.Digest {
		return nil, fmt.Errorf("the answer of run %s is missing or damaged; one so large is removed once it has been shown", run)
	}
	if err != nil {
		return nil, err
	}
	return unpack[cli.Answer](packed)
}
