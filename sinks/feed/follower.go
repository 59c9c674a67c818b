package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
)

const fetchWait = time.Second

var errGrown = errors.New("the topic has gained partitions")

// Follower reads the whole feed topic, from its oldest message on. It is a [pipeline.Locator].
type Follower struct {
	cluster *kafkaconn.Cluster
	topic   string
	retrier retrier
	// id tells the messages that it has had from its own process.
	id      int64
	deliver func(*pipeline.Summary)
	loaded  atomic.Bool
	heard   atomic.Int64
	// next is the offset to read in each partition.
	next      []int64
	directory *directory
	sweep     rate.Sometimes

	received, refused prometheus.Counter
	logRefusal        rate.Sometimes
}

// NewFollower returns a follower of the topic. It needs only the permission to read it. A nil log means the default
// logger, and a nil reg no metrics.
func NewFollower(cluster *kafkaconn.Cluster, topic string, log *slog.Logger, reg prometheus.Registerer) *Follower {
	log = cmp.Or(log, slog.Default())
	hosts := &directory{log: log, logSplit: rate.Sometimes{First: 5, Interval: time.Minute}, hosts: map[string]*listing{}}
	promauto.With(reg).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "loadcast_split_hosts", Help: "Hosts whose records reach more than one partition, and which are therefore not offered.",
	}, hosts.splitHosts)
	return &Follower{
		id:        1 + rand.Int64N(math.MaxInt64),
		directory: hosts,
		sweep:     rate.Sometimes{Interval: sweepEvery},
		cluster:   cluster,
		topic:     topic,
		retrier:   retrier{log: log.With("topic", topic), action: "read forecasts"},
		received: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "loadcast_feed_received_total", Help: "Messages read from the feed topic.",
		}),
		refused: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "loadcast_feed_refused_total", Help: "Messages of the feed topic that could not be decoded.",
		}),
		logRefusal: rate.Sometimes{Interval: time.Minute},
	}
}

// Loaded reports whether the follower has reached the end offsets that it saw at its start.
func (f *Follower) Loaded() bool { return f.loaded.Load() }

// Heard returns the timestamp of the newest message that it has read, or the zero time. A running worker writes one
// at least every five seconds.
func (f *Follower) Heard() time.Time {
	if heard := f.heard.Load(); heard != 0 {
		return time.Unix(0, heard)
	}
	return time.Time{}
}

// Moved reports whether the feed shows the host reporting to a partition of the input other than the given one.
func (f *Follower) Moved(host string, partition int) bool { return f.directory.moved(host, partition) }

// Ready returns nil once the follower has loaded, and while it can read.
func (f *Follower) Ready() error {
	if err := f.retrier.err(); err != nil {
		return err
	}
	if !f.Loaded() {
		return fmt.Errorf("still reading topic %q", f.topic)
	}
	return nil
}

// Run delivers each host's present state until the context ends, and waits out every fault. It leaves out older
// state, as a worker sends after a crash, and that of a partition which the host has left. Epoch rises whenever the
// host's clock or partition changes. Calls of deliver may be concurrent, so the receiver must keep the newest
// summary, by Epoch and Time. The summary is valid only during the call.
//
// If deliver is nil, it decodes only what it needs to be a [pipeline.Locator].
func (f *Follower) Run(ctx context.Context, deliver func(*pipeline.Summary)) {
	for f.deliver = deliver; ; {
		err := f.follow(ctx)
		if errors.Is(err, kafkaconn.ErrTopicDenied) {
			err = fmt.Errorf("%w; grant Read on it", err)
		} else if errors.Is(err, kafkaconn.ErrNoTopic) {
			f.next = nil
			err = fmt.Errorf("topic %q does not exist; a worker of the same group creates it", f.topic)
		}
		if !f.retrier.wait(ctx, err) {
			return
		}
	}
}

// follow reads every partition until one fails.
func (f *Follower) follow(ctx context.Context) error {
	count, err := f.cluster.Partitions(ctx, f.topic)
	if err != nil {
		return err
	}
	f.next = append(f.next, make([]int64, max(count-len(f.next), 0))...)
	ends := make([]int64, count)
	for partition := range ends {
		var first int64
		if first, ends[partition], err = f.cluster.Offsets(ctx, f.topic, partition); err != nil {
			return err
		}
		if next := &f.next[partition]; *next < first || *next > ends[partition] {
			*next = first // expired, or the topic was made anew
		}
	}
	var behind atomic.Int64
	behind.Store(int64(count))
	caughtUp := func() {
		if behind.Add(-1) == 0 {
			f.loaded.Store(true)
			f.retrier.clear()
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for partition, end := range ends {
		group.Go(func() error { return f.read(ctx, partition, end, caughtUp) })
	}
	group.Go(func() error { return f.awaitGrowth(ctx, count) })
	return group.Wait()
}

// read follows one partition, and calls caughtUp once, on reaching end.
func (f *Follower) read(ctx context.Context, partition int, end int64, caughtUp func()) error {
	fetcher := kafkaconn.NewFetcher(f.cluster, f.topic, partition)
	var r reader
	for next := &f.next[partition]; ; {
		if caughtUp != nil && *next >= end {
			caughtUp()
			caughtUp = nil
		}
		batch, err := fetcher.Fetch(ctx, *next, fetchWait)
		if err != nil {
			return err
		}
		for _, entry := range batch.Entries {
			if err := f.receive(&r, &entry.Record); err != nil {
				f.refuse(partition, entry.Offset, err)
			}
		}
		f.sweep.Do(f.directory.sweep)
		f.received.Add(float64(len(batch.Entries)))
		*next = batch.Next
	}
}

func (f *Follower) receive(r *reader, record *pipeline.Record) error {
	if err := r.readHeader(record.Value); err != nil {
		return err
	}
	if record.Time > f.heard.Load() {
		f.heard.Store(record.Time)
	}
	if r.host == "" || r.shownBy == f.id {
		return nil
	}
	if f.deliver != nil {
		if err := r.readBody(); err != nil {
			return err
		}
	}
	f.take(r, record.Time)
	return nil
}

// take passes on what the reader has decoded, if that is the host's present state.
func (f *Follower) take(r *reader, written int64) {
	epoch, split, present := f.directory.admit(&r.header, written)
	if s := &r.summary; present && f.deliver != nil {
		if s.Epoch = epoch; split != nil {
			s.Alerts = append(s.Alerts, *split)
		}
		f.deliver(s)
	}
}

func (f *Follower) refuse(partition int, offset int64, err error) {
	f.refused.Inc()
	f.logRefusal.Do(func() {
		f.retrier.log.Warn("skipping a message that is not a forecast", "partition", partition, "offset", offset, "error", err)
	})
}

func (f *Follower) awaitGrowth(ctx context.Context, count int) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Second):
		}
		if now, err := f.cluster.Partitions(ctx, f.topic); err == nil && now != count {
			return errGrown
		}
	}
}
