package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
	"loadcast/pipeline/partition"
)

// fetchWait is how long a fetch waits at the end of a partition, and so how often an idle loop comes round.
const fetchWait = 500 * time.Millisecond

// topicLog is one partition of a topic as a [partition.Store].
type topicLog struct {
	*Consumer
	topic     string
	partition int
	// own is true for the group's own topics, the only ones that records are deleted from.
	own bool
	// final tells the errors that are not waited out.
	final func(error) bool
	// check is asked before each read and each append.
	check   func(context.Context) error
	fetcher *kafkaconn.Fetcher
	// status, if set, is told each fetch's high watermark.
	status *status
}

func (c *Consumer) openLog(topic string, id int, own bool) *topicLog {
	return &topicLog{
		Consumer: c, topic: topic, partition: id, own: own, final: never, check: context.Context.Err, fetcher: c.newFetcher(topic, id),
	}
}

func (c *Consumer) newFetcher(topic string, id int) *kafkaconn.Fetcher {
	fetcher := kafkaconn.NewFetcher(c.Cluster, topic, id)
	fetcher.Relaxed = c.Relaxed
	fetcher.OnThrottle = func(wait time.Duration) {
		c.metrics.throttled.Add(wait.Seconds())
		c.quotaWarning.Do(func() {
			c.Log.Warn("a Kafka fetch quota slows the worker; if its lag rises, raise consumer_byte_rate", "topic", topic, "wait", wait)
		})
	}
	return fetcher
}

func (l *topicLog) Bounds(ctx context.Context) (start, end int64, err error) {
	err = l.health.retry(ctx, l.final, func() error {
		start, end, err = l.Cluster.Offsets(ctx, l.topic, l.partition)
		return err
	})
	return start, end, err
}

func (l *topicLog) Read(ctx context.Context, offset int64) (partition.Batch, error) {
	if err := l.check(ctx); err != nil {
		return partition.Batch{}, err
	}
	var batch *kafkaconn.Batch
	err := l.health.retry(ctx, func(err error) bool { return outOfRange(err) || l.final(err) }, func() (err error) {
		batch, err = l.fetcher.Fetch(ctx, offset, fetchWait)
		return err
	})
	if outOfRange(err) {
		err = partition.ErrOutOfRange
	}
	if err != nil {
		return partition.Batch{}, err
	}
	if l.status != nil {
		l.status.setHighWatermark(batch.HighWatermark)
	}
	return partition.Batch{Entries: batch.Entries, Next: batch.Next, End: batch.End}, nil
}

func outOfRange(err error) bool {
	_, is := errors.AsType[*kafkaconn.RangeError](err)
	return is
}

func (l *topicLog) Append(ctx context.Context, value []byte) (offset int64, err error) {
	if err := l.check(ctx); err != nil {
		return 0, err
	}
	err = l.health.retry(ctx, l.final, func() error {
		lent, takeBack := kafkaconn.Lend([]pipeline.Record{{Value: value}})
		defer takeBack()
		offset, err = l.produce(ctx, l.topic, l.partition, lent...)
		return err
	})
	return offset, err
}

// produce makes one attempt, and returns the offset of the first record.
func (c *Consumer) produce(ctx context.Context, topic string, id int, records ...kafka.Record) (int64, error) {
	reply, err := c.Cluster.Client().Produce(ctx, &kafka.ProduceRequest{
		Topic: topic, Partition: id, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(records...),
	})
	if err == nil {
		err = reply.Error
	}
	if err != nil {
		return 0, fmt.Errorf("append to %s/%d: %w", topic, id, err)
	}
	return reply.BaseOffset, nil
}

// Release makes one attempt: the next checkpoint makes another.
func (l *topicLog) Release(ctx context.Context, offset int64) {
	if !l.own || offset == 0 {
		return
	}
	if err := deleteRecords(ctx, l.Cluster.Client(), l.topic, l.partition, offset); err != nil && ctx.Err() == nil {
		l.metrics.releaseFailures.Inc()
		l.releaseWarning.Do(func() {
			l.Log.Warn("cannot delete records that are no longer needed; the topic grows until the worker may delete from it",
				"topic", l.topic, "partition", l.partition, "cause", err)
		})
	}
}
