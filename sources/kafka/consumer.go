package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/segmentio/kafka-go"
	"golang.org/x/time/rate"

	"loadcast/internal/kafkaconn"
	"loadcast/internal/schema"
	"loadcast/pipeline"
	"loadcast/pipeline/partition"
	"loadcast/sources/decode"
)

// leaveWait bounds the wait for the broker to take note that the worker leaves.
const leaveWait = 3 * time.Second

// Config is what a [Consumer] is made of. Each function is called once for each partition that the worker is
// given, perhaps concurrently. NewWatchers, Groups, Locator, Relaxed, Log and Registerer may be nil.
type Config struct {
	Settings    Settings
	Input       decode.Settings
	Cluster     *kafkaconn.Cluster
	NewOperator func() (pipeline.Operator, error)
	NewSink     func() pipeline.Sink
	NewWatchers func() []pipeline.Watcher
	Groups      *Groups
	// Locator, if set, keeps a host that has moved to another partition from being stored as silent.
	Locator pipeline.Locator
	// Relaxed, if set, reports whether nobody is waiting for forecasts. A busy partition is then read every 100 ms, and
	// not every 20 ms. Calls are frequent and may be concurrent.
	Relaxed    func() bool
	Log        *slog.Logger
	Registerer prometheus.Registerer
}

// Consumer is one member of the consumer group.
type Consumer struct {
	Config
	metrics        *metrics
	health         *health
	dropLog        dropLog
	releaseWarning rate.Sometimes
	quotaWarning   rate.Sometimes
	groupsWarning  rate.Sometimes
	standByWarning rate.Sometimes
	sumsDenied     atomic.Bool // by the last attempt to send some
	notices        sync.Map
	firstIgnored   sync.Once
	survey         decode.Survey
	// replication is the input's, as last seen. It is written only before joining the group.
	replication replication
	// started is set once the first partitions are restored.
	started atomic.Bool
}

// New returns a consumer and registers its metrics. It does not connect.
func New(config Config) *Consumer {
	c := &Consumer{Config: config}
	c.Log = cmp.Or(c.Log, slog.Default())
	if c.Registerer == nil {
		c.Registerer = prometheus.NewRegistry()
	}
	if c.NewWatchers == nil {
		c.NewWatchers = func() []pipeline.Watcher { return nil }
	}
	c.releaseWarning.Interval, c.quotaWarning.Interval, c.groupsWarning.Interval = 10*time.Minute, 10*time.Minute, 10*time.Minute
	c.standByWarning.Interval = time.Minute
	c.health = &health{log: c.Log}
	c.metrics = newMetrics(c.Registerer, c.health)
	return c
}

// Ready returns what the consumer is waiting for, or nil. It does not block.
func (c *Consumer) Ready() error {
	if err := c.health.err(); err != nil {
		return err
	}
	if !c.started.Load() {
		return errors.New("joining the group and restoring state")
	}
	return nil
}

// Run takes part in the group until ctx ends, then checkpoints and returns nil. It waits out faults of the broker
// and of the sink, so an error is something that a person must decide, and says how to go on.
func (c *Consumer) Run(ctx context.Context) error {
	if c.Cluster == nil || c.NewOperator == nil || c.NewSink == nil {
		return errors.New("kafka.Config needs a Cluster, NewOperator and NewSink")
	}
	if err := errors.Join(schema.Validate("worker", &c.Settings), schema.Validate("input", &c.Input)); err != nil {
		return err
	}
	for ctx.Err() == nil {
		l, err := c.prepare(ctx)
		if err == nil {
			err = c.join(ctx, l)
		}
		if errors.Is(err, errTopicsChanged) {
			c.Log.Info("joining the group anew", "cause", err)
			sleep(ctx, time.Second)
		} else if ctx.Err() == nil {
			return withRemedy(err)
		}
	}
	return nil
}

// watchBroker notices a broker that has gone quiet, long before any request to it has timed out.
func (c *Consumer) watchBroker(ctx context.Context, topic string) {
	for sleep(ctx, probeEvery) {
		_ = c.health.retry(ctx, noTopic, func() error { // the monitor deals with a deleted topic
			ctx, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			_, _, err := c.Cluster.Offsets(ctx, topic, 0)
			return err
		})
	}
}

// leave does not wait for a broker that is away: the session then times out, and closing the cluster ends the call.
func leave(group *kafka.ConsumerGroup) {
	left := make(chan struct{})
	go func() {
		defer close(left)
		group.Close()
	}()
	select {
	case <-left:
	case <-time.After(leaveWait):
	}
}

// remedies holds the remedy for each stop. The engine's message for changed settings has its own.
var remedies = []struct {
	cause  error
	remedy string
}{
	{partition.ErrLostInput, "set worker.accept_lost_input to keep the models and go on from the oldest record, or choose a new --group"},
	{partition.ErrLostState, "set worker.accept_lost_state to start these models afresh at the group's offset, or choose a new --group to learn from the oldest record"},
	{partition.ErrGrownTopic, "set worker.accept_grown_topic to let the moved hosts warm up again, or choose a new --group with worker.rekey, under which the input may grow freely"},
	{partition.ErrOtherTopic, "give each set of topics its own --group"},
	{pipeline.ErrNewerSnapshot, "run that release again, or choose a new --group to learn from the oldest record"},
	{errNotKeyed, keyRemedy + "; worker.accept_lost_input reads on past such records"},
	{kafka.InvalidSessionTimeout, "set worker.session_timeout between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms"},
	{kafka.InconsistentGroupProtocol, "another program uses this group; choose another --group"},
}

func withRemedy(err error) error {
	for _, r := range remedies {
		if errors.Is(err, r.cause) {
			return fmt.Errorf("%w; %s", err, r.remedy)
		}
	}
	return err
}
