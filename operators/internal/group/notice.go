package group

import (
	"cmp"
	"slices"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

// Notice is what a [Merger] tells the alert rules. It travels among the groups' samples as an event, which keeps the
// two in order. It is one of four things.
type Notice struct {
	// Census is that of the Partition, as the [Summer] was given it.
	Census    string
	Partition int
	// Merged says that a tick with new censuses has been merged, and Resumed that the ticks go on after a pause.
	Merged, Resumed bool
	// Otherwise, Quiet is for how long no partition has had input, and Limit how long that may be, in nanoseconds. It is
	// 0 once input has come again.
	Quiet, Limit int64
}

// noticeMeasure marks a notice. No valid event has such a measure.
const noticeMeasure = "\nnotice"

func (n Notice) event(time int64) pipeline.Event {
	e := pipeline.Event{
		Time: time, Host: pipeline.Cluster, Kind: pipeline.MetricEvent, Measure: noticeMeasure,
		Tags: pipeline.Tags(n.Census), Value: float64(n.Partition), Offset: n.Quiet, Size: n.Limit,
	}
	if n.Merged {
		e.Capacity = 1
	} else if n.Resumed {
		e.Capacity = 2
	}
	return e
}

// NoticeOf returns the notice that an event of a merger is, and false if it is a sample.
func NoticeOf(e *pipeline.Event) (Notice, bool) {
	return Notice{string(e.Tags), int(e.Value), e.Capacity == 1, e.Capacity == 2, e.Offset, e.Size}, e.Measure == noticeMeasure
}

const (
	// longestRound bounds what one round of notices adds to a quiet time. They come each second.
	longestRound = 5 * second
	// quietUpdates is the time between the notices of a quiet time that is past its limit.
	quietUpdates = 10 * second
)

// quiet measures for how long no partition has had any input. No event time passes then, so it goes by the partitions'
// notices of being idle.
//
// Time counts only in rounds in which every partition has given such a notice, by the clock of the first. A partition
// with a backlog or no owner gives none, and none can be stored while Kafka is down, so those are never taken for
// quiet. They leave an alert as it is.
type quiet struct {
	length int64
	// round is the time of the last round, or 0, and told the length in the last notice, or 0.
	round, told int64
}

// heard notes that some partition has had input.
func (m *Merger) heard(events []pipeline.Event, now int64) []pipeline.Event {
	if m.quiet.told > 0 {
		events = append(events, Notice{}.event(cmp.Or(now, m.quiet.round)))
	}
	m.quiet = quiet{}
	return events
}

// noteQuiet takes a partition's notice that it has had no input.
func (m *Merger) noteQuiet(events []pipeline.Event, s *source, now int64) []pipeline.Event {
	s.quiet = true
	if s != m.sources[0] || slices.ContainsFunc(m.sources, func(s *source) bool { return !s.quiet }) {
		return events
	}
	for _, s := range m.sources {
		s.quiet = false
	}
	q := &m.quiet
	if q.round != 0 {
		q.length += min(max(now-q.round, 0), longestRound)
	}
	q.round = now
	limit, watched := m.silenceLimit(m.liveStep(now - q.length))
	if !watched || q.length <= limit || q.told > 0 && q.length-q.told < quietUpdates {
		return events
	}
	q.told = q.length
	return append(events, Notice{Quiet: q.length, Limit: limit}.event(now))
}

// liveStep returns the finest step of the partitions whose samples were of the present when the input stopped, or 0. The
// end of an old trace is no outage.
func (m *Merger) liveStep(stopped int64) (finest int64) {
	for _, s := range m.sources {
		if s.step > 0 && (s.lateness < maxLateness || stopped-s.time <= max(hour, maxLateness*s.step)) {
			finest = min(cmp.Or(finest, s.step), s.step)
		}
	}
	return finest
}

func (m *Merger) serializeQuiet(c *state.Codec) {
	c.Int64(&m.quiet.length, &m.quiet.round, &m.quiet.told)
	for _, s := range m.sources {
		c.Bool(&s.quiet)
	}
}
