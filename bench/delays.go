package main

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"
)

// delays collects the latencies of records produced after a given time.
type delays struct {
	mu     sync.Mutex
	from   time.Time
	values []time.Duration
}

func (d *delays) begin(from time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.from = from
}

func (d *delays) add(produced, seen time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.from.IsZero() && produced.After(d.from) {
		d.values = append(d.values, seen.Sub(produced))
	}
}

// addLines takes the times of the hosts' points as the times of production. A group's point has the time of its tick,
// and an alert's that of its change, so those are left out.
func (d *delays) addLines(body []byte, _ int64) {
	now := time.Now()
	for line := range bytes.Lines(body) {
		if !bytes.HasPrefix(line, []byte("loadcast_cpu,")) {
			continue
		}
		if produced, err := strconv.ParseInt(string(line[bytes.LastIndexByte(line, ' ')+1:len(line)-1]), 10, 64); err == nil {
			d.add(time.Unix(0, produced), now)
		}
	}
}

// milliseconds returns the latency that the given share of the records did not exceed.
func (d *delays) milliseconds(share float64) float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	slices.Sort(d.values)
	return d.values[int(math.Ceil(share*float64(len(d.values))))-1].Seconds() * 1000
}

// latencies holds the figures of several runs, in milliseconds.
type latencies struct{ median, p99, most spread }

func (l *latencies) add(d *delays) {
	if len(d.values) > 0 {
		l.median, l.p99, l.most = append(l.median, d.milliseconds(0.5)), append(l.p99, d.milliseconds(0.99)), append(l.most, d.milliseconds(1))
	}
}
