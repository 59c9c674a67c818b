package kafka

import (
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"loadcast/pipeline/partition"
)

// metrics holds the worker's counters, and collects the gauges of the partitions that it owns.
type metrics struct {
	records, events, checkpoints, rebalances      prometheus.Counter
	deadLetters, deadLettersLost, releaseFailures prometheus.Counter
	throttled                                     prometheus.Counter
	drops                                         *prometheus.CounterVec
	relayLag, groupsUp, groupsTime                prometheus.Gauge

	mu    sync.Mutex
	owned map[int]*status
}

func newMetrics(registerer prometheus.Registerer, h *health) *metrics {
	with := promauto.With(registerer)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	m := &metrics{
		records:         counter("loadcast_records_total", "Records read from the input topics, replays included."),
		events:          counter("loadcast_events_total", "Events given to the models, replays included."),
		checkpoints:     counter("loadcast_checkpoints_total", "Checkpoints stored and committed."),
		rebalances:      counter("loadcast_rebalances_total", "Rebalances that this worker took part in."),
		deadLetters:     counter("loadcast_dead_letters_total", "Bad records copied to the dead-letter topic."),
		deadLettersLost: counter("loadcast_dead_letters_lost_total", "Bad records that the dead-letter topic refused."),
		releaseFailures: counter("loadcast_cleanup_failures_total", "Failed attempts to delete old snapshots or re-keyed records."),
		throttled:       counter("loadcast_kafka_throttled_seconds_total", "Time that fetches have waited because of a quota."),
		drops: with.NewCounterVec(prometheus.CounterOpts{
			Name: "loadcast_drops_total", Help: "Records and events that were not used, by reason.",
		}, []string{"reason"}),
		relayLag:   gauge("loadcast_rekey_lag_records", "Input records not yet re-keyed; 0 on a worker that does not run the relay."),
		groupsUp:   gauge("loadcast_groups_up", "1 while the worker can use the topics for groups, else 0."),
		groupsTime: gauge("loadcast_groups_time_seconds", "Event time of the newest sample of a group that this worker has made."),
		owned:      map[int]*status{},
	}
	h.retries = counter("loadcast_kafka_retries_total", "Requests to Kafka that failed and were tried again.")
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "loadcast_kafka_up", Help: "0 while the worker waits for Kafka or a topic, else 1."}, func() float64 {
		if h.err() != nil {
			return 0
		}
		return 1
	})
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "loadcast_partitions", Help: "Partitions that this worker owns."}, func() float64 {
		return float64(len(m.statuses()))
	})
	registerer.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, s := range m.statuses() {
			s.collect(out)
		}
	}))
	return m
}

func (m *metrics) add(id int) *status {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owned[id] = &status{id: id}
	return m.owned[id]
}

func (m *metrics) remove(id int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.owned, id)
}

func (m *metrics) statuses() []*status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.owned))
}

// status is the last that was heard of one partition.
type status struct {
	id int

	mu       sync.Mutex
	progress partition.Progress
	// highWatermark counts the records behind an open transaction too, which progress.End does not.
	highWatermark int64
	// reported is zero while the partition is being restored.
	reported, caughtUp time.Time
}

// update returns the number of checkpoints since the previous one.
func (s *status) update(p partition.Progress) (checkpoints int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	checkpoints = p.Checkpoints - s.progress.Checkpoints
	s.progress, s.reported = p, time.Now()
	if s.lag() == 0 {
		s.caughtUp = s.reported
	}
	return checkpoints
}

func (s *status) quiet(d time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.reported) >= d
}

func (s *status) sawEnd(end int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress.End = max(s.progress.End, end)
}

func (s *status) setHighWatermark(offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.highWatermark = offset
}

// lag returns the number of offsets not yet processed. The caller holds the lock.
func (s *status) lag() int64 { return max(0, max(s.progress.End, s.highWatermark)-s.progress.Next) }

// collect sends the partition's gauges, once it has been restored.
func (s *status) collect(out chan<- prometheus.Metric) {
	s.mu.Lock()
	now, restored, p := time.Now(), !s.reported.IsZero(), s.progress
	lag, lagSeconds := s.lag(), s.lagSeconds(now)
	s.mu.Unlock()
	if !restored {
		return
	}
	gauge := func(name, help string, value float64) {
		desc := prometheus.NewDesc(name, help, nil, prometheus.Labels{"partition": strconv.Itoa(s.id)})
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
	gauge("loadcast_lag_records", "Records not yet processed. Unlike the group's lag it does not rise between checkpoints.", float64(lag))
	gauge("loadcast_lag_seconds", "How far processing is behind the input; 0 when nothing waits.", lagSeconds)
	gauge("loadcast_series", "Series held.", float64(p.Series))
	gauge("loadcast_checkpoint_age_seconds", "Time since the stored snapshot last held everything processed.", now.Sub(p.Checkpointed).Seconds())
	gauge("loadcast_checkpoint_interval_seconds", "Time between checkpoints, as set or as chosen for the size of the state.", p.Interval.Seconds())
	gauge("loadcast_checkpoint_bytes", "Size of the last snapshot.", float64(p.SnapshotBytes))
}

// lagSeconds bounds the wait of the oldest unprocessed record: it arrived after the last one processed, and after
// the partition was last at its end.
func (s *status) lagSeconds(now time.Time) float64 {
	if s.lag() == 0 {
		return 0
	}
	since := s.caughtUp
	if last := time.Unix(0, s.progress.RecordTime); s.progress.RecordTime > 0 && last.After(since) && last.Before(now) {
		since = last
	}
	if since.IsZero() {
		since = s.progress.Checkpointed
	}
	return now.Sub(since).Seconds()
}
