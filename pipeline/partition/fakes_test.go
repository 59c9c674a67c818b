package partition

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

// The fakes run on the clock of testing/synctest, so their waits take no real time.

var (
	errFenced = errors.New("fenced")
	errKilled = errors.New("killed")
)

// world is what outlives a worker: one partition of Kafka with its group, and a database.
type world struct {
	mu           sync.Mutex
	input, store memLog
	committed    int64
	generation   int
	// committer is the worker whose commit was accepted last, or nil after a reset.
	committer *worker
	// points holds every field stored, and conflicts the ones that were ever given a second value.
	points    map[string]float64
	conflicts []string
	// late holds requests whose sender has given up on them, and which may still arrive.
	late []func()
}

func newWorld() *world { return &world{committed: NoCommit, points: map[string]float64{}} }

type memLog struct {
	entries    []Entry
	start, end int64
}

func (l *memLog) append(r pipeline.Record) int64 {
	l.entries = append(l.entries, Entry{r, l.end})
	l.end++
	return l.end - 1
}

func (l *memLog) release(offset int64) {
	l.start = max(l.start, offset)
	l.entries = l.from(l.start)
}

func (l *memLog) from(offset int64) []Entry {
	i, _ := slices.BinarySearchFunc(l.entries, offset, func(e Entry, offset int64) int { return int(e.Offset - offset) })
	return l.entries[i:]
}

func (w *world) do(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// worker is one owner of the partition. Every call that it makes to the world passes through call.
type worker struct {
	*world
	// generation is the last in which it owned the partition, and found and foundBy the commit before its own. The world's
	// lock guards them.
	generation int
	found      int64
	foundBy    *worker
	// chaos makes calls slow, splits reads at random and loses replies.
	chaos bool

	own  sync.Mutex
	rng  *rand.Rand
	dead bool
	// trap, if set, is asked before and after each call whether the worker dies there.
	trap   func(call string, done bool) bool
	frozen time.Time
	status Progress
}

// join assigns the partition to a new worker, and so fences every earlier one.
func (w *world) join(seed uint64) (*worker, Config) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.generation++
	k := &worker{world: w, generation: w.generation, found: w.committed, foundBy: w.committer, rng: rand.New(rand.NewPCG(seed, uint64(w.generation)))}
	return k, Config{
		Topic: "events", Partitions: 1, Committed: w.committed,
		Input: &fakeLog{k, &w.input, "input"}, Store: &fakeLog{k, &w.store, "store"}, ReuseChunks: true, Committer: k,
		Decoder: numbers{}, NewOperator: func() (pipeline.Operator, error) { return &counter{}, nil },
		Sink: &fakeSink{worker: k}, Observer: k, Log: slog.New(slog.DiscardHandler),
		Interval: time.Second, Grace: 2 * time.Second,
	}
}

// resume gives the partition back to an earlier owner whose run goes on, on the terms of the Kafka source: nobody else has
// committed since it began. The caller holds the world's lock.
func (k *worker) resume() bool {
	if k.committer != k && (k.committer != k.foundBy || k.committed != k.found) {
		return false
	}
	k.world.generation++
	k.generation = k.world.generation
	return true
}

func (k *worker) intN(n int) int {
	k.own.Lock()
	defer k.own.Unlock()
	return k.rng.IntN(n)
}

func (k *worker) set(f func()) {
	k.own.Lock()
	defer k.own.Unlock()
	f()
}

func (k *worker) alive(call string, done bool) (ok bool) {
	k.set(func() {
		k.dead = k.dead || k.trap != nil && k.trap(call, done)
		ok = !k.dead
	})
	return ok
}

// call applies an effect to the world, as a request that is retried until it is acknowledged.
func (k *worker) call(ctx context.Context, name string, effect func()) error {
	if k.chaos {
		if err := wait(ctx, time.Duration(k.intN(int(30*time.Millisecond)))); err != nil {
			return err
		}
	}
	var frozen time.Time
	k.set(func() { frozen = k.frozen })
	time.Sleep(time.Until(frozen))
	if !k.alive(name, false) {
		return errKilled
	}
	if k.chaos {
		switch k.intN(12) {
		case 0: // applied, but the reply is lost
			k.do(effect)
		case 1: // the first attempt is still on its way
			k.do(func() { k.late = append(k.late, effect) })
		}
	}
	k.do(effect)
	if !k.alive(name, true) {
		return errKilled
	}
	return nil
}

// ask is like call for a request with a reply. The replies of other attempts are lost.
func ask[T any](ctx context.Context, k *worker, name string, effect func() T) (reply T, err error) {
	var latest T
	err = k.call(ctx, name, func() { latest = effect() })
	k.do(func() { reply = latest })
	return reply, err
}

func wait(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (k *worker) Commit(ctx context.Context, offset int64) error {
	for began := time.Now(); ; {
		var generation int
		k.do(func() { generation = k.generation })
		refused, err := ask(ctx, k, "commit", func() error {
			if generation != k.world.generation {
				return errFenced
			}
			k.committed, k.committer = offset, k
			return nil
		})
		if err != nil || refused == nil || !k.chaos || time.Since(began) > 4*time.Second {
			return errors.Join(err, refused)
		}
		if err := wait(ctx, 300*time.Millisecond); err != nil { // it may get the partition back
			return errFenced
		}
	}
}

func (*worker) Refused(*Entry, *pipeline.Refusal) {}
func (*worker) Dropped(int64, *pipeline.Drop)     {}

func (k *worker) Advanced(_ context.Context, p Progress) error {
	k.set(func() {
		p.Expired += k.status.Expired
		k.status = p
	})
	return nil
}

func (k *worker) progress() (p Progress) {
	k.set(func() { p = k.status })
	return p
}

type fakeLog struct {
	*worker
	log  *memLog
	name string
}

func (l *fakeLog) Bounds(ctx context.Context) (start, end int64, err error) {
	b, err := ask(ctx, l.worker, "bounds", func() [2]int64 { return [2]int64{l.log.start, l.log.end} })
	return b[0], b[1], err
}

func (l *fakeLog) Read(ctx context.Context, offset int64) (Batch, error) {
	most := 1000
	if l.chaos {
		most = 1 + l.intN(20)
	}
	batch, err := ask(ctx, l.worker, "read "+l.name, func() *Batch {
		if offset < l.log.start || offset > l.log.end {
			return nil
		}
		b := &Batch{Entries: slices.Clone(l.log.from(offset)), Next: l.log.end, End: l.log.end}
		if len(b.Entries) > most {
			b.Entries, b.Next = b.Entries[:most], b.Entries[most-1].Offset+1
		}
		return b
	})
	switch {
	case err != nil:
		return Batch{}, err
	case batch == nil:
		return Batch{}, ErrOutOfRange
	case offset == batch.End:
		err = wait(ctx, 200*time.Millisecond)
	}
	return *batch, err
}

func (l *fakeLog) Append(ctx context.Context, value []byte) (int64, error) {
	name := map[byte]string{chunkType: "chunk", manifestType: "manifest"}[value[len(magic)+1]]
	value = bytes.Clone(value)
	return ask(ctx, l.worker, name, func() int64 { return l.log.append(pipeline.Record{Value: value}) })
}

// Release deletes input too, as in the re-keyed topic.
func (l *fakeLog) Release(ctx context.Context, offset int64) {
	_ = l.call(ctx, "release "+l.name, func() { l.log.release(offset) })
}

// fakeSink buffers until it is flushed or full, and loses its buffer with the worker.
type fakeSink struct {
	*worker
	buffer map[string]float64
	// down is when an outage of the database ends.
	down time.Time
}

const sinkCapacity = 400

func (s *fakeSink) Write(ctx context.Context, out *pipeline.Output) error {
	if s.buffer == nil {
		s.buffer = map[string]float64{}
	}
	addPoints(s.buffer, out)
	if len(s.buffer) >= sinkCapacity {
		return s.Flush(ctx)
	}
	return nil
}

func (s *fakeSink) Flush(ctx context.Context) error {
	if s.chaos && s.intN(20) == 0 {
		s.down = time.Now().Add(time.Duration(s.intN(int(5 * time.Second))))
	}
	if d := time.Until(s.down); d > 0 {
		if err := wait(ctx, d); err != nil {
			return err
		}
	}
	// Two requests, so that a worker can die halfway.
	names, buffer := slices.Sorted(maps.Keys(s.buffer)), s.buffer
	for _, part := range [][]string{names[:len(names)/2], names[len(names)/2:]} {
		err := s.call(ctx, "flush", func() {
			for _, name := range part {
				if old, ok := s.points[name]; ok && old != buffer[name] {
					s.conflicts = append(s.conflicts, name)
				}
				s.points[name] = buffer[name]
			}
		})
		if err != nil {
			return err
		}
	}
	s.buffer = nil
	return nil
}

func (*fakeSink) Close() error { return nil }

func addPoints(points map[string]float64, out *pipeline.Output) {
	for _, r := range out.Results {
		id := fmt.Sprint(r.Series, r.Op, r.PointTime)
		if r.HasActual {
			points[id+" actual"] = r.Actual
		}
		if r.HasForecast {
			points[id+" forecast"], points[id+" width"] = r.Forecast.Value, r.Forecast.Upper-r.Forecast.Lower
		}
		if r.HasNext {
			points[id+" next"] = r.Next.Value
		}
	}
	for _, a := range out.Alerts {
		points[fmt.Sprint(a.Series, a.Rule, a.Start, a.Firing())] = a.Value
	}
}

// numbers decodes a decimal number as an event of that time and value.
type numbers struct{}

func (numbers) Decode(events []pipeline.Event, r pipeline.Record) ([]pipeline.Event, error) {
	n, err := strconv.ParseInt(string(r.Value), 10, 64)
	if err != nil {
		return events, pipeline.Refuse(pipeline.Malformed, "not a number")
	}
	return append(events, pipeline.Event{Host: "h", Time: n, Value: float64(n)}), nil
}

func number(n int) pipeline.Record {
	return pipeline.Record{Value: strconv.AppendInt(nil, int64(n), 10)}
}

// counter forecasts the count and the sum of what it has seen. Smoothing would hide a record that is applied
// twice or not at all; here every later point shows it.
type counter struct {
	count int64
	sum   float64
	// ballast pads the state to that many bytes.
	ballast int
	// forgetSum leaves a field out of the state.
	forgetSum bool
	// refusal is returned by Restore, along with notes.
	refusal error
	notes   []string
}

func (c *counter) Process(e *pipeline.Event, out *pipeline.Output) {
	c.count++
	c.sum += e.Value
	out.Results = append(out.Results, pipeline.Result{
		PointTime: e.Time, HasActual: true, Actual: float64(c.count), HasNext: true, Next: pipeline.Band{Value: c.sum},
	})
}

func (c *counter) serialize(codec *state.Codec) {
	state.Int(codec, &c.count)
	if !c.forgetSum {
		codec.Float(&c.sum)
	}
}

func (c *counter) Save(b []byte) []byte {
	codec := state.Saver(b)
	c.serialize(codec)
	return append(codec.Bytes(), make([]byte, c.ballast)...)
}

func (c *counter) Restore(b []byte) ([]string, error) {
	codec := state.Loader(b[:max(0, len(b)-c.ballast)])
	c.serialize(codec)
	return c.notes, errors.Join(c.refusal, codec.Finish())
}

func (c *counter) Summarize(yield func(*pipeline.Summary)) { yield(&pipeline.Summary{Time: c.count}) }
func (c *counter) SeriesCount() int                        { return int(min(c.count, 1)) }

func (c counter) factory() func() (pipeline.Operator, error) {
	return func() (pipeline.Operator, error) {
		fresh := c
		return &fresh, nil
	}
}
