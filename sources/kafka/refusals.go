package kafka

import (
	"bytes"
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/segmentio/kafka-go"
	"golang.org/x/time/rate"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
	"loadcast/pipeline/partition"
)

// Reasons for a drop that only Kafka input has.
const (
	unkeyed     pipeline.Reason = "unkeyed"      // no key, on a topic with several partitions
	expired     pipeline.Reason = "expired"      // deleted by retention before it was read
	relayRepeat pipeline.Reason = "rekey_repeat" // relayed a second time after a fault; not an error
)

const (
	// Each reason is logged logBurst times at once, and then once in logEvery.
	logBurst = 5
	logEvery = 10 * time.Second
	// A dead letter is cut to these sizes, so that a topic with default limits takes it.
	letterValueBytes = 512 << 10
	letterFieldBytes = 4 << 10
	lettersBytes     = 256 << 10
)

// dropLog limits the log lines of each reason over the whole worker.
type dropLog struct{ limiters sync.Map }

func (d *dropLog) limiter(reason pipeline.Reason) *rate.Limiter {
	limiter, _ := d.limiters.LoadOrStore(reason, rate.NewLimiter(rate.Every(logEvery), logBurst))
	return limiter.(*rate.Limiter)
}

// refusals counts, logs and copies what is not used of one partition. One goroutine calls it.
type refusals struct {
	*Consumer
	topic        string
	partition    int
	dropCounters map[pipeline.Reason]dropCounter
	letters      []kafka.Message
}

type dropCounter struct {
	counter prometheus.Counter
	limiter *rate.Limiter
}

func (c *Consumer) newRefusals(topic string, id int) *refusals {
	return &refusals{Consumer: c, topic: topic, partition: id, dropCounters: map[pipeline.Reason]dropCounter{}}
}

func expected(reason pipeline.Reason) bool { return reason.Expected() || reason == relayRepeat }

// count counts a drop and reports whether to log it.
func (r *refusals) count(reason pipeline.Reason) bool {
	t, ok := r.dropCounters[reason]
	if !ok {
		t = dropCounter{r.metrics.drops.WithLabelValues(string(reason)), r.dropLog.limiter(reason)}
		r.dropCounters[reason] = t
	}
	t.counter.Inc()
	return !expected(reason) && t.limiter.Allow()
}

func (r *refusals) countExpired(offsets int64) {
	if offsets > 0 {
		r.metrics.drops.WithLabelValues(string(expired)).Add(float64(offsets))
	}
}

func (r *refusals) Refused(e *partition.Entry, refusal *pipeline.Refusal) {
	if r.count(refusal.Reason) {
		r.Log.Warn("refused a record", "reason", refusal.Reason, "detail", refusal.Detail,
			"topic", r.topic, "partition", r.partition, "offset", e.Offset)
	}
	if refusal.Reason == pipeline.Ignored {
		// Healthy topics hold many such records, but one that holds nothing else would give no sign at all.
		r.firstIgnored.Do(func() {
			r.Log.Info("ignored a record with nothing to forecast; further ones are only counted, and input.mappings can make events of them",
				"detail", refusal.Detail, "topic", r.topic, "partition", r.partition, "offset", e.Offset)
		})
	}
	if r.Settings.DeadLetterTopic == "" || expected(refusal.Reason) {
		return
	}
	header := func(name, value string) kafka.Header {
		return kafka.Header{Key: "loadcast-" + name, Value: []byte(value[:min(len(value), letterFieldBytes)])}
	}
	r.letters = append(r.letters, kafka.Message{
		Key:   bytes.Clone(e.Key[:min(len(e.Key), letterFieldBytes)]),
		Value: bytes.Clone(e.Value[:min(len(e.Value), letterValueBytes)]),
		Headers: []kafka.Header{
			header("reason", string(refusal.Reason)), header("detail", refusal.Detail),
			header("topic", r.topic), header("partition", strconv.Itoa(r.partition)),
			header("offset", strconv.FormatInt(e.Offset, 10)), header("bytes", strconv.Itoa(len(e.Value))),
		},
	})
}

// InputWarning returns nil, unless the worker has read much and used none of it. It does not block.
func (c *Consumer) InputWarning() error { return c.survey.Warning() }

// flush logs that warning, and sends the dead letters. It waits out an outage, but a topic that refuses them stops nothing.
func (r *refusals) flush(ctx context.Context) error {
	r.survey.Log(r.Log, time.Now())
	for len(r.letters) > 0 {
		n := 0
		for size := 0; n < len(r.letters) && size < lettersBytes; n++ {
			size += len(r.letters[n].Key) + len(r.letters[n].Value)
			for _, h := range r.letters[n].Headers {
				size += len(h.Key) + len(h.Value)
			}
		}
		err := r.health.retry(ctx, func(err error) bool { return !kafkaconn.Retryable(err) }, func() error { return r.send(ctx, r.letters[:n]) })
		switch {
		case err == nil:
			r.metrics.deadLetters.Add(float64(n))
		case ctx.Err() != nil:
			return err
		default:
			r.metrics.deadLettersLost.Add(float64(n))
			if r.dropLog.limiter("dead letter").Allow() {
				r.Log.Warn("cannot copy bad records to the dead-letter topic", "records", n, "cause", err)
			}
		}
		r.letters = r.letters[n:]
	}
	r.letters = nil
	return nil
}

func (r *refusals) send(ctx context.Context, letters []kafka.Message) error {
	count, err := r.Cluster.Partitions(ctx, r.Settings.DeadLetterTopic)
	if noTopic(err) {
		count, err = 1, r.ensureDeadLetterTopic(ctx)
	}
	if err != nil {
		return err
	}
	records := make([]kafka.Record, len(letters))
	for i, l := range letters {
		records[i] = kafka.Record{Key: kafka.NewBytes(l.Key), Value: kafka.NewBytes(l.Value), Headers: l.Headers}
	}
	_, err = r.produce(ctx, r.Settings.DeadLetterTopic, r.partition%count, records...)
	return err
}
