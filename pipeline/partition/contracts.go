// Package partition runs one partition of the input and keeps its state consistent with its offset.
//
// A checkpoint is four steps, always in this order: stop between two records, flush the sink, append a snapshot
// of the state at that cut to the [Store], commit the offset. Any whole snapshot, even that of a worker which has lost
// the partition, is therefore the result of a prefix of the log whose output is stored, and continuing from it neither
// skips nor repeats a record. docs/internals/snapshot.md has the layout.
package partition

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"loadcast/pipeline"
)

// Entry is a record with its place in a [Log].
type Entry struct {
	pipeline.Record
	Offset int64
}

// Batch is the outcome of one [Log.Read].
type Batch struct {
	// Entries rise in offset, perhaps with gaps. They are valid until the next Read.
	Entries []Entry
	// Next is where to read on, and End the offset after the log's last record.
	Next, End int64
}

// ErrOutOfRange is the error of [Log.Read] for an offset that the log does not span.
var ErrOutOfRange = errors.New("offset is out of range")

// Log is one partition of a topic. Like [Store] and [Committer], it waits out passing faults by itself for as long
// as the context allows, so any error but [ErrOutOfRange] ends the run.
type Log interface {
	// Bounds returns the first offset held and the one after the last.
	Bounds(ctx context.Context) (start, end int64, err error)
	// Read returns records from offset on. At the log's end it waits under a second for more.
	Read(ctx context.Context, offset int64) (Batch, error)
	// Release says that no owner will read below offset again. A log may delete those records. It is called
	// concurrently with Read.
	Release(ctx context.Context, offset int64)
}

// Store is the log that holds a partition's snapshots. Only Release may remove its records.
type Store interface {
	Log
	// Append returns once the value is durable. A retry may leave further copies, at any later time.
	Append(ctx context.Context, value []byte) (offset int64, err error)
}

// NoCommit is the committed offset of a partition that has none.
const NoCommit = -1

// Committer records which snapshot counts.
type Committer interface {
	// Commit succeeds only while the caller owns the partition, and no other owner has committed since its run began.
	Commit(ctx context.Context, offset int64) error
}

// Relayed is implemented by the decoder of a log that an earlier stage fills. Unlike other decoders it has state,
// which is saved with the operator's. It sets each event's Sent itself, to the timestamp of the original record.
type Relayed interface {
	// Save appends the state.
	Save(snapshot []byte) []byte
	// Restore replaces the state; with no bytes, by the initial one.
	Restore(snapshot []byte) error
	// Behind reports whether that stage was catching up when it wrote the last record decoded.
	Behind() bool
}

// Prefetcher is an operator that is faster if it is shown the events that it will be given next.
type Prefetcher interface {
	// Prefetch changes no state, and does not keep the events.
	Prefetch(events []pipeline.Event)
}

// Postponer is an operator that does less for its summaries while they are not urgent.
type Postponer interface {
	// Behind is told, ahead of each batch, how many records of the log come after it.
	Behind(records int64)
	// SummariesWaiting reports whether another Summarize would yield more, even with no further event.
	SummariesWaiting() bool
}

// Streamer is an operator whose state is saved and restored a piece at a time, in place of Save and Restore. A checkpoint
// then takes neither a long pause nor a second copy of the state.
type Streamer interface {
	// Cut begins a snapshot of the present state, which later events do not alter. Its bytes go to emit during this call
	// and later ones of any method, until CopyNext has returned false. Emit does not keep them, and may block.
	Cut(emit func([]byte))
	// CopyNext emits a little more of it, and returns false once it is whole.
	CopyNext() bool
	// Passes counts the times that the operator has had to go through all of its state, and so to emit all that was left
	// of a snapshot at once. A large state is cut just after one.
	Passes() int
	// RestoreFrom is Restore for a stream.
	RestoreFrom(stream io.Reader) (notes []string, err error)
}

// Observer is told what the loop does, from the loop's goroutine.
type Observer interface {
	// Refused reports a record that the decoder refused in whole or in part. The entry is valid during the call.
	Refused(entry *Entry, refusal *pipeline.Refusal)
	// Dropped reports an event that the operator did not use, found while processing the record at offset.
	Dropped(offset int64, drop *pipeline.Drop)
	// Advanced follows the restore and each batch, ahead of any checkpoint that covers it. It may block. An error
	// ends the run with no further checkpoint.
	Advanced(ctx context.Context, p Progress) error
}

// Progress is where a partition stands.
type Progress struct {
	// Records and Events count the batch.
	Records, Events int
	// Expired counts the offsets passed over because of [Config.AcceptLostInput].
	Expired int64
	// Next is the first offset not processed, and End the log's end.
	Next, End int64
	// RecordTime is the timestamp of the last record processed, in Unix nanoseconds, or 0.
	RecordTime int64
	Series     int
	// Checkpoints counts those of this run. Checkpointed is the latest time at which the stored snapshot was
	// known to hold everything processed, and SnapshotBytes its size.
	Checkpoints   int
	Checkpointed  time.Time
	SnapshotBytes int
	// Interval is the present time between checkpoints.
	Interval time.Duration
}

// Config describes one run of one partition.
type Config struct {
	Topic string
	// Partition is one of the topic's Partitions.
	Partition, Partitions int
	Input                 Log
	Store                 Store
	Committer             Committer
	// ReuseChunks says that Store.Append never touches a value once it has returned, so its memory can serve again.
	ReuseChunks bool
	// Committed is the group's offset when the partition was assigned, or [NoCommit].
	Committed int64

	Decoder     pipeline.Decoder
	NewOperator func() (pipeline.Operator, error)
	// Sink and Watchers are closed when the run ends.
	Sink     pipeline.Sink
	Watchers []pipeline.Watcher
	Observer Observer
	Log      *slog.Logger

	// Interval is the time between checkpoints, and Grace the time that the last one may take.
	Interval, Grace time.Duration
	// Pace chooses the interval if that is 0.
	Pace Pace
	// Each of these turns a stop into a warning.
	AcceptLostInput, AcceptLostState, AcceptGrownTopic bool
}

// Reasons for which [Run] stops until someone decides how to go on. It also returns
// [pipeline.ErrSettingsChanged] and [pipeline.ErrNewerSnapshot].
var (
	ErrLostInput  = errors.New("input is lost")
	ErrLostState  = errors.New("no usable snapshot")
	ErrGrownTopic = errors.New("the topic's partition count changed")
	ErrOtherTopic = errors.New("the group's state belongs to another topic")
)
