package operators

import (
	"cmp"
	"slices"
	"time"

	"loadcast/pipeline"
)

const (
	// maxSampledHosts bounds the hosts whose times give the median.
	maxSampledHosts = 31
	// quorum is how many hosts can move the watermark by a jump when they are not most of the partition's hosts.
	quorum = 3
	// A new series counts as this many events towards the next sweep. Otherwise series that come and go would
	// lengthen the wait for the sweep that removes them, without end.
	newSeriesEvents = 16
	// maxEarlySweeps bounds the sweeps in as many events as there are series.
	maxEarlySweeps = 256
	expireEvery    = int64(10 * time.Minute)
)

// watermark is the event time of the partition as a whole. It serves only expiry and the alerts on whole hosts.
//
// It moves at each sweep, to the median time of the hosts heard since the previous one, so that one wrong clock
// cannot move it. A host's absence is measured on the watermark alone, so a host with a wrong clock is not silent.
type watermark struct {
	time int64
	// present is the best guess of the real time: the highest median so far of the times at which hosts sent their
	// events. Old data does not lower it.
	present int64
	expired int64 // when single series were last checked for expiry
	events  int   // since the last sweep
	// settled says that all hosts began together, so that no names come and go. Each sweep sets it.
	settled bool
	// untracked holds hosts for which there was no room. Their times count too, or a full partition whose hosts have all
	// left would never expire them.
	untracked []untrackedHost
}

type untrackedHost struct {
	name string
	span
}

// sweepDue counts an event of s, which may be nil, and reports whether to sweep. Sweeps are two rounds of the series
// apart, so they cost O(1) per event and every live host is usually heard in between. Once most hosts have stopped,
// that many events take long to come; so a sweep is also due when s has been through a few steps since the last.
func (w *watermark) sweepDue(series int, s *series) bool {
	w.events++
	if w.events >= 2*series {
		return true
	}
	if s == nil || !s.host.active || !s.kind.heartbeat || w.events < series/maxEarlySweeps {
		return false
	}
	step, times := s.clock.step.median, s.host.times
	return step > 0 && (times.last-times.first)/3 >= max(step, int64(time.Minute/3))
}

// believable returns an earlier reading of the watermark, or the present one if it was unset or ahead then.
func (w *watermark) believable(reading int64) int64 {
	if reading == 0 || reading > w.time {
		return w.time
	}
	return reading
}

func (w *watermark) noteUntracked(e *pipeline.Event) {
	if len(w.untracked) < maxSampledHosts && !slices.ContainsFunc(w.untracked, func(o untrackedHost) bool { return o.name == e.Host }) {
		w.untracked = append(w.untracked, untrackedHost{e.Host, span{e.Time, e.Time}})
	}
}

// advance moves the watermark to the median time of a sample of the hosts.
func (w *watermark) advance(hosts []*host, gap int64) {
	times, sent := make([]span, 0, 2*maxSampledHosts), make([]int64, 0, maxSampledHosts)
	for i := 0; i < len(hosts) && len(times) < maxSampledHosts; i++ {
		if h := hosts[i]; h.active {
			times, sent = append(times, h.times), append(sent, h.sent)
		}
	}
	if len(sent) > 0 {
		slices.Sort(sent)
		w.present = max(w.present, sent[len(sent)/2])
	}
	for _, o := range w.untracked {
		times = append(times, o.span)
	}
	w.events, w.untracked = 0, w.untracked[:0]
	if len(times) == 0 {
		return
	}
	slices.SortStableFunc(times, func(a, b span) int { return cmp.Compare(a.last, b.last) })
	median := times[(len(times)-1)/2]
	if near(median.first, w.time, gap) || w.time == 0 || len(times) >= quorum || 2*len(times) > len(hosts) {
		w.time = median.last
	}
}

// sweep moves the watermark, raises the alerts on whole hosts and forgets what has expired.
func (g *Engine) sweep(out *pipeline.Output) {
	w := &g.watermark
	w.advance(g.hosts, int64(g.config.Limits.Gap))
	w.settled = beganTogether(g.hosts)
	expire := w.time < w.expired || w.time-w.expired >= min(expireEvery, int64(g.config.Limits.Expiry))
	if expire {
		w.expired = w.time
	}
	kept := g.hosts[:0]
	for _, h := range prefetched(g.hosts) {
		if h.active && expire {
			g.expireSeries(h, out)
		}
		if !g.sweepHost(h, out) {
			kept = append(kept, h)
		}
	}
	if gone := g.hosts[len(kept):]; len(gone) > 0 {
		clear(gone)
		g.hosts = kept
		g.boundChanged()
	}
}

// expireSeries forgets the idle series of a live host. A series must be old by both the watermark and the host's
// time, so that a jump of either one alone forgets nothing.
func (g *Engine) expireSeries(h *host, out *pipeline.Output) {
	w := &g.watermark
	h.alerts.Prune(h.time)
	if len(h.series) < 2 {
		return
	}
	g.removeSeries(h, func(s *series) bool {
		if s.seen = w.believable(s.seen); w.time-s.seen > expireEvery {
			s.clock.refused = 0 // a series that has stopped must not keep its host unknown
		}
		expiry := g.expiry(s)
		return w.time-s.seen > expiry && !near(h.time, s.clock.newest, expiry)
	}, out)
}
