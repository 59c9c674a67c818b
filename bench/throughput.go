package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
	"loadcast/sources/simulate"
)

const poll = 20 * time.Millisecond

// entry is a contender on a backlog. It is measured once it has been through warmRounds events per host.
type entry struct {
	contender
	backlog    *backlog
	warmRounds int
	// inspect, if set, sees the output of the first run.
	inspect func(body []byte, before int64)
}

// race runs the entries in turn, several times over, since a machine's speed drifts. It prints a row for each.
func (b *bench) race(ctx context.Context, title string, entries ...entry) ([]throughput, error) {
	results := make([]throughput, len(entries))
	for range b.runs {
		for i := range entries {
			b.yardstick.measure()
			run, err := b.runOnce(ctx, &entries[i])
			if err != nil {
				return nil, err
			}
			results[i].add(run)
			entries[i].inspect = nil
		}
	}
	printTable(title)
	for i := range entries {
		results[i].printRow(entries[i].name)
	}
	return results, nil
}

func (b *bench) runOnce(ctx context.Context, e *entry) (throughput, error) {
	l := e.backlog
	sink := newSink(l.marker(), e.inspect)
	defer sink.Close()
	j, err := b.start(ctx, e.contender, l.topic, sink.URL)
	if err != nil {
		return throughput{}, err
	}
	defer j.kill()
	s := stretch{warmEvents: int64(e.warmRounds * len(l.hosts)), warmTime: e.warmUp, length: b.measure, backlog: int64(l.made), poll: poll}
	return measure(j, s, func() (int64, error) { return sink.events.Load(), nil })
}

// limit fetches the records over and over in this process, and does nothing with them.
func (b *bench) limit(ctx context.Context) error {
	l, err := b.cpuBacklog(ctx)
	if err != nil {
		return err
	}
	var fetched atomic.Int64
	ctx, cancel := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	for partition := range partitions {
		group.Go(func() error {
			fetcher := kafkaconn.NewFetcher(b.cluster, l.topic, partition)
			for offset := int64(0); ; {
				batch, err := fetcher.Fetch(ctx, offset, time.Second)
				if err != nil {
					return err
				}
				fetched.Add(int64(len(batch.Entries)))
				offset = batch.Next % batch.End
			}
		})
	}
	self := &job{pid: os.Getpid(), done: make(chan struct{}), kill: cancel}
	go func() {
		self.err = group.Wait()
		close(self.done)
	}()
	var result throughput
	for i := 0; i < b.runs && err == nil; i++ {
		var run throughput
		s := stretch{warmTime: b.measure / 20, length: b.measure / 10, backlog: 1 << 50, poll: poll}
		run, err = measure(self, s, func() (int64, error) { return fetched.Load(), nil })
		result.add(run)
	}
	cancel()
	if <-self.done; err == nil {
		printTable("The limit")
		fmt.Printf("| Fetching only | %v | %v | |\n", result.perCPUSecond, result.perSecond)
	}
	return err
}

// ema compares loadcast with Kafka Streams, and checks that they compute the same.
func (b *bench) ema(ctx context.Context) error {
	l, err := b.cpuBacklog(ctx)
	streams, buildErr := b.streams(ctx)
	if err := errors.Join(err, buildErr); err != nil {
		return err
	}
	var outputs [2][]byte
	keep := func(output *[]byte) func([]byte, int64) {
		return func(body []byte, before int64) {
			if before < int64(50*b.hosts) {
				*output = append(*output, body...)
			}
		}
	}
	results, err := b.race(ctx, "EMA", entry{b.loadcastEMA(), l, 100, keep(&outputs[0])}, entry{streams, l, 100, keep(&outputs[1])})
	if err != nil {
		return err
	}
	compared, err := agree(outputs[0], outputs[1])
	if err != nil {
		return err
	}
	fmt.Printf("\nloadcast handles %s times as many events per CPU-second. The %s forecasts compared agree.\n",
		results[0].times(results[1]), count(float64(compared)))
	return nil
}

// auto compares loadcast's default with River in Quix Streams.
func (b *bench) auto(ctx context.Context) error {
	l, err := b.cpuBacklog(ctx)
	if err == nil && b.against != "" {
		_, err := b.race(ctx, "auto", entry{b.loadcast("auto", b.checkpoint), l, 200, nil}, entry{b.other(), l, 200, nil})
		return err
	}
	saved, unsaved, installErr := b.quix(ctx)
	if err := errors.Join(err, installErr); err != nil {
		return err
	}
	results, err := b.race(ctx, "Online model",
		entry{b.loadcast("auto", b.checkpoint), l, 200, nil}, entry{saved, l, 2, nil}, entry{unsaved, l, 2, nil})
	if err != nil {
		return err
	}
	fmt.Printf("\nloadcast handles %s times as many events per CPU-second, and %s times as many as without saving.\n",
		results[0].times(results[1]), results[0].times(results[2]))
	return nil
}

// kinds measures auto on the other kinds of event.
func (b *bench) kinds(ctx context.Context) error {
	var entries []entry
	for _, kind := range []pipeline.EventKind{pipeline.GPUEvent, pipeline.DiskEvent, pipeline.IOEvent} {
		hosts, rounds, step := b.hosts, 400, simulate.Step
		if kind == pipeline.IOEvent { // a host makes far more requests than it has samples
			hosts, rounds, step = hosts/10, rounds*10, 10*time.Millisecond
		}
		l, err := b.newBacklog(ctx, kind, hosts, rounds, step)
		if err != nil {
			return err
		}
		defer b.deleteTopics(ctx, l.topic)
		c := b.loadcast("auto", b.checkpoint)
		c.name = fmt.Sprintf("%s events, %s hosts", kind, count(float64(hosts)))
		entries = append(entries, entry{c, l, rounds / 4, nil})
	}
	_, err := b.race(ctx, "loadcast auto", entries...)
	return err
}

// scale compares ten times the series with the usual number, over the same stretch of each series' life. There are
// no checkpoints: at a fixed interval and full speed, they would cost the larger cluster ten times as much per event.
func (b *bench) scale(ctx context.Context) error {
	const rounds = 50
	var entries []entry
	for _, hosts := range []int{b.hosts, 10 * b.hosts} {
		l, err := b.newBacklog(ctx, pipeline.CPUEvent, hosts, rounds, simulate.Step)
		if err != nil {
			return err
		}
		defer b.deleteTopics(ctx, l.topic)
		c := b.loadcast("auto", 24*time.Hour)
		c.name = count(float64(hosts)) + " series"
		entries = append(entries, entry{c, l, rounds / 3, nil})
	}
	results, err := b.race(ctx, "loadcast auto", entries...)
	if err == nil {
		fmt.Printf("\nTen times the series cost %s times as much CPU per event.\n", results[0].times(results[1]))
	}
	return err
}
