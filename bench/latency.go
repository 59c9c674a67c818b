package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"loadcast/pipeline"
)

const (
	// sendEvery spaces the producer's batches, and one record of every probeEvery batches is followed to the API.
	sendEvery  = 5 * time.Millisecond
	probeEvery = 4
	askEvery   = 4 * time.Millisecond
	// settle is the start of the live stream whose records are not timed.
	settle = 2 * time.Second
	// liveHistory is the events per host that warm a contender.
	liveHistory = 100
)

// liveEntry is a contender on a live stream, with its results so far.
type liveEntry struct {
	contender
	api bool // whether to time the API too

	cores, settledCores spread
	toSink, toAPI       latencies
}

// latency feeds loadcast and Kafka Streams live, in turn, each after some history to warm it.
func (b *bench) latency(ctx context.Context) error {
	streams, err := b.streams(ctx)
	if err != nil {
		return err
	}
	entries := []*liveEntry{
		{contender: b.loadcast("auto", b.checkpoint), api: true},
		{contender: b.loadcastEMA()},
		{contender: streams},
	}
	if b.against != "" {
		entries = []*liveEntry{entries[0], {contender: b.other(), api: true}}
	}
	for range b.runs {
		for _, e := range entries {
			b.yardstick.measure()
			if err := b.live(ctx, e); err != nil {
				return err
			}
		}
	}
	fmt.Print("\n| From producing a record | Cores used | Once settled | Median, ms | p99, ms | Most, ms |\n| --- | --- | --- | --- | --- | --- |\n")
	for _, e := range entries {
		row := func(until string, l latencies) {
			fmt.Printf("| %s, to the %s | %s | %s | %v | %v | %v |\n",
				e.name, until, e.cores.format("%.3f"), e.settledCores.format("%.3f"), l.median, l.p99, l.most)
		}
		if e.api {
			row("API", e.toAPI)
		}
		row("sink", e.toSink)
	}
	fmt.Println()
	peer := entries[len(entries)-1]
	for _, e := range entries[:len(entries)-1] {
		fmt.Printf("%s takes %s of the CPU time of %s, and %s once settled.\n",
			e.name, e.cores.over(peer.cores).format("%.2f"), peer.name, e.settledCores.over(peer.settledCores).format("%.2f"))
	}
	return nil
}

func (b *bench) live(ctx context.Context, e *liveEntry) error {
	l, err := b.newBacklog(ctx, pipeline.CPUEvent, b.hosts, liveHistory, time.Second)
	if err != nil {
		return err
	}
	defer b.deleteTopics(ctx, l.topic)
	var toSink, toAPI delays
	sink := newSink(l.marker(), toSink.addLines)
	defer sink.Close()
	j, err := b.start(ctx, e.contender, l.topic, sink.URL)
	if err != nil {
		return err
	}
	defer j.kill()
	if err := drain(j, sink, l.made); err != nil {
		return err
	}
	toSink.begin(time.Now().Add(settle))
	toAPI.begin(time.Now().Add(settle))
	s := stream{backlog: l, rate: b.rate, length: settle + 3*b.checkpoint, settled: settle + b.checkpoint, jobs: []*job{j}}
	if e.api {
		s.toAPI = &toAPI
	}
	cores, settled, err := s.play(ctx)
	if err := errors.Join(err, drain(j, sink, l.made)); err != nil {
		return err
	}
	e.cores, e.settledCores = append(e.cores, cores...), append(e.settledCores, settled...)
	e.toSink.add(&toSink)
	e.toAPI.add(&toAPI)
	return nil
}

// stream continues a backlog in real time.
type stream struct {
	*backlog
	rate   int
	length time.Duration
	// settled is when the costs of starting are over: compiling in Java, and every series' first look-ahead in loadcast.
	settled time.Duration
	jobs    []*job
	// toAPI, if set, gets the times until the first job's API shows a record.
	toAPI *delays
}

// play returns the cores that each job used over the whole stream, and once it had settled.
func (s *stream) play(ctx context.Context) (whole, settled spread, err error) {
	start, history := time.Now(), s.made
	first := s.cpuTimes()
	middle := first
	// Each probe waits by itself, so that a stall delays no later one and is counted in full.
	probes, probing := errgroup.WithContext(ctx)
	ticker := time.NewTicker(sendEvery)
	defer ticker.Stop()
	for batch := 0; time.Since(start) < s.length && err == nil; batch++ {
		<-ticker.C
		now := time.Now()
		if now.Sub(start) <= s.settled {
			middle = s.cpuTimes()
		}
		due := history + int(now.Sub(start).Seconds()*float64(s.rate)) - s.made
		records := s.next(min(due, len(s.hosts)), func(int) time.Time { return now })
		if s.toAPI != nil && batch%probeEvery == 0 && len(records) > 0 {
			host := string(records[0].Key)
			probes.Go(func() error { return probe(probing, s.jobs[0], host, now, s.toAPI) })
		}
		err = s.producer.Send(ctx, records)
	}
	last := s.cpuTimes()
	if err := errors.Join(err, first.err, middle.err, last.err, probes.Wait()); err != nil {
		return nil, nil, err
	}
	if rate := float64(s.made-history) / last.time.Sub(start).Seconds(); rate < 0.95*float64(s.rate) {
		return nil, nil, fmt.Errorf("only %.0f of %d records a second could be produced; is the machine busy?", rate, s.rate)
	}
	return last.coresSince(first), last.coresSince(middle), nil
}

// cpuTimes is the CPU time of each job up to one moment.
type cpuTimes struct {
	time    time.Time
	seconds []float64
	err     error
}

func (s *stream) cpuTimes() cpuTimes {
	u := cpuTimes{time: time.Now()}
	for _, j := range s.jobs {
		used, err := cpuSeconds(j.pid)
		u.seconds, u.err = append(u.seconds, used), errors.Join(u.err, err)
	}
	return u
}

func (u cpuTimes) coresSince(earlier cpuTimes) (cores spread) {
	for i := range u.seconds {
		cores = append(cores, (u.seconds[i]-earlier.seconds[i])/u.time.Sub(earlier.time).Seconds())
	}
	return cores
}

// drain waits until the sink has had the given number of events.
func drain(j *job, s *sink, events int) error {
	for deadline := time.Now().Add(stall); s.events.Load() < int64(events); {
		if time.Now().After(deadline) {
			return fmt.Errorf("only %d of %d events came out within %v", s.events.Load(), events, stall)
		}
		if err := j.pause(poll); err != nil {
			return err
		}
	}
	return nil
}

// probe asks for a host's forecast until it follows from the record produced at the given time, or a later one.
func probe(ctx context.Context, j *job, host string, produced time.Time, d *delays) error {
	for time.Since(produced) < stall {
		// Asking less often as the wait grows keeps the probes from prolonging a stall.
		if err := j.pause(max(askEvery, time.Since(produced)/10)); err != nil {
			return err
		}
		body, err := get(ctx, "http://"+j.listen+"/api/v1/forecasts?kind=cpu&host="+host)
		if err != nil {
			return err
		}
		var reply struct{ Forecasts []struct{ Time time.Time } }
		if err := json.Unmarshal(body, &reply); err != nil {
			return err
		}
		if len(reply.Forecasts) > 0 && !reply.Forecasts[0].Time.Before(produced.Truncate(time.Millisecond)) {
			d.add(produced, time.Now())
			return nil
		}
	}
	return fmt.Errorf("the API did not show %s within %v", host, stall)
}

var client = &http.Client{Timeout: stall, Transport: &http.Transport{MaxIdleConnsPerHost: 100}}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return body, err
}
