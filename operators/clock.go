package operators

import (
	"math"
	"slices"
	"time"

	"loadcast/pipeline"
)

// The rule for wrong clocks: an event that does not follow on from its series' newest is held, and the events after
// it decide. If they follow on from the held one, the clock has jumped, and the series moves to the new time with
// all that it has learned. If they go on at the old time, the held event is dropped.
const (
	// A jump is confirmed by this many times in a row. Going back takes more, since late samples look the same at first.
	confirmAhead, confirmBack = 3, 8
	// maxHeld bounds the events that a series holds in each direction.
	maxHeld = 64
	// tolerance is how far apart two clocks may be and still agree.
	tolerance = int64(2 * time.Minute)
	// longestPause is how far ahead the event of a sporadic series may be without confirmation.
	longestPause = int64(8 * 24 * time.Hour)
)

// clock is the event time of one series.
type clock struct {
	newest int64
	// live says that the newest event came straight from its source.
	live bool
	// refused counts the times in a row that did not fit, leaving out data that was sent twice.
	refused int8
	step    stepMedian
	history history
	// ahead holds the events that are too far ahead, in order.
	ahead []pipeline.Event
	// behind is the present run of events before newest, or nil.
	behind *run
}

// run is a sequence of rising times that lie behind a series' newest.
type run struct {
	start, end int64
	// digests holds those of the last few times, and repeat says that the series has seen them before.
	digests []byte
	repeat  bool
	// held is what has come since the last repeat, and times how many times that is.
	held  []pipeline.Event
	times int
}

// admit passes an event to its series if its time fits, and holds or drops it otherwise.
func (g *Engine) admit(s *series, e *pipeline.Event, out *pipeline.Output) {
	c := &s.clock
	s.host.heard = g.watermark.time
	resent := c.behind != nil && c.behind.repeat && s.family.disorder > 0 && e.Time <= c.newest
	if resent || completion(e) < c.newest-s.family.disorder {
		g.admitBehind(s, e, out)
		return
	}
	g.refute(s, completion(e)+s.family.disorder, out)
	if len(c.ahead) == 0 && g.follows(s, e) {
		g.accept(s, e, out)
		return
	}
	if n := len(c.ahead); n > 0 && s.family.disorder == 0 && sameReading(&c.ahead[n-1], e) {
		drop(e, pipeline.Duplicate, out)
		return
	}
	c.ahead = append(c.ahead, *e)
	liveAtLast := isLive(e) && !c.live // so far the series has had only old data
	for len(c.ahead) > 0 && (liveAtLast || g.follows(s, &c.ahead[0]) || confirmed(c.ahead)) {
		g.acceptFirstHeld(s, out)
	}
	if c.refused == 0 {
		s.host.seen = max(s.host.seen, g.watermark.time) // waiting for confirmation is not silence
	}
	g.markChanged(s.host)
}

// follows reports whether an event is near enough after the series' newest to need no confirmation.
func (g *Engine) follows(s *series, e *pipeline.Event) bool {
	c := &s.clock
	if s.family.sporadic && c.live && e.Sent != 0 && e.Time-e.Sent > tolerance {
		return false
	}
	return c.newest == never || e.Time-c.newest <= g.reach(s)
}

// reach returns how far ahead an event may be without confirmation. It allows for one missing sample, and is under
// three steps, so that a wrong time within it makes at most one good sample late.
func (g *Engine) reach(s *series) int64 {
	switch step := s.clock.step.median; {
	case s.family.sporadic:
		return max(longestPause, int64(g.config.Limits.Gap))
	case step == 0:
		return int64(g.config.Limits.Gap)
	default:
		return max(min(step, math.MaxInt64/5)*5/2, s.family.disorder)
	}
}

func confirmed(ahead []pipeline.Event) bool {
	times := 1
	for i := 1; i < len(ahead); i++ {
		if ahead[i].Time != ahead[i-1].Time {
			times++
		}
	}
	return times >= confirmAhead || len(ahead) >= maxHeld
}

// refute drops the events that are held for being ahead, and are later than one which has come after them.
func (g *Engine) refute(s *series, t int64, out *pipeline.Output) {
	c := &s.clock
	i := slices.IndexFunc(c.ahead, func(held pipeline.Event) bool { return held.Time > t })
	if i < 0 {
		return
	}
	g.noteRefusal(s, &c.ahead[i], out)
	dropAll(c.ahead[i:], pipeline.ClockJump, out)
	c.ahead = c.ahead[:i]
}

// admitBehind takes an event from before the series' newest. That is old data, or the clock has been set back.
func (g *Engine) admitBehind(s *series, e *pipeline.Event, out *pipeline.Output) {
	c, t := &s.clock, completion(e)
	if g.isOldData(s, e) {
		c.noteOldData(s.family, t)
		g.late(s, e, out)
		return
	}
	if r := c.behind; r != nil && (r.ofOldData() || t < r.end-s.family.disorder || t-r.end > max(g.gap(c.step.median), g.reach(s))) {
		g.endRun(s, out)
	}
	if c.behind == nil {
		c.behind = &run{start: e.Time, end: never}
	}
	r := c.behind
	r.held = append(r.held, *e)
	if t > r.end || s.family.disorder > 0 {
		r.end, r.times = max(r.end, t), r.times+1
		r.digests = append(r.digests[max(len(r.digests)+1-matchLength, 0):], digest(e))
		r.repeat = c.history.repeats(r)
		if !r.repeat {
			g.noteRefusal(s, e, out)
		}
	}
	switch {
	case g.overruled(s, e) || r.times >= confirmBack:
		g.rewind(s, out)
	case r.repeat || len(r.held) >= maxHeld:
		dropAll(r.held, pipeline.Late, out)
		r.held, r.times, c.refused = r.held[:0], 0, 0
	}
	g.markChanged(s.host)
}

// overruled reports whether a single earlier event is enough to set the series back.
func (g *Engine) overruled(s *series, e *pipeline.Event) bool {
	c := &s.clock
	back, pause := c.newest-e.Time, c.step.intervals[len(c.step.intervals)-1]
	onlyNewestDisagrees := pause == 0 || back < pause
	switch {
	case c.newest-s.host.time > tolerance && near(e.Time, s.host.time, tolerance):
		return true // the host has been set back to that time already
	case s.family.sporadic:
		return onlyNewestDisagrees && back > tolerance // the next event may be hours away
	default:
		// A series' first two samples had no step to be checked against.
		young := c.step.intervals[len(c.step.intervals)-2] == 0 && s.family.disorder == 0
		return young && onlyNewestDisagrees && back <= int64(g.config.Limits.Gap)
	}
}

// rewind sets the series back to the start of its run of earlier events, and admits those.
func (g *Engine) rewind(s *series, out *pipeline.Output) {
	c, held := &s.clock, s.clock.behind.held
	c.behind = nil
	c.discardHeld(out)
	s.setBack(held[0].Time)
	for i := range held {
		g.admit(s, &held[i], out)
	}
}

func (s *series) setBack(t int64) {
	s.tracker.rewind()
	s.time, s.clock.newest = never, never
	s.host.time, s.host.active = t, false
	s.host.epoch++
}

// endRun gives up a run of earlier events that set no clock back.
func (g *Engine) endRun(s *series, out *pipeline.Output) {
	held := s.clock.behind.held
	s.clock.behind = nil
	for i := range held {
		g.late(s, &held[i], out)
	}
}

// late drops an earlier event, unless its family can use events out of order and it is within the gap limit.
func (g *Engine) late(s *series, e *pipeline.Event, out *pipeline.Output) {
	reason := pipeline.Late
	if s.family.disorder > 0 && s.clock.newest-completion(e) <= int64(g.config.Limits.Gap) {
		reason = s.tracker.observe(g, s, e, out)
	}
	if reason != "" {
		drop(e, reason, out)
	}
}

func (g *Engine) acceptFirstHeld(s *series, out *pipeline.Output) {
	c := &s.clock
	g.accept(s, &c.ahead[0], out)
	c.ahead = slices.Delete(c.ahead, 0, 1)
}

// accept moves the series' clock to an event, and hands the event to the series' family.
func (g *Engine) accept(s *series, e *pipeline.Event, out *pipeline.Output) {
	c := &s.clock
	if r := c.behind; r != nil && !(r.ofOldData() && near(r.end, e.Time, 2*tolerance)) {
		g.endRun(s, out)
	}
	advances := e.Time > c.newest
	if advances || s.family.disorder > 0 {
		c.history.add(e)
	}
	if advances && c.newest != never {
		if e.Time-c.newest > g.gap(c.step.median) {
			s.host.active = false // only its times from here on count towards the watermark
		}
		c.step.add(e.Time - c.newest)
	}
	c.newest, c.live, c.refused = max(c.newest, e.Time), isLive(e), 0
	reason := s.tracker.observe(g, s, e, out)
	if reason != "" {
		drop(e, reason, out)
	}
	if advances || reason == "" {
		s.seen = g.watermark.time
		g.markPresent(s.host, e, out)
	}
}

// settle decides on a series' held events when no more will come: those after a plausible pause are used.
func (g *Engine) settle(s *series, out *pipeline.Output) {
	c := &s.clock
	plausible := g.gap(c.step.median)
	if c.step.median == 0 {
		plausible = max(plausible, longestPause)
	}
	for len(c.ahead) > 0 && c.ahead[0].Time-c.newest <= plausible {
		g.acceptFirstHeld(s, out)
	}
	if c.behind != nil {
		g.endRun(s, out)
	}
	c.discardHeld(out)
}

func (c *clock) discardHeld(out *pipeline.Output) {
	dropAll(c.ahead, pipeline.ClockJump, out)
	if c.behind != nil {
		dropAll(c.behind.held, pipeline.Late, out)
	}
	c.ahead, c.behind = nil, nil
}

// holding reports whether any event awaits confirmation.
func (c *clock) holding() bool { return len(c.ahead) > 0 || c.behind != nil && len(c.behind.held) > 0 }

func dropAll(events []pipeline.Event, reason pipeline.Reason, out *pipeline.Output) {
	for i := range events {
		drop(&events[i], reason, out)
	}
}

func near(a, b, within int64) bool { return max(a-b, b-a) <= within }

func sameReading(a, b *pipeline.Event) bool {
	return a.Time == b.Time && a.Counter == b.Counter && a.Transition == b.Transition
}
