package operators

import (
	"slices"
	"time"

	"loadcast/pipeline"
)

func (g *Engine) markChanged(h *host) {
	if !h.changed {
		h.changed = true
		g.changed = append(g.changed, h)
	}
}

// boundChanged forgets expired hosts once they pile up, if nobody asks for summaries. Whoever does must hear of each one,
// or would hold it for ever.
func (g *Engine) boundChanged() {
	if !g.summarized && len(g.changed) > 2*len(g.hosts)+1024 {
		g.changed = slices.DeleteFunc(g.changed, func(h *host) bool { return g.byName[h.name] != h })
	}
}

// Summarize yields each host that has changed since the last call, or whose look-ahead had to wait then. The summary is
// valid only during the yield.
func (g *Engine) Summarize(yield func(*pipeline.Summary)) {
	g.summarized = true
	if g.renewalsLeft = g.config.RenewalsPerSummary; g.renewalsLeft == 0 {
		g.renewalsLeft = -1
	}
	for earlier := len(g.waiting); earlier > 0 && g.renewalsLeft != 0; earlier-- {
		h := g.waiting[0]
		g.waiting[0], g.waiting, h.queued = nil, g.waiting[1:], false
		if g.byName[h.name] == h {
			g.summarizeHost(h, yield)
		}
	}
	for _, h := range g.changed {
		if h.changed {
			g.summarizeHost(h, yield)
		}
	}
	clear(g.changed)
	if g.changed = g.changed[:0]; g.totals() != nil {
		g.totals().Summarize(yield)
	}
}

// Behind says how many events at least are waiting, after those that come next.
func (g *Engine) Behind(events int64) { g.backlog = events }

// keepsPoints reports whether a series needs its recent points, or the backlog should replace them twice over. A series
// that is sampled seldom has less than its share of the backlog.
func (g *Engine) keepsPoints(s *series) bool {
	return g.backlog <= 2*pipeline.RecentPoints*int64(g.series) || s.clock.step.median > int64(time.Minute)
}

// SummariesWaiting reports whether [Engine.Summarize] has put off renewals of the look-ahead, to keep within
// [Config.RenewalsPerSummary].
func (g *Engine) SummariesWaiting() bool {
	return len(g.waiting) > 0 || g.totals() != nil && g.totals().SummariesWaiting()
}

func (g *Engine) summarizeHost(h *host, yield func(*pipeline.Summary)) {
	summary := &g.summary
	h.changed, h.waiting = false, false
	summary.Host, summary.Time, summary.Epoch, summary.Capacity = h.name, h.time, h.epoch, h.processors
	summary.Group, summary.Groups = g.config.Scope == GroupTotals, g.groupsOf(h)
	summary.Alerts = h.alerts.All()
	all := slices.Grow(summary.Series[:0], len(h.series))
	for _, s := range h.series {
		if s.time != never {
			all = all[:len(all)+1]
			s.summarize(g, &all[len(all)-1])
		}
	}
	summary.Series = all
	if h.waiting && !h.queued {
		h.queued, g.waiting = true, append(g.waiting, h)
	}
	yield(summary)
}

func (s *series) summarize(g *Engine, to *pipeline.SeriesSummary) {
	*to = pipeline.SeriesSummary{
		Series: s.id, Model: *s.kind.model, Unit: s.unit, Time: s.time, Last: s.last, Accuracy: s.monitor.Accuracy(),
		Recent: s.recent.drain(to.Recent[:0]), Horizons: to.Horizons[:0], Estimates: to.Estimates[:0], Outlooks: to.Outlooks[:0],
	}
	s.tracker.summarize(g, s, to)
}

// recentPoints holds the scored forecasts since the last summary. It only serves plots, and is not saved.
type recentPoints struct {
	ring   []pipeline.Point
	oldest int
}

func (p *recentPoints) add(r *pipeline.Result) {
	point := pipeline.Point{Time: r.Time, Actual: r.Actual, Forecast: r.Forecast}
	if len(p.ring) < pipeline.RecentPoints {
		p.ring = append(p.ring, point)
		return
	}
	p.ring[p.oldest] = point
	p.oldest = (p.oldest + 1) % pipeline.RecentPoints
}

func (p *recentPoints) drain(points []pipeline.Point) []pipeline.Point {
	points = append(append(points, p.ring[p.oldest:]...), p.ring[:p.oldest]...)
	if p.ring, p.oldest = p.ring[:0], 0; cap(p.ring) > 4 {
		p.ring = nil // only catching up needs that much
	}
	return points
}
