package feed

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/segmentio/kafka-go"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
)

const (
	// roundInterval is the time between two rounds of sending.
	roundInterval = 100 * time.Millisecond
	// heartbeatAfter is how long a publisher with no news stays quiet.
	heartbeatAfter = 4 * time.Second
	// heartbeatKey is the key of a heartbeat, and its host in version 1, where it looks like an expired one.
	heartbeatKey = "@heartbeat"
	// maxLookAheadRepeat is when an unchanged look-ahead is sent again, unless the topic's retention asks for sooner.
	maxLookAheadRepeat = 10 * time.Minute
	batchBytes         = 512 << 10
	sendTimeout        = 15 * time.Second
	// drainTimeout is how long a stopping publisher may take to send what is left.
	drainTimeout = time.Second
	// retentionBytes bounds the topic of a large cluster, and with it the time that a follower takes to start.
	retentionBytes = 512 << 20
)

// Publisher writes the summaries of all of a worker's partitions to the feed topic.
type Publisher struct {
	cluster  *kafkaconn.Cluster
	producer *kafkaconn.Producer
	topic    kafka.TopicConfig
	retrier  retrier
	limits   limits
	json     *reader // nil unless version 1 is written
	own      shortcut

	mu       sync.Mutex
	outboxes []*outbox

	buffer             []byte
	records            []pipeline.Record
	sentAt             time.Time
	published, omitted prometheus.Counter
}

// NewPublisher returns a publisher to the topic, which it creates with the given retention if it is missing.
// A nil log means the default logger, and a nil reg no metrics.
func NewPublisher(cluster *kafkaconn.Cluster, topic string, retention time.Duration, log *slog.Logger, reg prometheus.Registerer) *Publisher {
	entry := func(name string, value int64) kafka.ConfigEntry {
		return kafka.ConfigEntry{ConfigName: name, ConfigValue: strconv.FormatInt(value, 10)}
	}
	return &Publisher{
		cluster:  cluster,
		json:     new(reader),
		limits:   limits{routes: 1, room: maxMessageBytes * 2 / 5, lookAheadRepeat: min(retention/2, maxLookAheadRepeat)},
		producer: kafkaconn.NewProducer(cluster, topic),
		topic: kafka.TopicConfig{Topic: topic, NumPartitions: 1, ConfigEntries: []kafka.ConfigEntry{
			// Compaction would keep the last message to arrive, which may be a deposed worker's old one.
			{ConfigName: "cleanup.policy", ConfigValue: "delete"},
			entry("retention.ms", retention.Milliseconds()), entry("segment.ms", retention.Milliseconds()/4),
			entry("retention.bytes", retentionBytes), entry("segment.bytes", retentionBytes/8),
		}},
		retrier: retrier{log: cmp.Or(log, slog.Default()).With("topic", topic), action: "publish forecasts"},
		published: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "loadcast_feed_published_total", Help: "Host messages written to the feed topic.",
		}),
		omitted: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "loadcast_feed_omitted_total", Help: "Series and alerts left out of a host message that was full.",
		}),
	}
}

// WriteBinary makes it write version 2 of the format alone, which takes a fraction of the CPU and the bytes. Programs that
// read the topic as JSON cannot read that. Call it before any other method.
func (p *Publisher) WriteBinary() { p.json, p.limits.room = nil, maxMessageBytes }

// Watcher returns the watcher for one partition. It holds one summary per host, however long Kafka is away.
func (p *Publisher) Watcher() pipeline.Watcher {
	o := &outbox{limits: p.limits, omitted: p.omitted, hosts: map[string]*entry{}}
	p.mu.Lock()
	defer p.mu.Unlock()
	// Closed outboxes are flushed by the next round. While Kafka is away none comes, and rebalances would pile
	// them up; their next owners publish the same hosts anyway.
	if p.retrier.err() != nil {
		p.outboxes = slices.DeleteFunc(p.outboxes, func(o *outbox) bool { return o.closed.Load() })
	}
	p.outboxes = append(p.outboxes, o)
	return o
}

// Run publishes until the context ends, and then for up to a second what is left. It waits out every fault.
func (p *Publisher) Run(ctx context.Context) {
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTimeout, stop) })()
	if p.own.follower != nil {
		var showing sync.WaitGroup
		defer showing.Wait()
		showing.Go(func() { p.keepShowing(ctx) })
	}
	for {
		err := p.cluster.EnsureTopic(sending, p.topic)
		if err == nil {
			err = p.publish(ctx, sending)
		}
		if !p.retrier.wait(ctx, err) {
			return
		}
		for _, o := range p.watchers() {
			o.resend() // any message of the failed round may be lost
		}
	}
}

// publish sends round after round, until one fails or ctx ends.
func (p *Publisher) publish(ctx, sending context.Context) error {
	for tick := time.Tick(roundInterval); ; {
		last := ctx.Err() != nil
		if err := p.round(sending, time.Now(), last); err != nil || last {
			return err
		}
		p.retrier.clear()
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

func (p *Publisher) round(ctx context.Context, now time.Time, last bool) (err error) {
	count := 0
	for _, o := range p.watchers() {
		closed := o.closed.Load()
		o.drain(now, last || closed, func(host string, message []byte) {
			if count++; err == nil {
				if p.add(host, message); len(p.buffer) >= batchBytes {
					err = p.send(ctx)
				}
			}
		})
		if closed {
			p.mu.Lock()
			p.outboxes = slices.DeleteFunc(p.outboxes, func(other *outbox) bool { return other == o })
			p.mu.Unlock()
		}
	}
	if count == 0 && !last && now.Sub(p.sentAt) >= heartbeatAfter {
		p.add(heartbeatKey, appendHeader(nil, new(header)))
	}
	if len(p.records) > 0 {
		err = p.send(ctx)
	}
	if err == nil {
		p.published.Add(float64(count))
	}
	return err
}

func (p *Publisher) watchers() []*outbox {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.outboxes)
}

func (p *Publisher) add(host string, message []byte) {
	key := len(p.buffer)
	p.buffer = append(p.buffer, host...)
	value := len(p.buffer)
	if r := p.json; r == nil {
		p.buffer = append(p.buffer, message...)
	} else {
		if r.readHeader(message) != nil || r.readBody() != nil { // a heartbeat, or what no follower would take
			r.summary = pipeline.Summary{Host: heartbeatKey}
		}
		p.buffer = appendJSON(p.buffer, &r.summary, message)
	}
	p.records = append(p.records, pipeline.Record{Key: p.buffer[key:value], Value: p.buffer[value:]})
}

func (p *Publisher) send(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := p.producer.Send(ctx, p.records)
	if err == nil {
		p.sentAt = time.Now()
	}
	p.buffer, p.records = p.buffer[:0], p.records[:0]
	return err
}
