package partition

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// due reports whether the store lacks something that the loop has done.
func (l *loop) due() bool { return l.unsavedDecision || l.next != l.saved.Next }

// beginCheckpoint flushes the sink and cuts the state, which is all that the loop pauses for. The state is then copied
// while the loop waits for input, and stored and committed in the background.
func (l *loop) beginCheckpoint(ctx context.Context) error {
	if err := l.Sink.Flush(ctx); err != nil {
		return fmt.Errorf("flush output: %w", err)
	}
	previous, u := l.saved, newUpload(manifest{
		Topic: l.Topic, Partition: l.Partition, Partitions: l.Partitions,
		Next: l.next, Last: l.last, Series: l.operator.SeriesCount(), id: rand.Uint64(),
	}, l.schedule.snapshotBytes)
	l.upload, l.unsavedDecision = u, false
	l.schedule.restart(u.cut)
	go func() {
		defer close(u.done)
		u.err = l.store(ctx, u, previous)
	}()
	u.begin(l.relayed, streamerOf(l.operator))
	return nil
}

// store runs beside the loop, so it touches only the three services.
func (c *Config) store(ctx context.Context, u *upload, previous *manifest) error {
	m := &u.manifest
	if err := u.send(ctx, c.Store, c.ReuseChunks); err != nil {
		return fmt.Errorf("store snapshot: %w", err)
	}
	if err := c.Committer.Commit(ctx, m.Next); err != nil {
		return fmt.Errorf("commit offset %d: %w", m.Next, err)
	}
	// Only an accepted commit releases anything, so neither a crash loop nor a worker that has lost the partition
	// can remove the snapshot that counts. The previous one stays as a spare, unless a topic was replaced since.
	spare := previous
	if spare == nil || spare.Next > m.Next || spare.First > m.First || m.Last == noRecord {
		spare = m
	}
	c.Store.Release(ctx, spare.First)
	c.Input.Release(ctx, max(0, spare.Last.Offset))
	return nil
}

// read reads the next batch of input, and spends the wait on copying the state, if a checkpoint needs that.
func (l *loop) read(ctx context.Context) (Batch, error) {
	if l.upload == nil || l.upload.source == nil {
		return l.Input.Read(ctx, l.next)
	}
	var batch Batch
	var err error
	arrived := make(chan struct{})
	go func() {
		defer close(arrived)
		batch, err = l.Input.Read(ctx, l.next)
	}()
	l.upload.copyUntil(arrived)
	<-arrived
	return batch, err
}

// endCheckpoint takes the outcome of the upload, if there is one. Unless told to wait, it leaves one that is
// still under way.
func (l *loop) endCheckpoint(wait bool) error {
	u := l.upload
	if u == nil || !wait && !isClosed(u.done) {
		return nil
	}
	u.copyUntil(nil)
	<-u.done
	if l.upload = nil; u.err != nil {
		return u.err
	}
	l.saved, l.Committed, l.checkpointed = &u.manifest, u.manifest.Next, u.cut
	l.checkpoints++
	l.schedule.resize(l.saved.Bytes)
	l.Log.Debug("checkpointed", "offset", l.saved.Next, "series", l.saved.Series, "bytes", l.saved.Bytes)
	return nil
}

// checkpointNow returns once everything processed is stored and committed.
func (l *loop) checkpointNow(ctx context.Context) error {
	if err := l.endCheckpoint(true); err != nil || !l.due() {
		return err
	}
	if err := l.beginCheckpoint(ctx); err != nil {
		return err
	}
	return l.endCheckpoint(true)
}

// checkpointOnSchedule begins a checkpoint when its time has come, the previous one is done and input has arrived.
func (l *loop) checkpointOnSchedule(ctx context.Context, now time.Time) error {
	l.schedule.followPasses(now, l.operator)
	if err := l.endCheckpoint(false); err != nil || l.upload != nil {
		return err
	}
	if !l.due() {
		l.checkpointed = now
		return nil
	}
	if !l.schedule.ripe(now) {
		return nil
	}
	return l.beginCheckpoint(ctx)
}
