package kafkaconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

// Partitions returns the number of a topic's partitions, or [ErrNoTopic]. It creates nothing. A topic that has
// just grown can show its old count for a few seconds.
func (c *Cluster) Partitions(ctx context.Context, topic string) (int, error) {
	partitions, err := c.Lookup(ctx, topic)
	return len(partitions), err
}

// Lookup is like [Cluster.Partitions], but returns the partitions themselves. Without an error there is at least one.
func (c *Cluster) Lookup(ctx context.Context, topic string) ([]kafka.Partition, error) {
	partitions, err := partitionsOf(c.client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}}))
	if err != nil && ctx.Err() == nil {
		// The cache may be old, and it leaves out a topic that is denied. Only a question by name tells that apart.
		if partitions, err = partitionsOf(c.describe(ctx, []string{topic})); err == nil {
			c.forgetMetadata()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("look up topic %q: %w", topic, err)
	}
	return partitions, nil
}

func partitionsOf(reply *kafka.MetadataResponse, err error) ([]kafka.Partition, error) {
	if err != nil {
		return nil, err
	}
	found := reply.Topics[0]
	switch {
	case errors.Is(found.Error, kafka.UnknownTopicOrPartition):
		return nil, ErrNoTopic
	case errors.Is(found.Error, kafka.TopicAuthorizationFailed):
		return nil, ErrTopicDenied
	case found.Error != nil:
		return nil, found.Error
	case len(found.Partitions) == 0:
		return nil, kafka.LeaderNotAvailable
	}
	return found.Partitions, nil
}

// EnsureTopic creates the topic unless it exists, and returns once it can be used. It leaves an existing topic as
// it is. A NumPartitions or ReplicationFactor of 0 means the broker's default.
//
// Managed Kafka fixes some settings and refuses a topic that names them. The segment sizes are then left out, and
// after them min.insync.replicas.
func (c *Cluster) EnsureTopic(ctx context.Context, config kafka.TopicConfig) error {
	if _, err := c.Partitions(ctx, config.Topic); !errors.Is(err, ErrNoTopic) {
		return err
	}
	config.NumPartitions = cmp.Or(config.NumPartitions, -1)
	config.ReplicationFactor = cmp.Or(config.ReplicationFactor, -1)
	err := c.createTopic(ctx, config)
	for _, optional := range []string{"segment.", "min.insync.replicas"} {
		if errors.Is(err, kafka.PolicyViolation) || errors.Is(err, kafka.InvalidConfiguration) {
			config.ConfigEntries = slices.DeleteFunc(slices.Clone(config.ConfigEntries), func(e kafka.ConfigEntry) bool {
				return strings.HasPrefix(e.ConfigName, optional)
			})
			err = c.createTopic(ctx, config)
		}
	}
	if err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
		return fmt.Errorf("create topic %q: %w", config.Topic, err)
	}
	_, err = c.awaitTopic(ctx, config.Topic)
	return err
}

func (c *Cluster) createTopic(ctx context.Context, config kafka.TopicConfig) error {
	reply, err := c.client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{config}})
	if err != nil {
		return err
	}
	return reply.Errors[config.Topic]
}

// TopicSettings returns a topic's values of the named settings, whether its own or the broker's defaults.
func (c *Cluster) TopicSettings(ctx context.Context, topic string, names ...string) (map[string]string, error) {
	reply, err := c.client.DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{
		{ResourceType: kafka.ResourceTypeTopic, ResourceName: topic, ConfigNames: names},
	}})
	values := map[string]string{}
	if err == nil {
		for _, found := range reply.Resources {
			err = errors.Join(err, found.Error)
			for _, entry := range found.ConfigEntries {
				values[entry.ConfigName] = entry.ConfigValue
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read the settings of topic %s: %w", topic, err)
	}
	return values, nil
}

// awaitTopic gives a new topic a few seconds to reach the brokers' metadata, and returns its partition count.
func (c *Cluster) awaitTopic(ctx context.Context, topic string) (int, error) {
	for pause := 25 * time.Millisecond; ; pause *= 2 {
		count, err := c.Partitions(ctx, topic)
		if err == nil || pause > 4*time.Second {
			return count, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return 0, err
		}
	}
}

// Offsets returns the offset of a partition's oldest record, and the offset just past its last committed one.
func (c *Cluster) Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error) {
	if _, err := c.Partitions(ctx, topic); err != nil {
		return 0, 0, err
	}
	reply, err := c.client.ListOffsets(ctx, &kafka.ListOffsetsRequest{
		Topics:         map[string][]kafka.OffsetRequest{topic: {kafka.FirstOffsetOf(partition), kafka.LastOffsetOf(partition)}},
		IsolationLevel: kafka.ReadCommitted,
	})
	if err == nil {
		offsets := reply.Topics[topic][0]
		if err = offsets.Error; err == nil {
			return offsets.FirstOffset, offsets.LastOffset, nil
		}
	}
	return 0, 0, fmt.Errorf("list offsets of %s/%d: %w", topic, partition, err)
}
