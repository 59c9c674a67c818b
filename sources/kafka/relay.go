package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
	"loadcast/pipeline/partition"
)

const (
	relayPoll       = 100 * time.Millisecond
	relayFetchers   = 16
	discoverEvery   = time.Second
	relaySendLimit  = 30 * time.Second
	relayCommitsGap = time.Second
	// Offsets of topics that the group does not subscribe to expire unless they are committed now and then.
	recommitEvery = 10 * time.Minute
	// relayMark tells the relay's commits from those of a worker that once read the topic directly.
	relayMark = "loadcast-relay"
	// behindAfter is how long a backlog must last for the relay to count as catching up.
	behindAfter = 5 * time.Second
)

// relay copies the events of every input partition, merged by time, to the topic that is keyed by host. It has no
// state: it commits behind what that topic has acknowledged, and the [unwrapper] drops what is sent twice.
type relay struct {
	*tenure
	decoder  pipeline.Decoder
	producer *kafkaconn.Producer
	merger   merger
	// sources runs beside the merger's lanes, and known counts those of each topic.
	sources []*source
	known   map[string]int
	missing fault
	// resumed says that an earlier relay has written to the keyed topic.
	resumed bool

	discovered, committed time.Time
	events                []pipeline.Event
	records               []pipeline.Record
	arena                 []byte
}

// source is one partition of an input topic.
type source struct {
	*refusals
	name    string
	lane    *lane
	fetcher *kafkaconn.Fetcher
	batch   *kafkaconn.Batch
	// next is the offset to fetch, and sent the first whose events are not all acknowledged.
	next, end, sent, committed int64
	highWatermark              int64
	lastFetch                  time.Time
	// The records below backlogEnd were there at backlogSeen, and those that were there at cleared are fetched.
	backlogEnd           int64
	backlogSeen, cleared time.Time
}

func (t *tenure) runRelay(ctx context.Context) error {
	decoder, err := t.inputDecoder()
	if err != nil {
		return err
	}
	r := &relay{tenure: t, decoder: decoder, producer: kafkaconn.NewProducer(t.Cluster, t.input), known: map[string]int{}}
	r.merger.hold = t.Settings.RekeyHold
	defer t.health.abandon(&r.missing)
	defer t.metrics.relayLag.Set(0)
	t.Log.Info("re-keying by host", "from", t.Settings.Topics, "to", t.input)
	for id := 0; id < t.partitions && !r.resumed && err == nil; id++ {
		var end int64
		_, end, err = t.openLog(t.input, id, true).Bounds(ctx)
		r.resumed = end > 0
	}
	for err == nil {
		err = r.round(ctx)
	}
	if ctx.Err() == nil {
		return err
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveWait)
	defer cancel()
	_ = r.commitSent(last) // missing it costs only repeats
	return nil
}

func (r *relay) round(ctx context.Context) error {
	if _, err := r.hold(ctx); err != nil {
		return err
	}
	if err := r.discover(ctx); err != nil {
		return err
	}
	began := time.Now()
	if err := r.fetch(ctx); err != nil {
		return err
	}
	backlog := false
	for _, s := range r.sources {
		if err := r.enqueue(ctx, s); err != nil {
			return err
		}
		backlog = backlog || s.next < s.end
	}
	if err := r.send(ctx, began); err != nil {
		return err
	}
	if time.Since(r.committed) >= relayCommitsGap {
		if err := r.commitSent(ctx); err != nil {
			return err
		}
	}
	if !backlog || len(r.records) == 0 {
		sleep(ctx, relayPoll)
	}
	return ctx.Err()
}

// discover adds the partitions that have appeared. A missing topic holds up no other.
func (r *relay) discover(ctx context.Context) error {
	if time.Since(r.discovered) < discoverEvery {
		return nil
	}
	r.discovered = time.Now()
	var missing error
	for _, topic := range r.Settings.Topics {
		var count int
		err := r.health.retry(ctx, noTopic, func() (err error) {
			count, err = r.Cluster.Partitions(ctx, topic)
			return err
		})
		if noTopic(err) {
			missing = cmp.Or(missing, missingInput(topic, err))
		} else if err != nil {
			return err
		}
		for ; r.known[topic] < count; r.known[topic]++ {
			if err := r.addSource(ctx, topic, r.known[topic]); err != nil {
				return err
			}
		}
	}
	r.health.set(&r.missing, missing)
	return nil
}

func noTopic(err error) bool { return errors.Is(err, kafkaconn.ErrNoTopic) }

// addSource starts a partition at the relay's commit, or else at its oldest record.
func (r *relay) addSource(ctx context.Context, topic string, id int) error {
	s := &source{
		refusals: r.newRefusals(topic, id), name: fmt.Sprintf("%s/%d", topic, id),
		fetcher: r.newFetcher(topic, id), committed: partition.NoCommit,
	}
	last, err := r.lastCommit(ctx, topic, id)
	if err != nil {
		return err
	}
	if last.metadata == relayMark {
		s.committed = last.offset
	}
	if s.next, s.end, err = r.openLog(topic, id, false).Bounds(ctx); err != nil {
		return err
	}
	if s.committed != partition.NoCommit {
		s.next = s.committed
	} else if r.resumed && s.next > 0 {
		r.Log.Warn("the relay has no offset in this partition and starts at its oldest record; unless the topic is new "+
			"to the group, the group's offsets expired or were reset, and any earlier records that it had not read are lost",
			"topic", topic, "partition", id, "oldest_offset", s.next)
	}
	s.sent, s.lane = s.next, r.merger.addLane()
	r.sources = append(r.sources, s)
	return nil
}

// fetch reads once from each source that has room. One that is unavailable holds up all: going on without it
// would make its events late.
func (r *relay) fetch(ctx context.Context) error {
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(relayFetchers)
	for _, s := range r.sources {
		if r.merger.hasRoom(s.lane) {
			fetches.Go(func() error { return s.fetch(ctx) })
		}
	}
	return fetches.Wait()
}

func (s *source) fetch(ctx context.Context) error {
	err := s.health.retry(ctx, func(err error) bool { return outOfRange(err) || noTopic(err) }, func() (err error) {
		s.lastFetch = time.Now()
		s.batch, err = s.fetcher.Fetch(ctx, s.next, 0)
		return err
	})
	if noTopic(err) {
		return fmt.Errorf("%w: %w", errTopicsChanged, err)
	}
	outside, ok := errors.AsType[*kafkaconn.RangeError](err)
	if !ok {
		return err
	}
	lost := fmt.Errorf("%w: %w, so it expired or the topic was recreated", partition.ErrLostInput, outside)
	if !s.Settings.AcceptLostInput {
		return lost
	}
	s.Log.Warn("going on, as the settings allow", "cause", lost)
	s.countExpired(outside.First - s.next)
	s.next, s.end, s.backlogEnd = outside.First, outside.End, 0
	return nil
}

// enqueue decodes what was fetched into the source's lane.
func (r *relay) enqueue(ctx context.Context, s *source) error {
	batch := s.batch
	if batch == nil {
		return nil
	}
	s.batch, s.next, s.end, s.highWatermark = nil, batch.Next, batch.End, batch.HighWatermark
	for i := range batch.Entries {
		record := &batch.Entries[i]
		if record.Offset >= s.backlogEnd {
			if s.backlogSeen.After(s.cleared) {
				s.cleared = s.backlogSeen
			}
			s.backlogEnd, s.backlogSeen = batch.End, time.Now()
		}
		var err error
		if r.events, err = r.decoder.Decode(r.events[:0], record.Record); err != nil {
			refusal, _ := errors.AsType[*pipeline.Refusal](err)
			s.Refused(record, refusal)
		}
		for index, e := range r.events {
			r.merger.push(s.lane, queuedEvent{e, origin{record.Offset, uint32(index), record.Time}, s.backlogSeen})
		}
	}
	if s.next >= s.end {
		s.lane.drained, s.cleared = s.lastFetch, s.lastFetch
	}
	r.metrics.records.Add(float64(len(batch.Entries)))
	return s.flush(ctx)
}

// send passes on every event that the merger releases, after fetches that began at the given time.
func (r *relay) send(ctx context.Context, fetched time.Time) error {
	behind := slices.ContainsFunc(r.sources, func(s *source) bool { return time.Since(s.cleared) >= behindAfter })
	r.records, r.arena = r.records[:0], r.arena[:0]
	r.merger.drain(fetched, func(l *lane, h *queuedEvent) {
		start := len(r.arena)
		r.arena = append(r.arena, h.PartitionKey()...)
		middle := len(r.arena)
		r.arena = appendEnvelope(r.arena, r.sources[l.id].name, h.origin, behind, &h.Event)
		r.records = append(r.records, pipeline.Record{Key: r.arena[start:middle], Value: r.arena[middle:]})
	})
	err := r.health.retry(ctx, never, func() error {
		// The producer retries in silence, so the limit is what makes a lasting fault show.
		ctx, cancel := context.WithTimeout(ctx, relaySendLimit)
		defer cancel()
		return r.producer.Send(ctx, r.records)
	})
	if err != nil {
		return err
	}
	var lag int64
	for _, s := range r.sources {
		if s.sent = s.next; len(s.lane.queue) > 0 {
			s.sent = s.lane.queue[0].offset
		}
		lag += max(0, max(s.end, s.highWatermark)-s.sent)
	}
	r.metrics.relayLag.Set(float64(lag))
	return nil
}

func (r *relay) commitSent(ctx context.Context) error {
	offsets, changed := map[string][]kafka.OffsetCommit{}, false
	for _, s := range r.sources {
		offsets[s.topic] = append(offsets[s.topic], kafka.OffsetCommit{Partition: s.partition, Offset: s.sent, Metadata: relayMark})
		changed = changed || s.sent != s.committed
	}
	if len(offsets) == 0 || !changed && time.Since(r.committed) < recommitEvery {
		return nil
	}
	if err := r.commit(ctx, offsets); err != nil {
		return err
	}
	r.committed = time.Now()
	for _, s := range r.sources {
		s.committed = s.sent
	}
	return nil
}
