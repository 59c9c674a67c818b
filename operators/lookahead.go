package operators

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"loadcast/internal/lookahead"
	"loadcast/operators/internal/sampled"
	"loadcast/pipeline"
)

const (
	// A series' look-ahead is renewed for its summaries this often in event time, and sooner after its level has moved.
	renewal      = int64(5 * time.Minute)
	firstRenewal = int64(20 * time.Second)
)

// rankedSpans are the lengths of [pipeline.LookAhead.Spans]. A reader interpolates between them.
var rankedSpans = []time.Duration{
	5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour, 4 * time.Hour, 8 * time.Hour,
	12 * time.Hour, 24 * time.Hour, 72 * time.Hour, lookahead.MaxAhead,
}

// published is the look-ahead in a series' summaries. It is computed only when a summary is taken, and is not saved.
type published struct {
	horizons []pipeline.Horizon
	// time is that of the newest sample then, and moved when the level last moved or the series began.
	time, moved int64
	// The level has moved when the forecast of the next sample leaves this range.
	low, high    float64
	onlyHorizons bool
}

// phase returns a time that is fixed for a series, to spread the work that all series do at the same rate.
func (s *series) phase(period int64) int64 {
	return int64(xxhash.Sum64String(s.id.Host+s.id.Measure+s.id.Device) % uint64(period))
}

// holdsOneSample reports whether a span is so short that its mean is the next sample.
func (s *series) holdsOneSample(span time.Duration) bool {
	return 2*int64(span) < 3*s.clock.step.median
}

// due reports whether the published look-ahead should be renewed, and whether it is too far out of date to be shown.
// After a move it is renewed at doubling intervals, as each sample tells much about whether the move will last.
func (t *samples) due(s *series) (due, outdated bool) {
	p := &t.published
	age := s.time - p.time
	if p.time == 0 || age < 0 || t.next.Value < p.low || t.next.Value > p.high {
		return p.time == 0 || age < 0 || age >= firstRenewal, true
	}
	if age >= max(firstRenewal, p.time-p.moved) && p.time-p.moved < renewal {
		return true, false
	}
	return (s.time+t.phase)/renewal != (p.time+t.phase)/renewal, age > 3*max(renewal, s.clock.step.median)
}

// summarizeLookAhead fills in the span means, and the whole look-ahead if it has been renewed. It reports whether a
// renewal has to wait for a later summary.
func (t *samples) summarizeLookAhead(g *Engine, s *series, to *pipeline.SeriesSummary) (waiting bool) {
	to.Outlooks = t.scores.appendOutlooks(to.Outlooks, s.kind)
	if t.history.Empty() { // restored from a checkpoint that had none
		return false
	}
	young := s.timesSeen() <= sampled.YoungSamples && g.config.RenewalsPerSummary > 0
	if t.published.onlyHorizons && !young {
		t.published.time = 0
	}
	due, outdated := t.due(s)
	if waiting = due && g.renewalsLeft == 0; due && !waiting {
		g.renewalsLeft--
		to.LookAhead = t.renew(g, s, outdated, young)
	}
	if !waiting || !outdated {
		to.Horizons = append(to.Horizons, t.published.horizons...)
	}
	for i := range to.Horizons {
		if s.holdsOneSample(to.Horizons[i].Span) {
			to.Horizons[i].Band = t.next
		}
	}
	return waiting
}

// renew gives a young series only its span means, since many such names never come again.
func (t *samples) renew(g *Engine, s *series, moved, young bool) *pipeline.LookAhead {
	spans := append(g.spans[:0], rankedSpans[0])
	ranked := s.id.Group || s.kind.idlePeriods || s.id.Device == "" && (s.kind.hostLoad || s.id.Measure == "memory_used")
	if ranked && !young {
		spans = append(spans, rankedSpans[1:]...)
	}
	shown := len(spans)
	for _, span := range s.kind.horizons {
		if !slices.Contains(spans, span) {
			spans = append(spans, span)
		}
	}
	g.spans = spans
	forecasts, bounds, p := t.forecastSpans(g, spans), t.limits(), &t.published

	p.horizons = p.horizons[:0]
	for _, span := range s.kind.horizons {
		mean := &forecasts[slices.Index(spans, span)].Mean
		p.horizons = append(p.horizons, pipeline.Horizon{Span: span, Band: mean.Band(g.config.Models.Coverage, bounds)})
	}
	soon := &forecasts[0]
	p.high = soon.Peak.Quantile(0.95, bounds)
	p.low = soon.Mean.Quantile(0.05, bounds) - (p.high - soon.Mean.Quantile(0.95, bounds))
	p.low, p.high = min(p.low, t.next.Lower), max(p.high, t.next.Upper)
	if p.time == 0 { // a new series is renewed as its age doubles, and a restored one has not moved
		p.moved = s.time - min(s.monitor.Accuracy().Count, renewal/max(s.clock.step.median, 1)+1)*s.clock.step.median
	} else if moved {
		p.moved = s.time
	}
	if p.time, p.onlyHorizons = s.time, young; young {
		return nil
	}
	ahead := &pipeline.LookAhead{
		Time: s.time, Coverage: g.config.Models.Coverage, Scores: slices.Clone(t.scores.leads), History: lookahead.Pack(&t.history, g.zone),
	}
	if ranked {
		ahead.Spans = slices.Clone(forecasts[:shown])
	}
	return ahead
}

// forecastSpans forecasts spans that start at the next sample. The result is valid until the next call.
func (t *samples) forecastSpans(g *Engine, spans []time.Duration) []pipeline.SpanForecast {
	g.forecasts = g.forecasts[:0]
	for _, span := range spans {
		g.forecasts = append(g.forecasts, pipeline.SpanForecast{Start: t.history.Next(), End: t.history.Next() + int64(span)})
	}
	g.lookAhead.Forecast(g.forecasts, &t.history, g.zone, t.limits())
	return g.forecasts
}

// ForecastCurves forecasts count steps of the given length from the time at, in Unix nanoseconds, for every sampled series
// that has begun and is not stale then: its newest sample must be before at, by no more than the gap limit or three
// steps. The steps must end within seven days. Each curve is the caller's to keep, and no state changes.
func (g *Engine) ForecastCurves(at int64, step time.Duration, count int, yield func(pipeline.Curve)) error {
	if err := lookahead.CheckSteps(step, count); err != nil {
		return err
	}
	for _, h := range g.hosts {
		for _, s := range h.series {
			t, sampled := s.tracker.(*samples)
			if sampled && !t.history.Empty() && s.time != never && s.time < at && at-s.time <= max(int64(g.config.Limits.Gap), 3*s.clock.step.median) {
				yield(t.curve(g, s, at, at, step, count))
			}
		}
	}
	if totals := g.totals(); totals != nil {
		return totals.ForecastCurves(at, step, count, yield)
	}
	return nil
}

func (t *samples) curve(g *Engine, s *series, issued, start int64, step time.Duration, count int) pipeline.Curve {
	c := pipeline.Curve{Series: s.id, Time: issued, Bounds: t.limits(), Steps: lookahead.Steps(start, step, count)}
	g.lookAhead.Forecast(c.Steps, &t.history, g.zone, c.Bounds)
	return c
}
