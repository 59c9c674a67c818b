package replay

import (
	"context"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
)

// The hosts of a partition are looked for in its last records: those of this time, and at least this many.
const (
	recentTime    = 5 * time.Minute
	recentRecords = 10_000
)

// Places knows which partition of a topic each host reports to. That cannot be computed, since producers differ in their
// keys and in how they hash them. The zero value knows no host.
type Places struct {
	// Hosts holds the hosts that have been found.
	Hosts map[string]bool
	byKey map[string]place
}

// place is the partition and the time of an event.
type place struct {
	partition int
	time      int64
}

// Find reads the end of each partition. A topic that does not exist has no hosts.
func (p *Places) Find(ctx context.Context, cluster *kafkaconn.Cluster, topic string, decoder pipeline.Decoder, now time.Time) error {
	p.Hosts, p.byKey = map[string]bool{}, map[string]place{}
	count, err := cluster.Partitions(ctx, topic)
	if errors.Is(err, kafkaconn.ErrNoTopic) {
		return nil
	}
	for partition := 0; partition < count && err == nil; partition++ {
		var events []pipeline.Event
		err = readRecent(ctx, cluster, topic, partition, now, func(record pipeline.Record) {
			events, _ = decoder.Decode(events[:0], record) // the worker reports what it refuses
			for i := range events {
				p.note(&events[i], partition)
			}
		})
	}
	return err
}

func (p *Places) note(e *pipeline.Event, partition int) {
	if e.Hours != "" { // an earlier history
		return
	}
	p.Hosts[e.Host] = true
	for _, key := range [...]string{e.Host, e.PartitionKey()} {
		if e.Time >= p.byKey[key].time {
			p.byKey[key] = place{partition, e.Time}
		}
	}
}

func readRecent(ctx context.Context, cluster *kafkaconn.Cluster, topic string, partition int, now time.Time, use func(pipeline.Record)) error {
	first, end, err := cluster.Offsets(ctx, topic, partition)
	if err != nil {
		return err
	}
	reply, err := cluster.Client().ListOffsets(ctx, &kafka.ListOffsetsRequest{
		Topics: map[string][]kafka.OffsetRequest{topic: {kafka.TimeOffsetOf(partition, now.Add(-recentTime))}},
	})
	if err != nil {
		return err
	}
	next := max(first, end-recentRecords)
	for _, found := range reply.Topics[topic] {
		for offset := range found.Offsets {
			if offset >= first { // it is -1 if no record is so new
				next = min(next, offset)
			}
		}
	}
	for fetcher := kafkaconn.NewFetcher(cluster, topic, partition); next < end; {
		batch, err := fetcher.Fetch(ctx, next, 0)
		if err != nil {
			return err
		}
		for _, entry := range batch.Entries {
			use(entry.Record)
		}
		next, end = batch.Next, min(end, batch.End)
	}
	return nil
}

// Send sends each record to the partition in which its key was found, and the others by the hash of their key.
func (p *Places) Send(ctx context.Context, producer *kafkaconn.Producer, records []pipeline.Record) error {
	var others []pipeline.Record
	placed := map[int][]pipeline.Record{}
	for _, record := range records {
		if at, found := p.byKey[string(record.Key)]; found {
			placed[at.partition] = append(placed[at.partition], record)
		} else {
			others = append(others, record)
		}
	}
	for partition, share := range placed {
		if err := producer.SendTo(ctx, partition, share); err != nil {
			return err
		}
	}
	return producer.Send(ctx, others)
}
