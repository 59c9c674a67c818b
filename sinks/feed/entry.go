package feed

import (
	"cmp"
	"slices"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

const (
	// maxMessageBytes stays under the 1 MiB that a broker accepts by default.
	maxMessageBytes = 1_000_000
	// keptAlerts is how many alerts a host that is too large keeps in preference to its series.
	keptAlerts = 200
	// keptPoints is the room for points that a series keeps between messages. Only catching up needs more.
	keptPoints = 8
)

// route is a way by which hosts leave an outbox.
type route int

const (
	toTopic route = iota
	toOwnFollower
	routes
)

// entry is what an outbox holds of one host.
type entry struct {
	host        string
	time, epoch int64
	// state is the newest summary, encoded. series has an element for each of its series.
	state  []byte
	series []heldSeries
	turns  [routes]turn
	// received is that of the next message's origin.
	received [routes]bool
	// unshown says that it has changed since it last went to the worker's own follower.
	unshown bool
	// withheld says that the last message left out the recent points.
	withheld bool
}

// turn says when a host has gone by one route, and when it goes next. Times are Unix nanoseconds.
type turn struct {
	// sentAt is when it last went, and eventSentAt when it last did so with a new event.
	sentAt, eventSentAt int64
	// due is that of its place in the queue. It is 0 once it has left the queue, but it counts as queued until it has gone.
	due              int64
	queued, newEvent bool
}

func (t *turn) went(now int64) {
	if t.newEvent {
		t.eventSentAt = now
	}
	t.sentAt, t.queued, t.newEvent = now, false, false
}

// heldSeries is what a summary says of a series only once.
type heldSeries struct {
	id     pipeline.Series
	recent []pipeline.Point
	// ahead is nil until the series has had a look-ahead. It is shared with the worker's own view.
	ahead       *pipeline.LookAhead
	aheadSentAt int64
	// newPoints counts the last of recent that have yet to go each way, and newAhead says whether ahead has.
	newPoints [routes]uint8
	newAhead  [routes]bool
}

// hold takes a summary for the first so many routes. It returns the number of series and alerts that it left out, so
// that the state takes no more than the given bytes.
func (e *entry) hold(s *pipeline.Summary, used route, room int) (omitted int) {
	if e.encode(s); len(e.state) > room {
		fitted := e.fit(*s, room)
		omitted, s = len(s.Series)-len(fitted.Series)+len(s.Alerts)-len(fitted.Alerts), fitted
	}
	if s.Epoch != e.epoch {
		e.series = nil // they are on another clock
	}
	for r := range e.turns {
		e.turns[r].newEvent = e.turns[r].newEvent || s.Time != e.time
	}
	e.time, e.epoch = s.Time, s.Epoch
	e.arrange(s.Series)
	for i := range s.Series {
		e.series[i].add(&s.Series[i], used)
	}
	return omitted
}

func (e *entry) encode(s *pipeline.Summary) {
	c := codec{Codec: state.Saver(e.state[:0])}
	c.host(s)
	e.state = c.Bytes()
}

// fit encodes a host without its surplus alerts, and then without as many series as it takes: single processors first,
// then disks and other devices, and those that rank the host or its GPUs last.
func (e *entry) fit(s pipeline.Summary, room int) *pipeline.Summary {
	expendable := func(s *pipeline.SeriesSummary) int {
		switch {
		case s.Device == "" || s.Kind == pipeline.GPUUtil || s.Kind == pipeline.GPUIdle:
			return 0
		case s.Kind == pipeline.CPU:
			return 2
		}
		return 1
	}
	s.Series = slices.Clone(s.Series)
	slices.SortStableFunc(s.Series, func(a, b pipeline.SeriesSummary) int { return expendable(&a) - expendable(&b) })
	s.Alerts = s.Alerts[:min(len(s.Alerts), keptAlerts)]
	for e.encode(&s); len(e.state) > room && len(s.Series) > 0; e.encode(&s) {
		s.Series = s.Series[:len(s.Series)*room/len(e.state)]
	}
	return &s
}

// arrange gives e.series the order of a new summary, and keeps what is held of the series that stay.
func (e *entry) arrange(series []pipeline.SeriesSummary) {
	same := len(e.series) == len(series)
	for i := 0; same && i < len(series); i++ {
		same = e.series[i].id == series[i].Series
	}
	if same {
		return
	}
	before := make(map[pipeline.Series]heldSeries, len(e.series))
	for _, h := range e.series {
		before[h.id] = h
	}
	e.series = make([]heldSeries, len(series))
	for i := range series {
		e.series[i] = before[series[i].Series]
		e.series[i].id = series[i].Series
	}
}

func (h *heldSeries) add(s *pipeline.SeriesSummary, used route) {
	points := lastPoints(s.Recent, pipeline.RecentPoints)
	h.recent = append(append(h.recent[:0], lastPoints(h.recent, pipeline.RecentPoints-len(points))...), points...)
	for r := range used {
		h.newPoints[r] = uint8(min(int(h.newPoints[r])+len(points), len(h.recent)))
		h.newAhead[r] = h.newAhead[r] || s.LookAhead != nil
	}
	h.ahead = cmp.Or(s.LookAhead, h.ahead)
}

func lastPoints(points []pipeline.Point, n int) []pipeline.Point {
	return points[max(len(points)-n, 0):]
}

func (h *heldSeries) pointsFor(r route) []pipeline.Point {
	return lastPoints(h.recent, int(h.newPoints[r]))
}

// pointsWent forgets the points that have now gone both ways.
func (h *heldSeries) pointsWent(r route) {
	h.newPoints[r] = 0
	h.recent = append(h.recent[:0], lastPoints(h.recent, int(slices.Max(h.newPoints[:])))...)
	if len(h.recent) == 0 && cap(h.recent) > keptPoints {
		h.recent = nil
	}
}

// header returns that of the next message by the route.
func (e *entry) header(r route, from origin, withPoints bool) header {
	from.received, e.received[r] = e.received[r], false
	for i := 0; withPoints && i < len(e.series); i++ {
		if points := e.series[i].pointsFor(r); len(points) > 0 && (from.since == 0 || points[0].Time < from.since) {
			from.since = points[0].Time
		}
	}
	return header{host: e.host, time: e.time, epoch: e.epoch, origin: from}
}

// show gives the reader all that the worker's own follower has yet to see.
func (e *entry) show(to *reader, from origin) error {
	to.header = e.header(toOwnFollower, from, true)
	c := codec{Codec: state.Loader(e.state)}
	if to.readState(&c); c.Err() != nil {
		return c.Err()
	}
	for i := range e.series {
		h, s := &e.series[i], &to.summary.Series[i]
		s.Recent = append(s.Recent, h.pointsFor(toOwnFollower)...)
		if h.pointsWent(toOwnFollower); h.newAhead[toOwnFollower] {
			s.LookAhead, h.newAhead[toOwnFollower] = h.ahead, false
		}
	}
	return nil
}

// sending says what goes into a message. Times are Unix nanoseconds.
type sending struct {
	now int64
	// A look-ahead is some twenty times the rest of its series. It is sent if it is new and was last sent by newBy, or
	// else was last sent by repeatBy, before the topic can lose it.
	newBy, repeatBy int64
	withPoints      bool
	room            int
}

// appendMessage appends the message for the topic. It reports whether extras were left for a further one.
func (e *entry) appendMessage(b []byte, h *header, how *sending) (_ []byte, more bool) {
	limit := len(b) + how.room
	b = append(appendHeader(b, h), e.state...)
	empty, full := len(b), false
	add := func(kind extra, index int, s *pipeline.SeriesSummary) bool {
		if !full {
			longer := appendExtra(b, kind, index, s)
			if full = len(longer) >= limit; !full {
				b = longer
			}
		}
		return !full
	}
	for _, i := range e.dueLookAheads(how) {
		if held := &e.series[i]; add(lookAheadExtra, i, &pipeline.SeriesSummary{LookAhead: held.ahead}) {
			held.newAhead[toTopic], held.aheadSentAt = false, how.now
		}
	}
	for i := 0; how.withPoints && i < len(e.series); i++ {
		held := &e.series[i]
		if points := held.pointsFor(toTopic); len(points) > 0 && add(pointsExtra, i, &pipeline.SeriesSummary{Recent: points}) {
			held.pointsWent(toTopic)
		}
	}
	e.turns[toTopic].went(how.now)
	e.withheld = !how.withPoints
	return append(b, byte(noMore)), full && len(b) > empty
}

// dueLookAheads returns indexes of series. Those that rank a host come first, and then those that have waited longest.
func (e *entry) dueLookAheads(how *sending) (due []int) {
	for i := range e.series {
		if h := &e.series[i]; h.ahead != nil && (h.newAhead[toTopic] && h.aheadSentAt <= how.newBy || h.aheadSentAt <= how.repeatBy) {
			due = append(due, i)
		}
	}
	slices.SortStableFunc(due, func(i, j int) int {
		a, b := &e.series[i], &e.series[j]
		return cmp.Or(cmp.Compare(len(b.ahead.Spans), len(a.ahead.Spans)), cmp.Compare(a.aheadSentAt, b.aheadSentAt))
	})
	return due
}

// forgetSending makes the next messages hold every look-ahead, as if none had been sent.
func (e *entry) forgetSending() {
	for i := range e.series {
		e.series[i].aheadSentAt = 0
	}
}
