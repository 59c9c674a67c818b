package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
	"loadcast/pipeline/partition"
)

// Groups is what a [Consumer] needs to forecast groups of hosts. Every partition appends its operator's
// [pipeline.Output.Partials] to one topic, which the owner of the first partition runs as one more partition.
type Groups struct {
	NewMerger func() pipeline.Merger
	// NewOperator makes the operator of the merger's events.
	NewOperator func() (pipeline.Operator, error)
}

// groupsRetry is the time between attempts to use topics for groups that could not be used.
const groupsRetry = time.Minute

var sumsSettings = slices.Concat(keyedSettings, []topicSetting{largeMessages})

// prepareGroups reports whether the topics for groups can be used. Hosts do not need them, so a refusal only
// turns groups off.
func (c *Consumer) prepareGroups(ctx context.Context) (bool, error) {
	if c.Groups == nil {
		return false, nil
	}
	err := c.ensureGroupTopics(ctx)
	if _, permanent := errors.AsType[permanentError](err); err != nil && !permanent && !denied(err) && kafkaconn.Retryable(err) {
		return false, err
	}
	if c.setGroupsUp(err); err == nil {
		return true, nil
	}
	return false, ctx.Err()
}

func (c *Consumer) ensureGroupTopics(ctx context.Context) error {
	sums, state := c.Settings.sumsTopic(), c.Settings.sumsStateTopic()
	if err := c.ensureTopic(ctx, sums, 1, sumsSettings); err != nil {
		return err
	}
	if err := c.ensureTopic(ctx, state, 1, stateSettings); err != nil {
		return err
	}
	return cmp.Or(tryReading(ctx, c.Cluster, sums), tryReading(ctx, c.Cluster, state))
}

// CheckGroups says whether a worker could use the topics for groups, and creates nothing.
func CheckGroups(ctx context.Context, cluster *Cluster, s *Settings) error {
	err := cmp.Or(tryReading(ctx, cluster, s.sumsTopic()), tryReading(ctx, cluster, s.sumsStateTopic()))
	if denied(err) {
		return fmt.Errorf("%w; %s", err, s.groupsRemedy())
	}
	return err
}

// tryReading shows a missing permission now, and not as a wait without end.
func tryReading(ctx context.Context, cluster *Cluster, topic string) error {
	_, end, err := cluster.Offsets(ctx, topic, 0)
	if err == nil {
		_, err = kafkaconn.NewFetcher(cluster, topic, 0).Fetch(ctx, end, 0)
	}
	return err
}

// setGroupsUp records whether groups work, and says why not.
func (c *Consumer) setGroupsUp(cause error) {
	if cause == nil {
		c.metrics.groupsUp.Set(1)
		return
	}
	c.metrics.groupsUp.Set(0)
	c.groupsWarning.Do(func() {
		c.Log.Warn("groups are not forecast, but hosts are", "cause", cause, "remedy", c.Settings.groupsRemedy())
	})
}

func (s *Settings) groupsRemedy() string {
	return fmt.Sprintf("grant on the topics %s and %s what the state topic has (Create, Read, Write, Delete, DescribeConfigs), "+
		"or create them with one partition each", s.sumsTopic(), s.sumsStateTopic())
}

// awaitGroups has the worker join anew once the topics for groups can be used.
func (m *member) awaitGroups(ctx context.Context) error {
	for sleep(ctx, groupsRetry) {
		if up, _ := m.prepareGroups(ctx); up {
			return fmt.Errorf("%w: those for groups can now be used", errTopicsChanged)
		}
	}
	return nil
}

// denied reports whether Kafka has refused access to a topic. [kafkaconn.ErrTopicDenied] is such an error too.
func denied(err error) bool { return errors.Is(err, kafka.TopicAuthorizationFailed) }

// runGroups runs the partition of the sums. Groups are derived from hosts, so the loss of their input or state is no
// reason to stop those.
func (t *tenure) runGroups(ctx context.Context) error {
	s, topic := &t.Settings, t.Settings.sumsTopic()
	for {
		committed, err := t.committed(ctx)
		if err == nil {
			decoder := &sumsDecoder{Merger: t.Groups.NewMerger()}
			input, store := t.openLog(topic, 0, true), t.openLog(s.sumsStateTopic(), 0, true)
			input.final, store.final = denied, denied
			err = partition.Run(ctx, partition.Config{
				Topic: topic, Partitions: 1, Input: input, Store: store, ReuseChunks: true, Committer: t, Committed: committed,
				Decoder: decoder, NewOperator: t.Groups.NewOperator, Sink: t.NewSink(), Watchers: t.NewWatchers(),
				Observer: &groupsObserver{observer{refusals: t.newRefusals(topic, 0)}, decoder}, Log: t.Log.With("topic", topic),
				Interval: s.CheckpointInterval, Pace: retention{}.pace(sumsTraffic), Grace: s.grace(),
				AcceptLostInput: true, AcceptLostState: true,
			})
		}
		switch {
		case err == nil || ctx.Err() != nil:
			return nil //nolint:nilerr // a stop is no failure
		case !denied(err):
			return fmt.Errorf("topic %s: %w", topic, err)
		}
		if t.setGroupsUp(err); !sleep(ctx, groupsRetry) {
			return nil
		}
		t.setGroupsUp(nil)
	}
}

// groupsObserver is the observer of the partition of the sums, whose records are neither input nor dead letters.
type groupsObserver struct {
	observer
	decoder *sumsDecoder
}

func (o *groupsObserver) Refused(e *partition.Entry, refusal *pipeline.Refusal) {
	if refusal.Reason != pipeline.Duplicate && o.count(refusal.Reason) { // a restart repeats some
		o.Log.Warn("refused a record", "reason", refusal.Reason, "detail", refusal.Detail, "topic", o.topic, "offset", e.Offset)
	}
}

func (o *groupsObserver) Advanced(context.Context, partition.Progress) error {
	if o.decoder.newest > 0 {
		o.metrics.groupsTime.Set(float64(o.decoder.newest / int64(time.Second)))
	}
	return nil
}
