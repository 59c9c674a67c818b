package group

import (
	"iter"
	"maps"
	"math"
	"slices"

	"loadcast/internal/state"
	"loadcast/operators/internal/memory"
	"loadcast/pipeline"
)

// Summer adds up the members of one partition, at each tick that the watermark has passed.
type Summer struct {
	Rules Rules
	// Census, if set, gives text for the alert rules, which the merger passes on as a [Notice]. It is called once for the
	// ticks that close together.
	Census func() string
	// gap is how far from the ticks a sample may be and still count, unless 20 of its steps are more.
	gap int64
	all iter.Seq[*Member]

	// closed is the time of the last tick, or never, and step the spacing of ticks.
	closed, step, epoch int64
	// active says that some member was fresh or late at the last tick.
	active bool
	// begun says that the merger has been told to expect partials.
	begun bool
	// live says that the last sample was sent as soon as it was taken.
	live bool
	// watermark is the last one given, and added counts the samples since it moved.
	watermark int64
	added     int

	// The rest is derived. Members and sums are looked up again after a change of generation.
	generation, listed int
	members            []*Member
	sums               map[key]*sum
	used               []*sum // at this tick, in order of first use
}

// NewSummer returns a summer of the members that all yields. They must come in the same order after a restore, since
// the order of additions decides their rounding.
func NewSummer(rules Rules, gap int64, all iter.Seq[*Member]) *Summer {
	return &Summer{Rules: rules, gap: gap, all: all, closed: never, step: tickSteps[0], generation: 1, sums: map[key]*sum{}}
}

// MembersChanged says that a member has come or gone.
func (s *Summer) MembersChanged() { s.listed = 0 }

// Tag notes the tags on an event of the host.
func (s *Summer) Tag(h *Host, tags pipeline.Tags) {
	if tags == "" || tags == h.latest {
		return
	}
	h.latest = tags
	for name, value := range tags.All() {
		if h.tags[name] != value && slices.ContainsFunc(s.Rules, func(r Settings) bool { return r.By == name }) {
			if h.tags == nil {
				h.tags = map[string]string{}
			}
			h.tags[name], h.known = value, false
			s.generation++
		}
	}
}

func (s *Summer) reach(step int64) int64 { return max(s.gap, 20*min(step, day)) }

// Add takes a member's next sample. Step is that of its series, or 0 if unknown. Sporadic says that the series
// reports only changes, and live that the sample was sent as soon as it was taken.
func (s *Summer) Add(m *Member, sample Sample, step int64, sporadic, live bool) {
	m.step, m.sporadic = step, sporadic
	if s.closed-sample.Time > s.reach(step) {
		m.behind = live || m.taken > 0 // else it is an old trace
		return
	}
	// A sample replaces those that it is not after, as when a clock is set back, and one with the same next tick.
	const finest = 10 * second
	n, previousTick := len(m.pending), (sample.Time-1)/finest*finest
	for n > 0 && m.pending[n-1].Time > previousTick {
		n--
	}
	if m.pending, m.behind = m.pending[:n], false; n == maxPending {
		if s.closed != never && m.pending[0].Time-s.closed <= s.reach(step) {
			m.take(s.closed+s.step, m.spacing(s.step)) // its clock is ahead, so it counts as it arrives
		} else {
			m.pending = slices.Delete(m.pending, 0, 1)
		}
	}
	m.pending = append(m.pending, sample)
	s.added, s.live = s.added+1, live
}

// Advance appends a partial for each tick before the watermark, unless that has to wait for a straggler.
func (s *Summer) Advance(watermark int64, out *pipeline.Output) {
	if !s.begun {
		s.announce(out)
	}
	if s.closed-watermark > s.reach(s.step) && s.mostAreBehind() {
		s.setBack()
	}
	if watermark != s.watermark {
		s.watermark, s.added = watermark, 0
	} else if s.added > 0 {
		watermark = max(watermark, s.ownWatermark())
	}
	tick := s.next(watermark)
	if tick == never {
		return
	}
	// At the start, the stragglers are not known yet.
	if overdue := watermark - s.lateness()*s.step; s.closed != never || tick < overdue {
		s.CloseBefore(min(watermark, max(overdue, s.nextExpected())), out)
	}
}

// lateness returns how many steps a tick waits for a sample that is due. Nobody is waiting for history, and it may
// have been merged from several sources.
func (s *Summer) lateness() int64 {
	if s.live {
		return 2
	}
	return maxLateness
}

// nextExpected returns the earliest time of a sample that a fresh or late member has yet to give.
func (s *Summer) nextExpected() int64 {
	earliest := int64(math.MaxInt64)
	for m := range s.eachMember {
		switch step, n := m.spacing(s.step), len(m.pending); {
		case m.sporadic:
		case n > 0:
			earliest = min(earliest, m.pending[n-1].Time+step)
		case m.taken > 0 && m.standing(s.closed, step) != silent:
			earliest = min(earliest, m.current.Time+step)
		}
	}
	return earliest
}

// CloseBefore appends a partial for each tick before the given time.
func (s *Summer) CloseBefore(end int64, out *pipeline.Output) {
	for tick, first := s.next(end), true; tick != never; tick, first = s.next(end), false {
		census := ""
		if first && s.Census != nil {
			census = s.Census()
		}
		s.close(tick, census, out)
	}
}

// next returns the next tick if it is before end, or else never. Ticks at which every member is silent are left out,
// but for the first.
func (s *Summer) next(end int64) int64 {
	tick := s.closed + s.step - s.closed%s.step
	if !s.active || end-tick > max(day, 4*maxLateness*s.step) {
		tick = s.resume(end, tick)
	}
	if tick >= end {
		return never
	}
	return tick
}

// ownWatermark returns the median time of the members whose samples wait, once they have two each, or else never.
// The engine's watermark stands still when only a few of its hosts go on after a jump in time.
func (s *Summer) ownWatermark() int64 {
	var times []int64
	for m := range s.eachMember {
		if n := len(m.pending); n > 0 {
			times = append(times, m.pending[n-1].Time)
		}
	}
	if len(times) == 0 || s.added < 2*len(times) {
		return never
	}
	s.added = 0
	slices.Sort(times)
	return times[(len(times)-1)/2]
}

// announce appends a partial with no step and no sums once there is a sample. The first tick is some steps away, and
// the groups would meanwhile begin without this partition.
func (s *Summer) announce(out *pipeline.Output) {
	for m := range s.eachMember {
		if s.begun = len(m.pending) > 0; s.begun {
			bytes, _ := encodePartial(header{time: max(m.pending[0].Time-1, 0), lateness: s.lateness()}, nil, "")
			out.Partials = append(out.Partials, bytes)
			return
		}
	}
}

// Finish closes the ticks up to the newest sample, when no more will come.
func (s *Summer) Finish(watermark int64, out *pipeline.Output) {
	watermark = max(watermark, s.closed)
	end := watermark
	for m := range s.eachMember {
		for _, p := range m.pending {
			if p.Time-watermark <= s.reach(m.step) {
				end = max(end, p.Time)
			}
		}
	}
	s.CloseBefore(end+1, out)
}

// eachMember yields the members, and fetches each into the cache some turns before.
func (s *Summer) eachMember(yield func(*Member) bool) {
	if s.listed != s.generation {
		clear(s.members)
		s.members, s.listed = slices.AppendSeq(s.members[:0], s.all), s.generation
	}
	for i, m := range s.members {
		if i+16 < len(s.members) {
			memory.Fetch(s.members[i+16])
			s.members[i+8].Prefetch()
		}
		if !yield(m) {
			return
		}
	}
}

func (s *Summer) mostAreBehind() bool {
	votes := 0
	for m := range s.eachMember {
		if m.behind {
			votes++
		} else if m.taken > 0 && m.standing(s.closed, m.spacing(s.step)) != silent {
			votes--
		}
	}
	return votes > 0
}

// setBack starts the ticks anew, as the clocks were wrong. Every member is silent until its next sample.
func (s *Summer) setBack() {
	s.closed, s.active = never, false
	s.epoch++
	for m := range s.eachMember {
		m.pending, m.current.Time, m.behind = m.pending[:0], 0, false
	}
}

// resume returns the tick, from next on, at which half of the members with waiting samples have begun, or never. It
// takes two samples of some member to know the spacing of ticks.
func (s *Summer) resume(watermark, next int64) int64 {
	var starts []int64
	var step int64
	for m := range s.eachMember {
		if len(m.pending) == 0 || m.pending[0].Time >= watermark {
			continue
		}
		starts = append(starts, m.pending[0].Time)
		if own := m.spacing(0); own > 0 && (step == 0 || own < step) {
			step = own
		}
	}
	if step == 0 {
		return never
	}
	slices.Sort(starts)
	start := starts[len(starts)/2]
	if s.closed != never {
		start = max(start, next)
	}
	s.step = tickStep(step)
	return (start + s.step - 1) / s.step * s.step
}

// close adds up the members at a tick.
func (s *Summer) close(tick int64, census string, out *pipeline.Output) {
	h := header{epoch: s.epoch, time: tick, lateness: s.lateness()}
	for m := range s.eachMember {
		step := m.spacing(s.step)
		for len(m.pending) > 0 && m.pending[0].Time <= tick {
			if t := m.pending[0].Time; t > max(s.closed, tick-s.step) {
				m.take(t, step)
			} else {
				m.take(tick, step)
			}
		}
		if m.taken == 0 {
			continue
		}
		if own := s.contribute(m, tick, step); own > 0 {
			if h.members++; h.step == 0 || own < h.step {
				h.step = own
			}
		}
	}
	if s.closed, s.active = tick, h.members > 0; s.active {
		s.step = h.step
	}
	h.step = s.step
	bytes, leftOut := encodePartial(h, s.used, census)
	out.Partials = append(out.Partials, bytes)
	for _, sum := range leftOut {
		out.Drops = append(out.Drops, pipeline.Drop{
			Reason: pipeline.SeriesLimit, Event: pipeline.Event{Time: tick, Host: sum.group, Kind: sum.kind, Measure: sum.measure},
		})
	}
	if len(s.sums) > 2*len(s.used) { // groups have gone
		maps.DeleteFunc(s.sums, func(_ key, sum *sum) bool { return sum.unused() })
		s.generation++
	}
	for _, used := range s.used {
		*used = sum{key: used.key}
	}
	s.used = s.used[:0]
}

func (s *sum) unused() bool {
	return s.pools[fresh].count+s.pools[late].count+s.pools[silent].count == 0
}

// contribute adds a member to its groups' sums. It returns the spacing of ticks that it asks for, or 0 if it is silent.
func (s *Summer) contribute(m *Member, tick, step int64) (asked int64) {
	standing, own := m.standing(tick, step), pool{count: 1, value: m.current.Value, capacity: m.current.Capacity}
	if own.capacity > 0 {
		own.sized = 1
	}
	if standing == silent {
		own.value = m.current.Forecast
	} else {
		asked = tickStep(step)
	}
	// A newcomer stays one for longer than it stays late in the partition that it may have left.
	newcomer := standing != silent && tick-m.joined <= grace(step)+2*asked
	if m.resolved != s.generation {
		s.resolve(m)
	}
	for _, sum := range m.sums {
		if sum.unused() {
			s.used, sum.bounds = append(s.used, sum), m.bounds
		}
		sum.include(m.method, m.bounds, asked)
		if sum.pools[standing].add(own); newcomer {
			sum.newcomers++
		}
	}
	return asked
}

func (s *Summer) resolve(m *Member) {
	m.sums, m.resolved = m.sums[:0], s.generation
	for _, name := range m.host.Groups(s.Rules) {
		k := key{name, m.kind, m.measure}
		if s.sums[k] == nil {
			s.sums[k] = &sum{key: k}
		}
		m.sums = append(m.sums, s.sums[k])
	}
}

// Serialize describes the layout of the summer's own state. Each host and member has its own.
func (s *Summer) Serialize(c *state.Codec) {
	state.Int(c, &s.closed)
	state.Int(c, &s.epoch)
	state.Int(c, &s.watermark)
	state.Int(c, &s.added)
	c.Bool(&s.active, &s.begun, &s.live)
	serializeStep(c, &s.step)
	s.step = max(s.step, tickSteps[0])
}
