package partition

import (
	"context"
	"flag"
	"fmt"
	"math"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"loadcast/internal/points"
	"loadcast/operators"
	"loadcast/pipeline"
	"loadcast/sources/decode"
)

var benchSeries = flag.Int("series", 100_000, "series alive at once in BenchmarkChurn")

// generated is a log whose records are made as they are read: a sample a minute from each host in turn.
type generated struct {
	hosts, end int64
	// lifetime is how many samples a host sends before another takes its place.
	lifetime int64
	// reached is called with each offset asked for.
	reached func(offset int64)
	entries []Entry
	text    []byte
}

func (g *generated) Bounds(context.Context) (start, end int64, err error) { return 0, g.end, nil }
func (*generated) Release(context.Context, int64)                         {}

func (g *generated) Read(ctx context.Context, offset int64) (Batch, error) {
	g.reached(offset)
	g.entries, g.text = g.entries[:0], g.text[:0]
	next := min(offset+10_000, g.end)
	for n := offset; n < next; n++ {
		slot, step, start := n%g.hosts, n/g.hosts, len(g.text)
		g.text = strconv.AppendInt(append(g.text, `{"time":`...), 1767225600+60*step, 10)
		g.text = strconv.AppendInt(append(g.text, `,"host":"node`...), slot+g.hosts*((step+slot%g.lifetime)/g.lifetime), 10)
		g.text = strconv.AppendInt(append(g.text, `","load":`...), 20+(slot+step)%16+n*2654435761>>16%5, 10)
		g.text = append(g.text, `.25,"cpus":64}`...)
		g.entries = append(g.entries, Entry{pipeline.Record{Value: g.text[start:]}, n})
	}
	return Batch{Entries: g.entries, Next: next, End: g.end}, ctx.Err()
}

// encodingSink makes line protocol and discards it.
type encodingSink struct {
	lines []byte
}

func (s *encodingSink) Write(_ context.Context, out *pipeline.Output) error {
	s.lines = points.Encoder{}.Append(s.lines[:0], out)
	return nil
}

func (*encodingSink) Flush(context.Context) error { return nil }
func (*encodingSink) Close() error                { return nil }

type discardingStore struct{ Store }

func (discardingStore) Append(context.Context, []byte) (int64, error) { return 0, nil }

// runGenerated takes the log through the real decoder, engine and encoder, and calls atEnd before it stops.
func runGenerated(b *testing.B, log *generated, config operators.Config, interval time.Duration, atEnd func()) {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	reached := log.reached
	log.reached = func(offset int64) {
		if reached != nil {
			reached(offset)
		}
		if offset == log.end {
			atEnd()
			stop()
		}
	}
	_, c := newWorld().join(0)
	decoder, err := decode.New(decode.Defaults())
	if err == nil {
		c.Input, c.Store, c.Decoder, c.Sink, c.Interval = log, discardingStore{c.Store}, decoder, new(encodingSink), interval
		c.NewOperator = func() (pipeline.Operator, error) { return operators.New(config) }
		err = Run(ctx, c)
	}
	if err != nil {
		b.Error(err)
	}
}

// BenchmarkPartitions compares two partitions with one, each of 5,000 hosts. It needs two idle cores.
func BenchmarkPartitions(b *testing.B) {
	for _, model := range []string{"ema", "auto"} {
		b.Run(model, func(b *testing.B) {
			config := operators.Defaults()
			config.Scope = operators.OnePartition
			if err := config.Models.Choose(model); err != nil {
				b.Fatal(err)
			}
			const events = 1_000_000
			var seconds [3]float64
			for b.Loop() {
				for partitions := 1; partitions <= 2; partitions++ {
					runtime.GC()
					var running, reading sync.WaitGroup
					reading.Add(partitions)
					began := time.Now()
					for range partitions {
						log := &generated{hosts: 5000, end: events, lifetime: math.MaxInt32}
						running.Go(func() { runGenerated(b, log, config, time.Minute, reading.Done) })
					}
					reading.Wait()
					seconds[partitions] += time.Since(began).Seconds()
					running.Wait()
				}
			}
			b.ReportMetric(events*float64(b.N)/seconds[1], "one-events/s")
			b.ReportMetric(2*events*float64(b.N)/seconds[2], "two-events/s")
			b.ReportMetric(2*seconds[1]/seconds[2], "speedup")
		})
	}
}

// BenchmarkChurn replaces every series eleven times over, and reports the live heap after the second turnover, by
// when the first series have expired, and after the last.
func BenchmarkChurn(b *testing.B) {
	const lifetime, turnovers = 30, 11
	config := operators.Defaults()
	config.Limits.Expiry, config.Limits.Series = 5*time.Minute, 2**benchSeries
	turnover := int64(*benchSeries) * lifetime
	var heap []float64
	for b.Loop() {
		heap = nil
		log := &generated{hosts: int64(*benchSeries), end: turnovers * turnover, lifetime: lifetime}
		log.reached = func(offset int64) {
			if offset >= int64(len(heap)+1)*turnover {
				runtime.GC()
				var stats runtime.MemStats
				runtime.ReadMemStats(&stats)
				heap = append(heap, float64(stats.HeapAlloc>>10)/1024)
			}
		}
		// A snapshot on its way out would count as live, so only the last checkpoint is taken.
		runGenerated(b, log, config, 24*time.Hour, func() {})
	}
	b.Log("live MiB after each turnover:", fmt.Sprintf("%.1f", heap))
	b.ReportMetric(heap[1], "early-MiB")
	b.ReportMetric(heap[turnovers-1], "late-MiB")
	b.ReportMetric(float64(*benchSeries*turnovers), "series-gone")
}
