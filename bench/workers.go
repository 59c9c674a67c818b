package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"loadcast/pipeline"
	"loadcast/sources/simulate"
)

// sharedPartitions is the number of partitions that the workers share.
const sharedPartitions = 4

// workers measures what each of several workers costs on the same live stream. Its hosts report every five seconds, so
// every event passes through the feed.
func (b *bench) workers(ctx context.Context) error {
	fmt.Printf("\n| Workers for %s hosts | Cores of each | To the first one's API: median, ms | p99, ms |\n| --- | --- | --- | --- |\n", count(float64(3*b.hosts)))
	for _, g := range []struct {
		size        int
		metricsOnly bool
	}{{1, false}, {2, false}, {4, false}, {4, true}} {
		var toAPI delays
		cores, err := b.share(ctx, g.size, g.metricsOnly, &toAPI)
		if err != nil {
			return err
		}
		if g.metricsOnly {
			fmt.Printf("| %d, without the API | %s | | |\n", g.size, cores.format("%.3f"))
		} else {
			fmt.Printf("| %d | %s | %.0f | %.0f |\n", g.size, cores.format("%.3f"), toAPI.milliseconds(0.5), toAPI.milliseconds(0.99))
		}
	}
	return nil
}

func (b *bench) share(ctx context.Context, size int, metricsOnly bool, toAPI *delays) (cores spread, err error) {
	l, err := b.newTopic(ctx, sharedPartitions)
	if err != nil {
		return nil, err
	}
	defer b.deleteTopics(ctx, l.topic)
	w := newWorkload(pipeline.CPUEvent, 3*b.hosts)
	sink := newSink(w.marker(), nil)
	defer sink.Close()
	// After a pause the engine holds each series' events until two more have come.
	const settled = 3 * simulate.Step
	s := stream{backlog: l, rate: len(w.hosts) / int(simulate.Step/time.Second), length: settled + b.measure, settled: settled}
	for range size {
		j, err := b.start(ctx, b.defaultWorker(l.topic+"-workers", fmt.Sprint("LOADCAST_HTTP_METRICS_ONLY=", metricsOnly)), l.topic, sink.URL)
		if err != nil {
			return nil, err
		}
		defer j.kill()
		s.jobs = append(s.jobs, j)
	}
	if err := awaitBalance(ctx, s.jobs); err != nil {
		return nil, err
	}
	if err := l.fill(ctx, w, 40, simulate.Step); err != nil {
		return nil, err
	}
	if err := drain(s.jobs[0], sink, w.made); err != nil {
		return nil, err
	}
	if _, cores, err = s.play(ctx); err != nil {
		return nil, err
	}
	if !metricsOnly {
		toAPI.begin(time.Now())
		s.toAPI, s.length = toAPI, b.measure/4
		_, _, err = s.play(ctx) // apart, since the probes cost CPU time
	}
	return cores, err
}

// awaitBalance waits until the workers have equal shares of the partitions.
func awaitBalance(ctx context.Context, jobs []*job) error {
	return jobs[0].waitUntil("the workers share the partitions", func() (bool, error) {
		return !slices.ContainsFunc(jobs, func(j *job) bool {
			metrics, _ := j.scrape(ctx) // it may not listen yet
			return int(metrics.sum("loadcast_partitions"))*len(jobs) != sharedPartitions
		}), nil
	})
}
