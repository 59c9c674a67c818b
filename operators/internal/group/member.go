package group

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"loadcast/internal/state"
	"loadcast/operators/internal/memory"
	"loadcast/pipeline"
)

const (
	never  = -1
	second = int64(time.Second)
	minute = int64(time.Minute)
	hour   = int64(time.Hour)
	day    = 24 * hour

	// maxLateness is the most steps that a tick waits for a sample.
	maxLateness = 12
	// maxPending bounds the samples of a member that wait for their tick.
	maxPending = 32
	// transitionLasts is how long a GPU that reports only changes of state is taken to stay in the last one.
	transitionLasts = 8 * day
)

// tickSteps are the spacings of ticks. Each divides the next, so partitions with different ones still share ticks.
var tickSteps = [...]int64{10 * second, 30 * second, minute, 5 * minute, 10 * minute, 30 * minute, hour, 6 * hour, day}

// tickStep returns the finest spacing at which each tick has a new sample of a series with the given step.
func tickStep(step int64) int64 {
	for _, s := range tickSteps {
		if s >= step-step/10 {
			return s
		}
	}
	return day
}

// grace returns how long a member may be late before it is silent.
func grace(step int64) int64 { return max(2*minute, 3*step) }

// Host is what groups know of a host.
type Host struct {
	Name string
	// Unknown reports whether the host is silent or its clock wrong.
	Unknown func() bool

	// latest is the last list of tags seen, and tags the last value of each: not every metric need carry them all.
	latest pipeline.Tags
	tags   map[string]string
	groups []string
	known  bool // groups is up to date
}

// Groups returns the names of the host's groups. The slice never changes.
func (h *Host) Groups(rules Rules) []string {
	if !h.known {
		h.groups, h.known = rules.groupsOf(h.Name, h.tags), true
	}
	return h.groups
}

// Tagged reports whether the host has any state to save.
func (h *Host) Tagged() bool { return len(h.tags) > 0 }

// Serialize describes the layout of the host's state.
func (h *Host) Serialize(c *state.Codec) {
	var text string
	for _, name := range slices.Sorted(maps.Keys(h.tags)) {
		text += name + "\n" + h.tags[name] + "\n"
	}
	if c.String(&text); c.Loading() {
		h.tags = maps.Collect(pipeline.Tags(text).All())
	}
}

// Sample is a value of a host's series.
type Sample struct {
	Time            int64
	Value, Capacity float64
	// Forecast is that of the next sample. It stands in for a silent series, since the last value may have been wild.
	Forecast float64
}

func (s *Sample) serialize(c *state.Codec) {
	state.Int(c, &s.Time)
	c.Float(&s.Value, &s.Capacity, &s.Forecast)
}

// Member is a host's series as a part of its groups' series.
type Member struct {
	// current is the newest sample at or before the last tick. Its Time is the tick's if it came too late for its own.
	current Sample
	// taken counts the samples that have been current since joined, up to two.
	joined int64
	taken  uint8
	// A sporadic member reports changes, and has no step.
	sporadic bool
	// behind says that its clock is far behind the ticks.
	behind bool
	method method
	kind   pipeline.EventKind
	// step is that of the samples, or 0 if unknown.
	step int64
	// resolved is the summer's generation in which sums was made.
	resolved int
	sums     []*sum
	bounds   pipeline.Bounds
	// oneSum and inline hold sums and pending while those are short, which spares two cache misses.
	oneSum [1]*sum
	// pending holds the later samples, in order.
	pending []Sample
	inline  [4]Sample

	host    *Host
	measure string
}

// NewMember returns the member that a series is, or nil if groups take no such series.
func NewMember(host *Host, id pipeline.Series) *Member {
	metric := pipeline.Describe(id.Kind, id.Measure)
	m := &Member{host: host, kind: pipeline.MetricEvent, measure: id.Measure, bounds: metric.Bounds}
	m.sums, m.pending = m.oneSum[:0], m.inline[:0]
	switch {
	case id.Kind == pipeline.CPU && id.Device == "": // single processors are part of their host's series
		m.kind = pipeline.CPUEvent
	case id.Kind == pipeline.GPUUtil:
		m.kind = pipeline.GPUEvent
	case id.Kind == pipeline.GPUIdle:
		if m.method, m.measure = idleCount, pipeline.IdleGPUs; id.Measure != "" {
			m.measure += "_" + id.Measure
		}
	case id.Kind != pipeline.Metric:
		return nil
	}
	if m.method == summed && (metric.Unit == "percent" || namesShare.MatchString(id.Measure)) {
		m.method = averaged
	}
	return m
}

var namesShare = regexp.MustCompile(`(?i)%|percent|(^|[^a-z])(pct|ratio|util|utili[sz]ation)($|[^a-z])`)

// SetBounds narrows the range of the member's values. One that ends at 100 or 1 makes them shares, which are averaged.
func (m *Member) SetBounds(b pipeline.Bounds) {
	if m.bounds = b; m.method == summed && b.HasMax && (b.Max == 100 || b.Max == 1) {
		m.method = averaged
	}
}

// Prefetch asks for the pending samples to be brought into the processor's cache. The member may be nil.
func (m *Member) Prefetch() {
	if m != nil && cap(m.pending) > len(m.inline) {
		memory.FetchSlice(m.pending[:min(len(m.pending)+1, cap(m.pending))])
	}
}

// spacing returns the member's step, or else the given one.
func (m *Member) spacing(otherwise int64) int64 {
	switch {
	case m.sporadic:
		return minute
	case m.step == 0:
		return otherwise
	}
	return min(m.step, 30*day)
}

// take makes the oldest pending sample current, as of the given time.
func (m *Member) take(at, step int64) {
	if m.taken == 0 || !m.sporadic && at-m.current.Time > grace(step) {
		m.joined, m.taken = at, 0
	}
	m.current, m.taken = m.pending[0], min(m.taken+1, 2)
	m.current.Time = at
	m.pending = m.pending[:copy(m.pending, m.pending[1:])]
}

// standing returns the pool that the member is in at a tick.
func (m *Member) standing(tick, step int64) int {
	switch age := tick - m.current.Time; {
	case m.sporadic && (age > transitionLasts || m.host.Unknown()), !m.sporadic && age > grace(step):
		return silent
	case m.sporadic, m.taken > 1 && age <= step+step/2:
		return fresh
	}
	return late
}

// Serialize describes the layout of the member's state.
func (m *Member) Serialize(c *state.Codec) {
	m.current.serialize(c)
	state.Index(c, &m.taken, 3)
	state.Int(c, &m.joined)
	state.Int(c, &m.step)
	c.Bool(&m.sporadic, &m.behind)
	state.Index(c, &m.method, int(methods))
	serializeBounds(c, &m.bounds)
	state.Len(c, &m.pending, maxPending)
	for i := range m.pending {
		m.pending[i].serialize(c)
	}
}
