package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/kafka-go"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline/partition"
)

// layout names the topics that the partition loops use. State partition p serves input partition p.
type layout struct {
	input, state string
	partitions   int
	retention    retention // of the input
	// groups says that the topics for groups are in use too.
	groups bool
}

// permanentError is a finding about a topic that waiting will not change.
type permanentError struct{ error }

func (u permanentError) Unwrap() error { return u.error }

// topicSetting is a setting of an own topic. If allows is set, an existing topic must pass it.
type topicSetting struct {
	name, value string
	allows      func(value string) bool
}

func exactly(name, value string) topicSetting {
	return topicSetting{name, value, func(v string) bool { return v == value }}
}

const minInSyncReplicas = "min.insync.replicas"

var (
	appendOnly    = exactly("cleanup.policy", "delete")
	largeMessages = topicSetting{"max.message.bytes", "1048588", func(v string) bool {
		n, _ := strconv.Atoi(v)
		return n >= 600_000
	}}
	// The broker frees deleted records a segment at a time.
	smallSegments = topicSetting{name: "segment.bytes", value: "67108864"}

	// Nothing but a later checkpoint may remove a snapshot: not compaction, time or size.
	stateSettings = []topicSetting{appendOnly, largeMessages, smallSegments, exactly("retention.ms", "-1"), exactly("retention.bytes", "-1")}
	keyedSettings = []topicSetting{appendOnly, smallSegments, {name: "retention.ms", value: "604800000"}, {name: "retention.bytes", value: "-1"}}
)

// prepare waits for the input, then creates and verifies the group's own topics.
func (c *Consumer) prepare(ctx context.Context) (l layout, err error) {
	final := func(err error) bool {
		// Before the first success a refusal is taken for a mistake in the settings.
		return errors.As(err, &permanentError{}) || !c.started.Load() && !kafkaconn.Retryable(err) && !errors.Is(err, kafkaconn.ErrNoTopic)
	}
	err = c.health.retry(ctx, final, func() error {
		l, err = c.prepareOnce(ctx)
		return err
	})
	return l, err
}

func (c *Consumer) prepareOnce(ctx context.Context) (l layout, err error) {
	s := &c.Settings
	if err := c.Cluster.Ping(ctx); err != nil {
		return l, err
	}
	if c.replication, err = c.inputReplication(ctx); err != nil {
		return l, err
	}
	l = layout{input: s.Topics[0], state: s.directStateTopic()}
	other := s.keyedStateTopic()
	if s.rekeys() {
		l, other = layout{input: s.keyedTopic(), state: s.keyedStateTopic()}, s.directStateTopic()
	}
	if err := c.checkModeUnchanged(ctx, l.state, other); err != nil {
		return l, err
	}
	if s.rekeys() {
		if err := c.ensureTopic(ctx, l.input, s.RekeyPartitions, keyedSettings); err != nil {
			return l, err
		}
	}
	if l.partitions, err = c.Cluster.Partitions(ctx, l.input); err != nil {
		return l, err
	}
	if l.retention, err = c.retentionOf(ctx, l.input); err != nil {
		return l, err
	}
	if err := c.ensureTopic(ctx, l.state, l.partitions, stateSettings); err != nil {
		return l, err
	}
	if s.DeadLetterTopic != "" {
		if err := c.ensureDeadLetterTopic(ctx); err != nil {
			return l, err
		}
	}
	if err := c.matchPartitions(ctx, l); err != nil {
		return l, err
	}
	l.groups, err = c.prepareGroups(ctx)
	return l, err
}

// replication is how a topic is replicated. The own topics copy the input's, so that the state is as safe as the input.
type replication struct {
	// minInSync is 0 if unknown.
	factor, minInSync int
}

// inputReplication returns that of the first input topic that exists.
func (c *Consumer) inputReplication(ctx context.Context) (r replication, missing error) {
	for _, topic := range c.Settings.Topics {
		partitions, err := c.Cluster.Lookup(ctx, topic)
		if noTopic(err) {
			missing = cmp.Or(missing, missingInput(topic, err))
			continue
		} else if err != nil {
			return r, err
		}
		r.factor = len(partitions[0].Replicas)
		values, err := c.Cluster.TopicSettings(ctx, topic, minInSyncReplicas)
		if errors.Is(err, kafka.TopicAuthorizationFailed) {
			c.Log.Warn("without DescribeConfigs on the input, the worker's topics take the broker's min.insync.replicas", "topic", topic)
			return r, nil
		}
		r.minInSync, _ = strconv.Atoi(values[minInSyncReplicas])
		return r, err
	}
	return r, missing
}

// missingInput says what to do about an input topic that could not be found.
func missingInput(topic string, cause error) error {
	if errors.Is(cause, kafkaconn.ErrTopicDenied) {
		return fmt.Errorf("input topic %s: %w; grant Read on it, or correct --topic", topic, kafkaconn.ErrTopicDenied)
	}
	return fmt.Errorf("input topic %s: %w yet; create it, start its producer or correct --topic", topic, kafkaconn.ErrNoTopic)
}

// checkModeUnchanged keeps a group from starting afresh unnoticed because re-keying was turned on or off.
// Both state topics exist in a group that was tried one way before it learned anything the other way.
func (c *Consumer) checkModeUnchanged(ctx context.Context, state, other string) error {
	if learned, err := c.hasLearned(ctx, other); err != nil || !learned {
		return err
	}
	if learned, err := c.hasLearned(ctx, state); err != nil || learned {
		return err
	}
	return permanentError{fmt.Errorf("group %s has its models in topic %s, and they cannot move when re-keying is turned on or off "+
		"(several topics turn it on); restore worker.topics and worker.rekey, or choose a new --group to learn from the oldest record",
		c.Settings.Group, other)}
}

// hasLearned reports whether the state topic exists and holds any series.
func (c *Consumer) hasLearned(ctx context.Context, state string) (bool, error) {
	count, err := c.Cluster.Partitions(ctx, state)
	if err != nil && !noTopic(err) {
		return false, err
	}
	for id := range count {
		_, learned, err := partition.Inspect(ctx, c.openLog(state, id, true))
		if err != nil {
			return false, permanentError{err}
		}
		if learned {
			return true, nil
		}
	}
	return false, nil
}

// createTopic creates a topic that is replicated like the input, unless it exists.
func (c *Consumer) createTopic(ctx context.Context, topic string, partitions int, settings []topicSetting) error {
	config := kafka.TopicConfig{Topic: topic, NumPartitions: partitions, ReplicationFactor: c.replication.factor}
	if n := c.replication.minInSync; n > 0 {
		settings = append(slices.Clip(settings), topicSetting{name: minInSyncReplicas, value: strconv.Itoa(n)})
	}
	for _, s := range settings {
		config.ConfigEntries = append(config.ConfigEntries, kafka.ConfigEntry{ConfigName: s.name, ConfigValue: s.value})
	}
	return c.Cluster.EnsureTopic(ctx, config)
}

func (c *Consumer) ensureDeadLetterTopic(ctx context.Context) error {
	return c.createTopic(ctx, c.Settings.DeadLetterTopic, 1, nil)
}

// ensureTopic creates a topic that holds state, or verifies the one that exists.
func (c *Consumer) ensureTopic(ctx context.Context, topic string, partitions int, settings []topicSetting) error {
	if err := c.createTopic(ctx, topic, partitions, settings); err != nil {
		return err
	}
	names := []string{minInSyncReplicas}
	for _, s := range settings {
		names = append(names, s.name)
	}
	values, err := c.Cluster.TopicSettings(ctx, topic, names...)
	if err != nil {
		return err
	}
	alter := fmt.Sprintf("kafka-configs.sh --bootstrap-server %s --alter --topic %s --add-config ", c.Cluster.Brokers()[0], topic)
	if n, err := strconv.Atoi(values[minInSyncReplicas]); err == nil && n < c.replication.minInSync {
		c.Log.Warn("the topic needs fewer replicas in sync than the input, so a failed broker can lose state", "topic", topic,
			"run", fmt.Sprint(alter, minInSyncReplicas, "=", c.replication.minInSync))
	}
	var has, needs []string
	for _, s := range settings {
		if value, found := values[s.name]; found && s.allows != nil && !s.allows(value) {
			has, needs = append(has, s.name+"="+value), append(needs, s.name+"="+s.value)
		}
	}
	if has != nil {
		return permanentError{fmt.Errorf("topic %s has %s, which can lose state; run: %s%s", topic, strings.Join(has, ", "), alter, strings.Join(needs, ","))}
	}
	return nil
}

// matchPartitions gives the state topic a partition for each of the input's, if growth is accepted.
func (c *Consumer) matchPartitions(ctx context.Context, l layout) error {
	count, err := c.Cluster.Partitions(ctx, l.state)
	if err != nil || count >= l.partitions {
		return err
	}
	// Another topic that happens to be wider has not grown.
	switch topic, _, err := partition.Inspect(ctx, c.openLog(l.state, 0, true)); {
	case err != nil:
		return permanentError{err}
	case topic != "" && topic != l.input:
		return permanentError{fmt.Errorf("%w: %s", partition.ErrOtherTopic, topic)}
	case !c.Settings.AcceptGrownTopic:
		return permanentError{fmt.Errorf("%w: %s has %d and its state topic %s has %d, so hosts have moved away from their models",
			partition.ErrGrownTopic, l.input, l.partitions, l.state, count)}
	}
	reply, err := c.Cluster.Client().CreatePartitions(ctx, &kafka.CreatePartitionsRequest{
		Topics: []kafka.TopicPartitionsConfig{{Name: l.state, Count: int32(l.partitions)}},
	})
	if err == nil {
		err = reply.Errors[l.state]
	}
	if err != nil && !errors.Is(err, kafka.InvalidPartitionNumber) { // that is, already done
		return fmt.Errorf("add partitions to topic %s: %w", l.state, err)
	}
	return fmt.Errorf("topic %s is growing to %d partitions", l.state, l.partitions)
}
