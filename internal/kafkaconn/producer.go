package kafkaconn

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/metadata"
	"golang.org/x/sync/errgroup"

	"loadcast/pipeline"
)

const (
	// produceBytes keeps a batch below the broker's default limit of 1 MiB. A larger record goes alone.
	produceBytes = 900 << 10
	// recordOverhead bounds what the batch format adds to a key and value.
	recordOverhead = 32
)

// Producer appends records to one topic. Calls may be concurrent; order is kept within a call and between calls
// that do not overlap. A retry after a lost reply can append a batch twice.
type Producer struct {
	cluster *Cluster
	topic   string
}

// NewProducer returns a producer for the topic.
func NewProducer(cluster *Cluster, topic string) *Producer { return &Producer{cluster, topic} }

// Send returns nil once every in-sync replica has the records. It assigns them to partitions by the murmur2 hash
// of their key, as the Java client does, and stamps those without a Time with the present. It waits out
// [Retryable] faults for as long as the context allows. A missing topic is created if the broker permits that.
func (p *Producer) Send(ctx context.Context, records []pipeline.Record) error {
	if len(records) == 0 {
		return nil
	}
	var count int
	err := retry(ctx, func() (err error) {
		count, err = p.partitions(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if count == 1 {
		return p.SendTo(ctx, 0, records)
	}
	ids := make([]int, count)
	for i := range ids {
		ids[i] = i
	}
	shares := make([][]pipeline.Record, count)
	for _, record := range records {
		i := kafka.Murmur2Balancer{Consistent: true}.Balance(kafka.Message{Key: record.Key}, ids...)
		shares[i] = append(shares[i], record)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for partition, share := range shares {
		if len(share) > 0 {
			group.Go(func() error { return p.SendTo(ctx, partition, share) })
		}
	}
	return group.Wait()
}

// partitions returns the partition count, asking the broker to create a missing topic.
func (p *Producer) partitions(ctx context.Context) (int, error) {
	count, err := p.cluster.Partitions(ctx, p.topic)
	if !errors.Is(err, ErrNoTopic) {
		return count, err
	}
	askCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := p.cluster.transport.RoundTrip(askCtx, p.cluster.client.Addr,
		&metadata.Request{TopicNames: []string{p.topic}, AllowAutoTopicCreation: true})
	if err == nil {
		for _, topic := range reply.(*metadata.Response).Topics {
			if code := kafka.Error(topic.ErrorCode); code != 0 && !code.Temporary() {
				err = code
			}
		}
	}
	if err != nil {
		return 0, fmt.Errorf("create topic %q: %w", p.topic, err)
	}
	return p.cluster.awaitTopic(ctx, p.topic)
}

// SendTo is like [Producer.Send] for one partition of a topic that exists.
func (p *Producer) SendTo(ctx context.Context, partition int, records []pipeline.Record) error {
	for len(records) > 0 {
		n, size := 0, 0
		for ; n < len(records); n++ {
			size += len(records[n].Key) + len(records[n].Value) + recordOverhead
			if size > produceBytes && n > 0 {
				break
			}
		}
		if err := p.sendBatch(ctx, partition, records[:n]); err != nil {
			return fmt.Errorf("send to %s/%d: %w", p.topic, partition, err)
		}
		records = records[n:]
	}
	return nil
}

// sendBatch halves a batch that the topic finds too large.
func (p *Producer) sendBatch(ctx context.Context, partition int, records []pipeline.Record) error {
	err := retry(ctx, func() error { return p.produce(ctx, partition, records) })
	if half := len(records) / 2; half > 0 && (errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge)) {
		if err = p.sendBatch(ctx, partition, records[:half]); err == nil {
			err = p.sendBatch(ctx, partition, records[half:])
		}
	}
	return err
}

func (p *Producer) produce(ctx context.Context, partition int, records []pipeline.Record) error {
	lent, takeBack := Lend(records)
	defer takeBack()
	reply, err := p.cluster.client.Produce(ctx, &kafka.ProduceRequest{
		Topic: p.topic, Partition: partition, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(lent...),
	})
	if err == nil {
		if err = reply.Error; err == nil || !Retryable(err) {
			return err
		}
	}
	p.cluster.forgetMetadata() // the leader may have changed
	if _, missing := p.cluster.Partitions(ctx, p.topic); errors.Is(missing, ErrNoTopic) {
		return missing
	}
	return err
}
