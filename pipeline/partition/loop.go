package partition

import (
	"context"
	"errors"
	"fmt"
	"time"

	"loadcast/pipeline"
)

const (
	// decodeAhead is how many events are decoded before the first is processed, for a [Prefetcher].
	decodeAhead = 128
	// writeResults is how many results gather before the sink gets them: few enough to be still in the cache.
	writeResults = 128
	// maxTimestampLead is how far in the future a record's timestamp is believed, as by Kafka 4's brokers. An operator
	// takes what has earlier timestamps for old data, and would else never follow a host whose clock is put right.
	maxTimestampLead = int64(time.Hour)
	// liveWithin is how lately a partition must have reached its end to count as live.
	liveWithin = 5 * time.Second
	// catchUpSummaries is the time between summaries while catching up.
	catchUpSummaries = 10 * time.Second
	// briefWait is a wait for input that leaves no time to spare.
	briefWait = 20 * time.Millisecond
	// maxSpareTime is the longest that a live partition spends on summaries that were put off, before it reads again.
	maxSpareTime = 250 * time.Millisecond
)

type loop struct {
	Config
	operator pipeline.Operator
	relayed  Relayed
	events   []pipeline.Event
	offsets  []int64 // of each event's record
	out      pipeline.Output

	// next is the first offset not processed, and end the log's end when last seen.
	next, end  int64
	last       fingerprint
	recordTime int64
	// expired counts the offsets passed over since the last report.
	expired int64

	// saved is the snapshot last committed or restored. unsavedDecision says that the state has changed since by
	// more than processing input.
	saved           *manifest
	unsavedDecision bool
	upload          *upload
	checkpoints     int
	checkpointed    time.Time
	schedule        schedule

	live                            bool
	caughtUp, relayBehind, lastSync time.Time
}

// Run restores the partition and processes it until ctx ends. It then tries a last checkpoint and returns nil:
// missing that one costs only replay.
func Run(ctx context.Context, c Config) error {
	// Work in hand outlives ctx by the grace period, so that the loop stops between two records.
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(c.Grace):
			cancel()
		case <-work.Done():
		}
	})()
	l := &loop{Config: c}
	l.relayed, _ = c.Decoder.(Relayed)
	defer func() {
		cancel()
		_ = l.endCheckpoint(true) // the run has already failed
		_ = c.Sink.Close()        // nothing unflushed is needed
		for _, w := range c.Watchers {
			w.Close()
		}
	}()

	if err := l.restore(ctx); err != nil {
		return unlessStopped(ctx, err)
	}
	err := l.follow(ctx, work)
	if err == nil {
		l.summarize(time.Now())
		err = l.checkpointNow(work)
	}
	if err != nil && ctx.Err() != nil {
		c.Log.Warn("stopped without a last checkpoint; the next owner repeats the work since the previous one", "cause", err)
	}
	return unlessStopped(ctx, err)
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	return nil
}

// follow returns nil if it stopped between two records because ctx ended.
func (l *loop) follow(ctx, work context.Context) error {
	now := time.Now()
	l.checkpointed, l.schedule = now, newSchedule(&l.Config, now, l.saved.Bytes)
	l.summarize(now)
	if err := l.report(work, 0, 0); err != nil {
		return err
	}
	for ctx.Err() == nil {
		asked := time.Now()
		batch, err := l.read(ctx)
		switch {
		case err == nil:
			err = l.step(work, &batch, asked)
		case ctx.Err() != nil:
			err = nil
		case errors.Is(err, ErrOutOfRange):
			err = l.locate(work)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loop) step(ctx context.Context, batch *Batch, asked time.Time) error {
	waited := time.Since(l.lastSync)
	if batch.Next >= batch.End {
		l.caughtUp = asked // not now: a worker that was paused meanwhile may have lost the partition
	}
	if operator, ok := l.operator.(Postponer); ok {
		operator.Behind(batch.End - batch.Next)
	}
	events, err := l.process(ctx, batch.Entries)
	if err != nil {
		return fmt.Errorf("write output: %w", err)
	}
	l.next, l.end = batch.Next, batch.End
	now := time.Now()
	if n := len(batch.Entries); n > 0 {
		l.last, l.recordTime = fingerprintOf(&batch.Entries[n-1]), batch.Entries[n-1].Time
		if l.relayed != nil && l.relayed.Behind() {
			l.relayBehind = now
		}
	}
	l.live = now.Sub(l.caughtUp) < liveWithin && now.Sub(l.relayBehind) >= liveWithin
	if l.live || batch.Next >= batch.End || now.Sub(l.lastSync) >= catchUpSummaries {
		l.summarize(now)
	}
	l.schedule.count(batch.Entries, events)
	if l.live && batch.Next >= batch.End {
		l.useSpareTime(now.Add(min((waited-briefWait)/2, maxSpareTime)))
	}
	if err := l.report(ctx, len(batch.Entries), events); err != nil {
		return err
	}
	return l.checkpointOnSchedule(ctx, now)
}

// process takes records through the decoder and the operator to the sink, and returns the number of events.
func (l *loop) process(ctx context.Context, entries []Entry) (events int, err error) {
	prefetcher, _ := l.operator.(Prefetcher)
	for len(entries) > 0 {
		entries = l.decodeSome(entries)
		events += len(l.events)
		for i := range l.events {
			if prefetcher != nil && i%decodeAhead == 0 { // one record may hold more events than the cache has room for
				prefetcher.Prefetch(l.events[i:min(i+decodeAhead, len(l.events))])
			}
			l.operator.Process(&l.events[i], &l.out)
			for j := range l.out.Drops {
				l.Observer.Dropped(l.offsets[i], &l.out.Drops[j])
			}
			l.out.Drops = l.out.Drops[:0]
		}
		if len(l.out.Results) >= writeResults || len(entries) == 0 {
			if err := l.Sink.Write(ctx, &l.out); err != nil {
				return events, err
			}
			l.out.Reset()
		}
	}
	return events, nil
}

// decodeSome replaces l.events by those of the first few entries, and returns the other entries.
func (l *loop) decodeSome(entries []Entry) []Entry {
	l.events, l.offsets = l.events[:0], l.offsets[:0]
	now := time.Now().UnixNano()
	for ; len(entries) > 0 && len(l.events) < decodeAhead; entries = entries[1:] {
		var err error
		if l.events, err = l.Decoder.Decode(l.events, entries[0].Record); err != nil {
			refusal, _ := errors.AsType[*pipeline.Refusal](err)
			l.Observer.Refused(&entries[0], refusal)
		}
		for len(l.offsets) < len(l.events) {
			e := &l.events[len(l.offsets)]
			if l.relayed == nil {
				e.Sent = max(entries[0].Time, 0)
			}
			if e.Sent > now+maxTimestampLead {
				e.Sent = now
			}
			l.offsets = append(l.offsets, entries[0].Offset)
		}
	}
	return entries
}

func (l *loop) summarize(now time.Time) {
	l.lastSync = now
	if len(l.Watchers) > 0 {
		l.operator.Summarize(l.passToWatchers)
	}
	for _, w := range l.Watchers {
		w.Sync(l.live)
	}
}

// useSpareTime takes the summaries that the operator has put off. It gets half of the time that the loop has just
// waited for input, beyond a brief wait. So it is done before a steady stream's next batch, and leaves most of a core free.
func (l *loop) useSpareTime(until time.Time) {
	operator, ok := l.operator.(Postponer)
	for ok && len(l.Watchers) > 0 && operator.SummariesWaiting() && l.lastSync.Before(until) {
		l.summarize(l.lastSync)
		l.lastSync = time.Now()
	}
}

func (l *loop) passToWatchers(s *pipeline.Summary) {
	s.Partition = l.Partition
	for _, w := range l.Watchers {
		w.Watch(s, l.live)
	}
}

func (l *loop) report(ctx context.Context, records, events int) error {
	expired := l.expired
	l.expired = 0
	return l.Observer.Advanced(ctx, Progress{
		Records: records, Events: events, Expired: expired, Next: l.next, End: l.end, RecordTime: l.recordTime,
		Series: l.operator.SeriesCount(), Checkpoints: l.checkpoints, Checkpointed: l.checkpointed, SnapshotBytes: l.saved.Bytes,
		Interval: l.schedule.interval,
	})
}
