// Package file reads events from files, in time order.
//
// The format of a file follows from its content: a table with any usual separator, JSON, line protocol, Prometheus
// text, OTLP, Arrow, Parquet, a fio latency log, Darshan DXT text or the output of sadf -d, each plain or gzip.
//
// Every file is read twice. The first pass finds out whether it is in time order and how it spells numbers and dates,
// so that an ambiguous file is refused before any event is given out. The second pass yields the events:
// straight from the files if all are in order, and through an external sort if not.
package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"loadcast/internal/spool"
	"loadcast/pipeline"
	"loadcast/sources/decode"
)

// Options supplies what files may lack. The zero value is ready.
type Options struct {
	// Input holds the time zone, mappings and limits.
	Input decode.Settings
	// Host and Kind are those of rows that name none. In Host, {file} stands for the file's name without its
	// folder and extension.
	Host, Kind string
	// Columns names the columns of a table: all by position, or some as field=heading.
	Columns []string
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Log, if set, is told of assumptions, and of skipped rows at a limited rate.
	Log *slog.Logger
	// Progress, if set, is called often, and from several goroutines.
	Progress func(stage string, done, total int64)
}

// maxOpenFiles is the most files that are merged directly. More are sorted, one open file at a time.
const maxOpenFiles = 128

// reading is one call of Read.
type reading struct {
	Options
	inputs  []*input
	size    int64
	counts  Counts
	skips   *SkipLog
	noticed map[string]bool
}

// Read calls yield with every event of the files, by time. Events of equal time keep the order of the files and
// of their rows, except that a file which is newest first throughout is taken from the bottom up. The event is
// valid only during the call, and an error of yield is returned as it is.
//
// A bad row is counted and skipped. A file that cannot be read, is ambiguous or has no usable event is an error,
// which comes before the first event.
func Read(ctx context.Context, paths []string, o Options, yield func(*pipeline.Event) error) (Counts, error) {
	r := newReading(o)
	defer func() {
		for _, in := range r.inputs {
			in.close()
		}
	}()
	for _, path := range paths {
		in, err := openInput(ctx, path, o.Stdin)
		r.inputs = append(r.inputs, in)
		if err == nil {
			err = in.expandColumnar(ctx)
		}
		if err != nil {
			return r.counts, fmt.Errorf("%s: %w", in.name, err)
		}
		r.size += in.size
	}
	err := r.checkAll(ctx)
	switch {
	case err != nil:
	case len(paths) <= maxOpenFiles && !slices.ContainsFunc(r.inputs, func(in *input) bool { return in.order.falls > 0 }):
		err = r.mergeFiles(ctx, yield)
	default:
		err = r.sortFiles(ctx, yield)
	}
	return r.counts, err
}

func newReading(o Options) *reading {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Progress == nil {
		o.Progress = func(string, int64, int64) {}
	}
	o.Input.MaxRecordBytes = cmp.Or(o.Input.MaxRecordBytes, decode.Defaults().MaxRecordBytes)
	return &reading{Options: o, skips: NewSkipLog(o.Log), noticed: map[string]bool{}}
}

func (r *reading) checkAll(ctx context.Context) error {
	advance := meter("checking", r.size, r.Progress)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	errs := make([]error, len(r.inputs))
	for i, in := range r.inputs {
		group.Go(func() error {
			errs[i] = r.firstPass(ctx, in, advance)
			return nil
		})
	}
	_ = group.Wait() // the error to report is that of the first file, not the quickest
	return cmp.Or(errs...)
}

var errStopped = errors.New("stopped")

func (r *reading) mergeFiles(ctx context.Context, yield func(*pipeline.Event) error) error {
	advance := meter("reading", r.size, r.Progress)
	var streams []spool.Stream[pipeline.Event]
	for i, in := range r.inputs {
		var err error
		next, stop := iter.Pull(func(give func(*pipeline.Event) bool) {
			err = r.read(ctx, in, advance, func(e *pipeline.Event) error {
				if !give(e) {
					return errStopped
				}
				return nil
			})
		})
		defer stop()
		streams = append(streams, func() (*pipeline.Event, int64, error) {
			e, _ := next()
			return e, int64(i), err
		})
	}
	return spool.Merge(streams, func(e *pipeline.Event) int64 { return e.Time }, yield)
}

func (r *reading) sortFiles(ctx context.Context, yield func(*pipeline.Event) error) error {
	advance := meter("sorting", r.size, r.Progress)
	s := spool.New()
	defer s.Close()
	var taken int64
	for _, in := range r.inputs {
		rank, step := taken, int64(1)
		if in.order.falls > 0 && in.order.rises == 0 {
			rank, step = taken+in.order.events+1, -1
		}
		err := r.read(ctx, in, advance, func(e *pipeline.Event) error {
			rank += step
			return s.AddRanked(e, rank)
		})
		if err != nil {
			return err
		}
		taken += in.order.events
	}
	return s.Replay(ctx, yield, func(done, total int64) { r.Progress("reading", done, total) })
}

// read is the second pass of a file, which counts and logs.
func (r *reading) read(ctx context.Context, in *input, advance func(int), emit func(*pipeline.Event) error) error {
	p := &pass{reading: r, ctx: ctx, in: in, emit: emit}
	defer func() { r.counts.add(p.counts) }()
	return p.run(advance)
}
