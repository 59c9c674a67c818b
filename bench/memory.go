package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
	"loadcast/sources/decode"
	"loadcast/sources/simulate"
)

const (
	// warmRounds samples fill a series' chart.
	warmRounds = 130
	// steadyHosts go on reporting while other names come and go.
	steadyHosts = 100
	// forgetWithin is the event time that short-lived names are given to expire.
	forgetWithin = 90 * time.Minute
)

// subject is one worker whose memory is measured, with its topic and its sink.
type subject struct {
	*job
	sink     *sink
	producer *kafkaconn.Producer
	sent     int
}

// withWorker calls use with a fresh worker, which checkpoints often so that the peak includes a checkpoint.
func (b *bench) withWorker(ctx context.Context, use func(*subject) error) error {
	l, err := b.newTopic(ctx, partitions)
	if err != nil {
		return err
	}
	defer b.deleteTopics(ctx, l.topic)
	s := &subject{sink: newSink("loadcast_cpu,", nil), producer: l.producer}
	defer s.sink.Close()
	if s.job, err = b.start(ctx, b.defaultWorker("", "LOADCAST_WORKER_CHECKPOINT_INTERVAL=30s"), l.topic, s.sink.URL); err != nil {
		return err
	}
	defer s.kill()
	return use(s)
}

// round sends a sample of each of the workload's hosts.
func (s *subject) round(ctx context.Context, w *workload, at time.Time) error {
	s.sent += len(w.hosts)
	return s.producer.Send(ctx, w.next(len(w.hosts), func(int) time.Time { return at }))
}

// play sends a round for each step from one time to another. It keeps only a little ahead of the worker, which
// therefore counts as live, and publishes as it would then.
func (s *subject) play(ctx context.Context, w *workload, from, until time.Time, step time.Duration) error {
	for at := from; at.Before(until); at = at.Add(step) {
		if err := errors.Join(s.round(ctx, w, at), drain(s.job, s.sink, s.sent-20_000)); err != nil {
			return err
		}
	}
	return drain(s.job, s.sink, s.sent)
}

// peak returns the most resident memory that the worker has had, once it has checkpointed all that it was sent.
func (s *subject) peak(ctx context.Context) (float64, error) {
	processed := time.Now()
	err := s.waitUntil("the state was checkpointed", func() (bool, error) {
		metrics, err := s.scrape(ctx)
		return metrics.sum("loadcast_checkpoint_age_seconds") < time.Since(processed).Seconds()-1, err
	})
	_, peak, statusErr := resident(s.pid)
	return peak, errors.Join(err, statusErr)
}

// memory measures what a warm series, and a name that vanishes, add to a worker's peak resident memory.
func (b *bench) memory(ctx context.Context) error {
	most := seriesOr(3 * b.hosts)
	sizes, peaks := [2]int{most / 3, most}, [2]float64{}
	for i, hosts := range sizes {
		if err := b.withWorker(ctx, func(s *subject) (err error) {
			peaks[i], err = s.warmUp(ctx, newWorkload(pipeline.CPUEvent, hosts))
			return err
		}); err != nil {
			return err
		}
	}
	fmt.Print("\n| Peak resident memory of a worker | Result |\n| --- | --- |\n")
	for i, hosts := range sizes {
		fmt.Printf("| %s warm series | %s |\n", count(float64(hosts)), mebibytes(peaks[i]))
	}
	fmt.Printf("| For each added warm series | %.1f KiB |\n", (peaks[1]-peaks[0])/float64(sizes[1]-sizes[0])/1024)
	return nil
}

// warmUp gives each host three weeks of hourly history and 11 minutes of samples, and returns the worker's peak.
func (s *subject) warmUp(ctx context.Context, w *workload) (float64, error) {
	now := time.Now().Truncate(simulate.Step)
	start := now.Add(-warmRounds * simulate.Step)
	if err := errors.Join(s.sendHours(ctx, w.hosts, start), s.play(ctx, w, start, now, simulate.Step)); err != nil {
		return 0, err
	}
	for i := 0; i < len(w.hosts); i += len(w.hosts)/50 + 1 {
		if err := s.waitUntil("the API had every look-ahead", func() (bool, error) {
			body, err := get(ctx, fmt.Sprintf("http://%s/api/v1/forecasts?host=%s", s.listen, w.hosts[i]))
			return bytes.Contains(body, []byte(`"horizons"`)), err
		}); err != nil {
			return 0, err
		}
	}
	return s.peak(ctx)
}

// sendHours sends a full history of random hours for each host, which no compression can shrink much.
func (s *subject) sendHours(ctx context.Context, hosts [][]byte, before time.Time) error {
	random := rand.New(rand.NewPCG(1, 2))
	means, peaks := make([]float32, pipeline.MaxHours), make([]float32, pipeline.MaxHours)
	for some := range slices.Chunk(hosts, 100) {
		var records []pipeline.Record
		for _, host := range some {
			for i := range means {
				means[i] = 30 * random.Float32()
				peaks[i] = means[i] + 10*random.Float32()
			}
			records = append(records, pipeline.Record{Key: host, Value: decode.AppendJSON(nil, &pipeline.Event{
				Kind: pipeline.CPUEvent, Host: string(host), Measure: "load",
				Time: before.Truncate(time.Hour).Add(-time.Hour).UnixNano(), Hours: pipeline.NewHours(means, peaks),
			})})
		}
		if err := s.producer.Send(ctx, records); err != nil {
			return err
		}
	}
	return nil
}

// churn measures names that send three samples and vanish, beside a few steady hosts. A first wave is given the time to
// expire. A second ends at the present, so that /metrics is timed while its names are fresh.
func (b *bench) churn(ctx context.Context) error {
	return b.withWorker(ctx, func(s *subject) error {
		steady, names := newWorkload(pipeline.CPUEvent, steadyHosts), seriesOr(10*b.hosts)
		now := time.Now().Truncate(time.Minute)
		first := now.Add(-forgetWithin)
		if err := s.play(ctx, steady, first.Add(-time.Hour), first, time.Minute); err != nil {
			return err
		}
		before, err := s.peak(ctx)
		if err != nil {
			return err
		}
		afterFirst, _, err := s.wave(ctx, "first", names, first)
		if err != nil {
			return err
		}
		forgotten, err := s.playUntilForgotten(ctx, steady, first, now)
		if err != nil {
			return err
		}
		afterSecond, scrape, err := s.wave(ctx, "second", names, now)
		if err != nil {
			return err
		}
		fmt.Printf("\n| %s names that send three samples and vanish | Result |\n| --- | --- |\n", count(float64(names)))
		fmt.Printf("| Peak resident memory before and after | %s and %s |\n", mebibytes(before), mebibytes(afterFirst))
		fmt.Printf("| For each name | %.1f KiB |\n", (afterFirst-before)/float64(names)/1024)
		fmt.Printf("| All forgotten after | %.0f minutes of event time |\n", forgotten.Minutes())
		fmt.Printf("| Peak after as many other names | %s |\n", mebibytes(afterSecond))
		fmt.Printf("| Slowest of ten replies of /metrics | %s ms |\n", count(scrape.Seconds()*1000))
		return nil
	})
}

// wave sends three samples of new names, the last at the given time. It returns the worker's peak, and the longest that
// /metrics then took.
func (s *subject) wave(ctx context.Context, prefix string, names int, last time.Time) (peak float64, slowest time.Duration, err error) {
	w := newWorkload(pipeline.CPUEvent, names)
	for i := range w.hosts {
		w.hosts[i] = fmt.Appendf(nil, "%s-pod-%06d", prefix, i)
	}
	for _, ago := range []time.Duration{20 * time.Second, 10 * time.Second, 0} {
		err = errors.Join(err, s.round(ctx, w, last.Add(-ago)))
	}
	err = errors.Join(err, drain(s.job, s.sink, s.sent))
	for i := 0; i < 10 && err == nil; i++ {
		asked := time.Now()
		_, err = s.scrape(ctx)
		slowest = max(slowest, time.Since(asked))
		err = errors.Join(err, s.pause(time.Second/2))
	}
	if err == nil {
		peak, err = s.peak(ctx)
	}
	return peak, slowest, err
}

// playUntilForgotten plays the steady hosts, and returns how long after the start they were the only series left.
func (s *subject) playUntilForgotten(ctx context.Context, steady *workload, from, until time.Time) (after time.Duration, err error) {
	const stride = 5 * time.Minute
	for at := from; at.Before(until); at = at.Add(stride) {
		err = s.play(ctx, steady, at, at.Add(stride), time.Minute)
		metrics, scrapeErr := s.scrape(ctx)
		if err = errors.Join(err, scrapeErr); err != nil {
			return 0, err
		}
		if after == 0 && metrics.sum("loadcast_series") == steadyHosts {
			after = at.Add(stride).Sub(from)
		}
	}
	if after == 0 {
		return 0, fmt.Errorf("short-lived names were still held after %v", until.Sub(from))
	}
	return after, nil
}
