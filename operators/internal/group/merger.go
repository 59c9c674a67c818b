package group

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

const (
	// maxQueuedBytes bounds the partials that wait for slower partitions. Past it they are thinned out.
	maxQueuedBytes = 128 << 20
	maxPartitions  = 1 << 16
	maxTotals      = 1 << 24
	// The others go on without an idle partition that is behind them by more than both of these, its own
	// lateness apart. A healthy one closes its ticks a few at a time.
	patienceSteps, patience = 4, 90 * second
)

// Merger is the [pipeline.Merger] of a [Summer]'s partials.
//
// It merges a tick once every partition has passed it. So a partition that lags or has no owner holds the groups up,
// and cannot lower them. One whose hosts have stopped says that it is idle, and is then no longer waited for.
type Merger struct {
	// silenceLimit returns for how long hosts with the given step may all be quiet, and false if there is no limit. Only
	// Idle calls it.
	silenceLimit func(step int64) (int64, bool)

	expiry  int64
	sources []*source // by partition
	// merged is the time of the last tick merged, or never.
	merged int64
	totals map[key]*total
	quiet  quiet

	// The rest is derived, or reused.
	queuedBytes int
	used        []*total
	scratch     partial
}

// source is what is known of one partition.
type source struct {
	// header is that of its newest partial. Its time is never if there is none.
	header
	// queue holds the partials of ticks that are not merged yet, and applied the last before those.
	queue   []queued
	applied queued
	current partial // applied, decoded
	// marks holds how far the partitions had come at each of its last notices of being idle, oldest first.
	marks [3]int64
	// quiet says that it has given notice of having no input since the last round of those.
	quiet bool
}

type queued struct {
	time  int64
	bytes []byte
}

var noMarks = [3]int64{never, never, never}

// NewMerger returns a merger that forgets a partition's sums after expiry nanoseconds without new ones.
func NewMerger(expiry int64, silenceLimit func(step int64) (int64, bool)) *Merger {
	return &Merger{silenceLimit: silenceLimit, expiry: expiry, merged: never, totals: map[key]*total{}}
}

// source returns a partition's state, or nil if there can be no such partition.
func (m *Merger) source(partition, partitions int) *source {
	if partition < 0 || partition >= partitions || partitions > maxPartitions {
		return nil
	}
	for len(m.sources) < partitions {
		m.sources = append(m.sources, &source{header: header{time: never}, marks: noMarks})
	}
	return m.sources[partition]
}

var (
	errRepeat    = pipeline.Refuse(pipeline.Duplicate, "the partial sums were merged before")
	errPartition = pipeline.Refuse(pipeline.Malformed, "partial sums of no possible partition")
)

// Merge implements [pipeline.Merger].
func (m *Merger) Merge(events []pipeline.Event, partition, partitions int, bytes []byte) ([]pipeline.Event, error) {
	if err := m.scratch.decode(bytes); err != nil {
		return events, pipeline.Refuse(pipeline.Malformed, "%v", err)
	}
	s, h := m.source(partition, partitions), m.scratch.header
	if s == nil {
		return events, errPartition
	}
	setBack := h.time <= s.time && s.step > 0
	if setBack && h.epoch == s.epoch {
		return events, errRepeat
	}
	events = m.heard(events, 0)
	if s.header, s.marks = h, noMarks; setBack {
		m.keep(s, func(int) bool { return false })
		if m.median() < m.merged {
			m.merged = never
		}
	}
	if h.step == 0 {
		return m.drain(events), nil
	}
	s.queue = append(s.queue, queued{h.time, slices.Clone(bytes)})
	if m.queuedBytes += len(bytes); m.queuedBytes > maxQueuedBytes {
		longest := slices.MaxFunc(m.sources, func(a, b *source) int { return cmp.Compare(len(a.queue), len(b.queue)) })
		m.keep(longest, func(i int) bool { return i%2 == 1 })
	}
	return m.drain(events), nil
}

// keep leaves the chosen partials in a source's queue.
func (m *Merger) keep(s *source, chosen func(index int) bool) {
	var kept []queued
	for i, q := range s.queue {
		if chosen(i) {
			kept = append(kept, q)
		} else {
			m.queuedBytes -= len(q.bytes)
		}
	}
	s.queue = kept
}

// Idle implements [pipeline.Merger].
func (m *Merger) Idle(events []pipeline.Event, partition, partitions int, now int64, heard bool) ([]pipeline.Event, error) {
	s := m.source(partition, partitions)
	if s == nil {
		return events, errPartition
	}
	// A tick in the future is believed only of most hosts. One wrong clock would else make all the others late.
	reached := m.median()
	for _, other := range m.sources {
		if other.time <= now+minute {
			reached = max(reached, other.time)
		}
	}
	s.marks = [3]int64{s.marks[1], s.marks[2], reached}
	if events = m.drain(events); heard {
		return m.heard(events, now), nil
	}
	return m.noteQuiet(events, s, now), nil
}

// median returns the newest tick that half of all members have reached.
func (m *Merger) median() int64 {
	half := 0
	for _, s := range m.sources {
		half += s.members
	}
	half = (half + 1) / 2
	for _, s := range slices.SortedFunc(slices.Values(m.sources), func(a, b *source) int { return cmp.Compare(b.time, a.time) }) {
		if half -= s.members; half <= 0 && s.members > 0 {
			return s.time
		}
	}
	return never
}

// awaits reports whether a tick must wait for some source. It need not for one that has passed it, or that has stayed
// idle, far behind, since the others reached it.
func (m *Merger) awaits(tick int64) bool {
	coarsest := m.coarsestStep()
	return slices.ContainsFunc(m.sources, func(s *source) bool {
		mark := s.marks[0]
		givenUp := tick <= mark && mark-s.time > max(patience, (patienceSteps+s.lateness)*cmp.Or(s.step, coarsest))
		return tick > s.time && !givenUp
	})
}

func (m *Merger) coarsestStep() (coarsest int64) {
	for _, s := range m.sources {
		coarsest = max(coarsest, s.step)
	}
	return coarsest
}

// drain merges the ticks that every source has passed.
func (m *Merger) drain(events []pipeline.Event) []pipeline.Event {
	for {
		tick := int64(never)
		for _, s := range m.sources {
			if len(s.queue) > 0 && (tick == never || s.queue[0].time < tick) {
				tick = s.queue[0].time
			}
		}
		// Sums that come after their tick was merged only bring their partition up to date.
		overdue := tick <= m.merged
		if tick == never || !overdue && m.awaits(tick) {
			return events
		}
		before := len(events)
		for partition, s := range m.sources {
			if len(s.queue) > 0 && s.queue[0].time == tick {
				s.applied, s.queue[0], s.queue = s.queue[0], queued{}, s.queue[1:]
				m.queuedBytes -= len(s.applied.bytes)
				_ = s.current.decode(s.applied.bytes) // Merge has checked it
				if s.current.census != "" {
					events = append(events, Notice{Census: s.current.census, Partition: partition}.event(tick))
				}
			}
		}
		if overdue {
			continue
		}
		counted := len(events) > before
		if m.merged != never && tick-m.merged > 2*m.coarsestStep() {
			events = append(events, Notice{Resumed: true}.event(tick))
		}
		if events, m.merged = m.merge(events, tick), tick; counted {
			events = append(events, Notice{Merged: true}.event(tick))
		}
	}
}

// merge appends the samples of one tick.
func (m *Merger) merge(events []pipeline.Event, tick int64) []pipeline.Event {
	for _, s := range m.sources {
		p := &s.current
		for i := 0; i < len(p.sums) && tick-p.time <= m.expiry; i++ {
			sum := &p.sums[i]
			if sum.unused() {
				continue
			}
			t := m.totals[sum.key]
			if t == nil {
				t = &total{}
				t.key, m.totals[sum.key] = sum.key, t
			}
			if t.unused() {
				m.used = append(m.used, t)
			}
			t.add(sum, tick-p.time, p.step)
		}
	}
	if len(m.totals) > len(m.used) {
		maps.DeleteFunc(m.totals, func(_ key, t *total) bool { return t.unused() })
	}
	for _, t := range m.used {
		if e, ok := t.sample(tick); ok {
			events = append(events, e)
		}
		t.sum = sum{key: t.key}
	}
	m.used = m.used[:0]
	return events
}

// Save implements [pipeline.Merger].
func (m *Merger) Save(snapshot []byte) []byte {
	c := state.Saver(snapshot)
	m.Serialize(c)
	return c.Bytes()
}

// Restore implements [pipeline.Merger].
func (m *Merger) Restore(snapshot []byte) error {
	*m = *NewMerger(m.expiry, m.silenceLimit)
	if len(snapshot) == 0 {
		return nil
	}
	c := state.Loader(snapshot)
	m.Serialize(c)
	return c.Finish()
}

// Serialize describes the layout of the merger's state.
func (m *Merger) Serialize(c *state.Codec) {
	c.Parts(
		state.Part{Name: "sources", Version: 1, Serialize: m.serializeSources},
		state.Part{Name: "sizes", Version: 1, Serialize: m.serializeSizes},
		state.Part{Name: "quiet", Version: 1, Serialize: m.serializeQuiet},
	)
}

func (m *Merger) serializeSources(c *state.Codec) {
	state.Int(c, &m.merged)
	state.Len(c, &m.sources, maxPartitions)
	for i, s := range m.sources {
		if c.Loading() {
			s = new(source)
			m.sources[i] = s
		}
		s.serialize(c)
		state.Ints(c, s.marks[:])
		s.applied.serialize(c, &s.current)
		state.Len(c, &s.queue, maxQueuedBytes)
		for j := range s.queue {
			if s.queue[j].serialize(c, &m.scratch); c.Loading() {
				m.queuedBytes += len(s.queue[j].bytes)
			}
		}
	}
}

// serialize stores a partial or none, and on loading decodes it into p.
func (q *queued) serialize(c *state.Codec, p *partial) {
	text := string(q.bytes)
	if c.String(&text); !c.Loading() || text == "" {
		return
	}
	q.bytes = []byte(text)
	if err := p.decode(q.bytes); err != nil {
		c.Fail(err)
	}
	q.time = p.time
}

func (m *Merger) serializeSizes(c *state.Codec) {
	keys := slices.SortedFunc(maps.Keys(m.totals), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.kind, b.kind), cmp.Compare(a.measure, b.measure))
	})
	state.Len(c, &keys, maxTotals)
	for _, k := range keys {
		if k.serialize(c); c.Loading() {
			m.totals[k] = &total{sum: sum{key: k}}
		}
		state.Index(c, &m.totals[k].size, math.MaxInt32)
	}
}
