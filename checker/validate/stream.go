package validate

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/lockstep/lockstep/internal/textfile"
)

// entries parses the log ahead of the search, on a core of its own. It ends early if ctx does.
func (v *vocabulary) entries(ctx context.Context, log io.Reader) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		b := &batcher{ctx: ctx, log: log, full: make(chan []*entry, 4)}
		go b.parseAll(v)
		for {
			var batch []*entry
			select {
			case batch = <-b.full:
			case <-ctx.Done():
			}
			if batch == nil {
				return
			}
			for _, e := range batch {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// batcher hands over entries many at a time, but keeps none back while it waits for more of the log.
type batcher struct {
	ctx   context.Context
	log   io.Reader
	batch []*entry
	full  chan []*entry
}

func (b *batcher) parseAll(v *vocabulary) {
	defer close(b.full)
	defer b.flush()
	lines := textfile.NewLines(bufio.NewReaderSize(b, 16<<10))
	for lines.Scan() && lines.Err() == nil {
		e := &entry{line: lines.Number()}
		b.batch = append(b.batch, e)
		if err := v.parse(lines.Bytes(), e); err != nil {
			e.err = fmt.Errorf("line %d: %w", e.line, err)
			return
		}
	}
	if err := lines.Err(); err != nil {
		b.batch = append(b.batch, &entry{err: err})
	}
}

func (b *batcher) Read(p []byte) (int, error) {
	b.flush()
	if b.ctx.Err() != nil {
		return 0, b.ctx.Err()
	}
	return b.log.Read(p)
}

func (b *batcher) flush() {
	if len(b.batch) > 0 {
		select {
		case b.full <- b.batch:
		case <-b.ctx.Done():
		}
		b.batch = make([]*entry, 0, len(b.batch))
	}
}
