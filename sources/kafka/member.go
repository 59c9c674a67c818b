package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
	"loadcast/pipeline/partition"
	"loadcast/sources/decode"
)

const (
	probeEvery   = 2 * time.Second
	probeTimeout = 5 * time.Second
)

// errTopicsChanged makes the worker leave the group and join it anew.
var errTopicsChanged = errors.New("the topics changed")

// member is the worker's part in the group, for as long as the layout holds. Its jobs run on through rebalances, unless
// their partition moves: rebalance.go follows the group, and tenure.go decides whether a job may go on.
type member struct {
	*Consumer
	layout
	// stop ends ctx, and with it every job.
	ctx     context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu sync.Mutex
	// current is the last generation adopted, and claimed what the worker said in its last request to join.
	current *generation
	claimed claim
	tenures map[job]*tenure
}

// join takes part in the group until ctx ends or something fails. It leaves once each job has tried its last checkpoint.
func (c *Consumer) join(ctx context.Context, l layout) error {
	m := &member{Consumer: c, layout: l, tenures: map[job]*tenure{}}
	m.ctx, m.stop = context.WithCancelCause(ctx)
	defer m.stop(nil)
	session := c.Settings.SessionTimeout
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: c.Settings.Group, Brokers: c.Cluster.Brokers(), Dialer: c.Cluster.Dialer(), Topics: []string{l.input},
		GroupBalancers: []kafka.GroupBalancer{stickyBalancer{m.claim}},
		SessionTimeout: session, RebalanceTimeout: 2 * session, HeartbeatInterval: min(time.Second, session/6),
		JoinGroupBackoff: time.Second,
	})
	if err != nil {
		return err
	}
	defer leave(group)
	c.Log.Info("joining the group; after a worker was killed, this takes up to its session timeout", "group", c.Settings.Group)

	var watchers sync.WaitGroup
	defer watchers.Wait()
	staying, cancel := context.WithCancel(context.WithoutCancel(ctx)) // a last commit may need a further generation
	defer cancel()
	watchers.Go(func() { m.stop(m.follow(staying, group)) })
	watchers.Go(func() { c.watchBroker(staying, l.state) })
	watchers.Go(func() { m.stop(m.monitor(m.ctx)) })
	if c.Groups != nil && !l.groups {
		watchers.Go(func() { m.stop(m.awaitGroups(m.ctx)) })
	}
	<-m.ctx.Done()
	m.mu.Lock() // no job starts after this
	cause := context.Cause(m.ctx)
	m.mu.Unlock()
	m.running.Wait()
	return cause
}

func (t *tenure) runPartition(ctx context.Context) error {
	committed, err := t.committed(ctx)
	if err != nil {
		return err
	}
	s := &t.Settings
	o := &observer{refusals: t.newRefusals(t.input, t.id), restored: t.noteRestored}
	decoder, err := t.newDecoder(o)
	if err != nil {
		return err
	}
	o.status = t.metrics.add(t.id)
	defer t.metrics.remove(t.id)
	input := t.openLog(t.input, t.id, s.rekeys())
	input.status = o.status
	sink := t.newSink(t.id)
	if t.groups {
		o.sums = t.newSumsSender(sink, t.id)
		sink = o.sums
	}
	return partition.Run(ctx, partition.Config{
		Topic: t.input, Partition: t.id, Partitions: t.partitions,
		Input: input, Store: t.openLog(t.state, t.id, true), ReuseChunks: true,
		Committer: t, Committed: committed,
		Decoder: decoder, NewOperator: t.NewOperator, Sink: sink, Watchers: t.NewWatchers(),
		Observer: o, Log: t.Log.With("topic", t.input, "partition", t.id),
		Interval: s.CheckpointInterval, Pace: t.retention.pace(inputTraffic / float64(t.partitions)), Grace: s.grace(),
		AcceptLostInput: s.AcceptLostInput, AcceptLostState: s.AcceptLostState, AcceptGrownTopic: s.AcceptGrownTopic,
	})
}

func (m *member) newDecoder(o *observer) (pipeline.Decoder, error) {
	if m.Settings.rekeys() {
		// The relay has applied the user's mappings and writes native JSON.
		native, err := decode.New(decode.Defaults())
		o.relayed = &unwrapper{native: native}
		return o.relayed, err
	}
	decoder, err := m.inputDecoder()
	if m.partitions == 1 {
		return decoder, err
	}
	o.keys = &keyCheck{Decoder: decoder}
	return o.keys, err
}

func (c *Consumer) inputDecoder() (pipeline.Decoder, error) {
	decoder, err := decode.New(c.Input)
	if err != nil {
		return nil, err
	}
	decoder.ReportTo(&c.survey)
	if c.Settings.rekeys() {
		decoder.IgnoreGroupingKeys() // they may be random
	}
	decoder.OnNotice(func(notice string) {
		if _, repeated := c.notices.LoadOrStore(notice, true); !repeated {
			c.Log.Warn(notice)
		}
	})
	return decoder, nil
}

// monitor notices topics that have changed, and keeps the lag true while a partition waits for its sink.
func (m *member) monitor(ctx context.Context) error {
	for sleep(ctx, probeEvery) {
		err := m.health.retry(ctx, func(err error) bool { return errors.Is(err, errTopicsChanged) }, func() error { return m.probe(ctx) })
		if errors.Is(err, errTopicsChanged) {
			return err
		}
	}
	return nil
}

func (m *member) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	count, err := m.Cluster.Partitions(ctx, m.input)
	if err == nil {
		_, err = m.Cluster.Partitions(ctx, m.state)
	}
	for _, topic := range []string{m.Settings.sumsTopic(), m.Settings.sumsStateTopic()} {
		if err == nil && m.groups {
			_, err = m.Cluster.Partitions(ctx, topic)
			if denied(err) {
				return fmt.Errorf("%w: %w", errTopicsChanged, err)
			}
		}
	}
	switch {
	case errors.Is(err, kafkaconn.ErrNoTopic):
		return fmt.Errorf("%w: %w", errTopicsChanged, err)
	case err != nil:
		return err
	case count != m.partitions:
		return fmt.Errorf("%w: %s now has %d partitions", errTopicsChanged, m.input, count)
	}
	for _, s := range m.metrics.statuses() {
		if s.quiet(probeEvery) {
			_, end, err := m.Cluster.Offsets(ctx, m.input, s.id)
			if err != nil {
				return err
			}
			s.sawEnd(end)
		}
	}
	return nil
}
