package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"loadcast/pipeline/partition"
)

// fetchBytes is what one fetch asks for. A broker sends a larger batch whole.
const fetchBytes = 1 << 20

// A fetch costs as much as some dozens of events, so a busy partition is read in batches that are this far apart. The
// broker does the waiting, which spares the worker a wake-up.
const urgentPace, relaxedPace = 20 * time.Millisecond, 100 * time.Millisecond

// Batch is the outcome of one fetch. It and its records' bytes are valid until the next.
type Batch struct {
	// Entries are the committed records at or after the offset asked for, in order.
	Entries []partition.Entry
	// Next is the offset to fetch next. It passes over gaps, transaction markers and aborted records, so it can
	// advance in a batch without records.
	Next int64
	// End is the high watermark, or the start of the oldest open transaction. The reader has caught up when
	// Next >= End.
	End int64
	// HighWatermark is past End while records wait behind an open transaction.
	HighWatermark int64
}

// RangeError reports an offset outside a partition's log: expired if below First, else past End.
type RangeError struct {
	Topic              string
	Partition          int
	Offset, First, End int64
}

func (e *RangeError) Error() string {
	return fmt.Sprintf("offset %d is outside %s/%d, which runs from %d to %d", e.Offset, e.Topic, e.Partition, e.First, e.End)
}

// Fetcher reads one partition, with no allocation per record. One goroutine calls it.
type Fetcher struct {
	// OnThrottle, if set, is told of each wait that a quota imposed.
	OnThrottle func(time.Duration)
	// Relaxed, if set, reports whether nobody is waiting for the records, so that larger batches will do.
	Relaxed func() bool

	cluster   *Cluster
	topic     string
	partition int
	reply     []byte
	parser    parser
	// gatherUntil is when the next batch of a busy partition is due.
	gatherUntil time.Time
}

// NewFetcher returns a fetcher for the partition.
func NewFetcher(cluster *Cluster, topic string, partition int) *Fetcher {
	return &Fetcher{cluster: cluster, topic: topic, partition: partition}
}

// Fetch asks for the records from offset on. It returns as soon as there are any, and otherwise with an empty batch
// after at most wait. At the end of a busy partition it lets records gather first. It waits out a quota. The error is a
// *[RangeError], [ErrNoTopic], or another that [Retryable] classifies; the fetcher stays usable. Fetch never skips a
// record that it cannot read.
func (f *Fetcher) Fetch(ctx context.Context, offset int64, wait time.Duration) (*Batch, error) {
	asked, pace := time.Now(), urgentPace
	if f.Relaxed != nil && f.Relaxed() {
		pace = relaxedPace
	}
	want := fetchWant{offset: offset, wait: wait, minBytes: 1}
	gathering := asked.Before(f.gatherUntil)
	if gathering {
		want.wait, want.minBytes = min(f.gatherUntil.Sub(asked), wait), fetchBytes
	}
	batch, err := f.fetch(ctx, want)
	if f.gatherUntil = (time.Time{}); err == nil {
		if busy := len(batch.Entries) > 0 && (gathering || time.Since(asked) < pace); busy && batch.Next >= batch.End {
			f.gatherUntil = time.Now().Add(pace)
		}
		return batch, nil
	}
	if errors.Is(err, kafka.OffsetOutOfRange) {
		return nil, f.outOfRange(ctx, offset)
	}
	if _, unrouted := errors.AsType[*fetch.Error](err); unrouted {
		// The transport's metadata may be older than the topic.
		if _, err = f.cluster.Partitions(ctx, f.topic); err == nil {
			if batch, err = f.fetch(ctx, want); err == nil {
				return batch, nil
			}
		}
	}
	return nil, fmt.Errorf("fetch %s/%d at offset %d: %w", f.topic, f.partition, offset, err)
}

func (f *Fetcher) fetch(ctx context.Context, want fetchWant) (*Batch, error) {
	for {
		if batch, err := f.fetchOnce(ctx, want); !errors.Is(err, kafka.ThrottlingQuotaExceeded) {
			return batch, err
		}
	}
}

func (f *Fetcher) fetchOnce(ctx context.Context, want fetchWant) (*Batch, error) {
	ctx, cancel := context.WithTimeout(ctx, want.wait+requestTimeout)
	defer cancel()
	call := newFetchCall(ctx, f.topic, f.partition, want, f.reply)
	if _, err := f.cluster.transport.RoundTrip(ctx, f.cluster.client.Addr, call); err != nil {
		f.reply = nil // an abandoned call may still write to it
		return nil, err
	}
	f.reply = call.reply
	if call.throttled > 0 && f.OnThrottle != nil {
		f.OnThrottle(call.throttled)
	}
	reply, err := parseReply(call.reply, call.version)
	if err != nil {
		return nil, err
	}
	return f.parser.parse(reply, want.offset)
}

func (f *Fetcher) outOfRange(ctx context.Context, offset int64) error {
	first, end, err := f.cluster.Offsets(ctx, f.topic, f.partition)
	if err != nil {
		return err
	}
	if first <= offset && offset <= end { // a new leader has caught up since it refused
		return fmt.Errorf("fetch %s/%d at offset %d: %w", f.topic, f.partition, offset, kafka.OffsetNotAvailable)
	}
	return &RangeError{f.topic, f.partition, offset, first, end}
}
