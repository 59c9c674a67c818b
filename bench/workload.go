package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"loadcast/internal/decimal"
	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
	"loadcast/sources/simulate"
)

// workload makes JSON records of one kind for any number of hosts, which report in turn. Each host plays one of a
// few simulated series from its own starting place, which is far cheaper than simulating them all.
type workload struct {
	kind   pipeline.EventKind
	hosts  [][]byte
	series [][]pipeline.Event
	made   int

	buffer  []byte
	records []pipeline.Record
}

func newWorkload(kind pipeline.EventKind, hosts int) *workload {
	w := &workload{kind: kind}
	for i := range hosts {
		w.hosts = append(w.hosts, fmt.Appendf(nil, "node%06d", i))
	}
	start := time.Date(2026, 1, 1, 6, 0, 0, 0, time.UTC)
	places := map[string]int{}
	for _, e := range simulate.New(1, 36, start).Advance(nil, start.Add(6*time.Hour)) {
		if e.Kind != kind {
			continue
		}
		name := e.Host
		if kind != pipeline.IOEvent {
			name += e.Device
		}
		if _, known := places[name]; !known {
			places[name], w.series = len(w.series), append(w.series, nil)
		}
		w.series[places[name]] = append(w.series[places[name]], e)
	}
	return w
}

// marker returns the start of the one line that each event gives.
func (w *workload) marker() string {
	if w.kind == pipeline.GPUEvent {
		return "loadcast_gpu_util,"
	}
	return "loadcast_" + w.kind.String() + ","
}

// next returns n more records, which are valid until the next call. at gives the event time of the i-th record ever.
func (w *workload) next(n int, at func(i int) time.Time) []pipeline.Record {
	w.buffer, w.records = w.buffer[:0], w.records[:0]
	for range n {
		host, round := w.made%len(w.hosts), w.made/len(w.hosts)
		events := w.series[host%len(w.series)]
		start := len(w.buffer)
		w.buffer = appendEvent(w.buffer, &events[(host/len(w.series)+round)%len(events)], w.hosts[host], at(w.made).UnixNano())
		w.records = append(w.records, pipeline.Record{Key: w.hosts[host], Value: w.buffer[start:]})
		w.made++
	}
	return w.records
}

// appendEvent gives the time as a number, which spares the peers their slow date parsers.
func appendEvent(b []byte, e *pipeline.Event, host []byte, time int64) []byte {
	b = fmt.Appendf(b, `{"time":%d,"host":"%s",`, time, host)
	value := decimal.Append(nil, e.Value)
	switch e.Kind {
	case pipeline.CPUEvent:
		return fmt.Appendf(b, `"load":%s,"cpus":%.0f}`, value, e.Capacity)
	case pipeline.GPUEvent:
		return fmt.Appendf(b, `"gpu":%q,"utilization":%s}`, e.Device, value)
	case pipeline.DiskEvent:
		return fmt.Appendf(b, `"device":%q,"latency":%s}`, e.Device, value)
	}
	return fmt.Appendf(b, `"file":%q,"op":%q,"offset":%d,"size":%d,"duration":%s}`, e.Device, e.Op, e.Offset, e.Size, value)
}

// backlog is a topic that holds a workload's events.
type backlog struct {
	*workload
	topic    string
	producer *kafkaconn.Producer
}

// newBacklog produces the given number of events per host, a step apart and ending now.
func (b *bench) newBacklog(ctx context.Context, kind pipeline.EventKind, hosts, rounds int, step time.Duration) (*backlog, error) {
	l, err := b.newTopic(ctx, partitions)
	if err != nil {
		return nil, err
	}
	return l, l.fill(ctx, newWorkload(kind, hosts), rounds, step)
}

// fill is newBacklog for a topic that exists.
func (l *backlog) fill(ctx context.Context, w *workload, rounds int, step time.Duration) error {
	l.workload = w
	hosts := len(w.hosts)
	total := hosts * rounds
	log.Printf("producing %s %s events", count(float64(total)), w.kind)
	start := time.Now().Add(-time.Duration(rounds) * step).Truncate(time.Second)
	at := func(i int) time.Time { return start.Add(time.Duration(i) * (step / time.Duration(hosts))) }
	for l.made < total {
		if err := l.producer.Send(ctx, l.next(min(total-l.made, 5000), at)); err != nil {
			return err
		}
	}
	return nil
}

// cpuBacklog returns the records on which the contenders are compared.
func (b *bench) cpuBacklog(ctx context.Context) (_ *backlog, err error) {
	if b.cpu == nil {
		b.cpu, err = b.newBacklog(ctx, pipeline.CPUEvent, b.hosts, 1200, simulate.Step)
	}
	return b.cpu, err
}
