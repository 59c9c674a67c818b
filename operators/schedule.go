package operators

import (
	"math"
	"slices"
	"strconv"
	"time"

	"loadcast/internal/lookahead"
	"loadcast/internal/pinball"
	"loadcast/internal/state"
	"loadcast/operators/internal/stats"
	"loadcast/pipeline"
)

// At set hours of event time, each series issues a curve of hourly steps, which is output, and scored step by step as
// the hours pass. With each curve it forecasts its span means, in order to score them later. Both depend only on the
// series' own samples.

const (
	hour = int64(time.Hour)
	day  = 24 * hour
	// maxPendingCurves bounds the curves that a series is scoring at once.
	maxPendingCurves = 8
)

// leadLimits are the upper ends of the ranges of lead time by which curves are scored.
var leadLimits = []time.Duration{time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour, lookahead.MaxAhead}

// scores holds the scheduled forecasts that wait for their time, and how the earlier ones have fared.
type scores struct {
	// due is the time of the next scheduled forecast, or 0 before the first sample.
	due     int64
	started bool // a curve has been issued
	means   []spanMean
	curves  []pendingCurve
	leads   []pipeline.LeadScore
}

// spanMean follows the forecasts of the mean over one span, one at a time.
type spanMean struct {
	span  time.Duration
	score stats.Score
	// end is 0 unless a forecast is waiting. The baseline is the last sample before it.
	end        int64
	forecast   pipeline.Band
	baseline   float64
	sum, count float64
}

// pendingCurve is the rest of an issued curve.
type pendingCurve struct {
	issued int64
	// start is that of the curve, and next that of steps[0].
	start, next  int64
	peakBaseline float64
	// steps holds the mean's quantiles 0.5, 0.1 and 0.9, and the peak's 0.95.
	steps [][4]float32
}

// followSchedule scores what the newest sample completes, and issues what is due. The history has taken the sample.
func (t *samples) followSchedule(g *Engine, s *series, out *pipeline.Output) {
	sc, now := &t.scores, s.time
	if sc.due == 0 || now < sc.due-2*hour { // a new series, or its clock was set back
		sc.due, sc.curves = nextHour(now+hour, t.phase), nil
		for i := range sc.means {
			sc.means[i].end = 0
		}
	}
	for i := range sc.means {
		sc.means[i].add(now, s.clock.step.median, t.history.Latest())
	}
	if len(sc.curves) > 0 && now >= sc.curves[0].next+hour {
		t.scoreCurves(s, out)
	}
	if now < sc.due {
		return
	}
	// A series' curves keep their hour of the day, which differs from series to series.
	every := int64(g.config.Models.Curves.Every)
	offset := s.phase(every/hour)*hour + t.phase%hour
	ahead := g.config.Models.Curves.Ahead
	if regular := (now+every-offset)/every > (sc.due-1+every-offset)/every; regular || !sc.started {
		if !regular { // an hour of history says little, so the first curve only fills the wait for the next
			ahead = min(ahead, time.Duration(every-(now+every-offset)%every+hour))
		}
		t.issueCurve(g, s, ahead, out)
		t.issueMeans(g, s)
	}
	sc.due = nextHour(now, t.phase)
}

// nextHour returns the first time after now that lies the phase past a whole hour.
func nextHour(now, phase int64) int64 { return now + hour - (now+hour-phase%hour)%hour }

func (t *samples) issueMeans(g *Engine, s *series) {
	sc := &t.scores
	sc.means = slices.DeleteFunc(sc.means, func(m spanMean) bool { return !slices.Contains(s.kind.horizons, m.span) })
	for i, span := range s.kind.horizons {
		if i == len(sc.means) || sc.means[i].span != span {
			sc.means = slices.Insert(sc.means, i, spanMean{span: span})
		}
	}
	if len(sc.means) == 0 {
		return
	}
	for i, forecast := range t.forecastSpans(g, s.kind.horizons) {
		if m := &sc.means[i]; m.end == 0 {
			m.end, m.baseline, m.sum, m.count = s.time+max(int64(m.span), s.clock.step.median), s.last, 0, 0
			if m.forecast = forecast.Mean.Band(g.config.Models.Coverage, t.limits()); s.holdsOneSample(m.span) {
				m.forecast = t.next
			}
		}
	}
}

// add takes a sample. A span ends at the sample nearest to its end, and is not scored if a gap swallowed it.
func (m *spanMean) add(now, step int64, value float64) {
	if m.end == 0 {
		return
	}
	if now-step/2 <= m.end {
		m.sum, m.count = m.sum+value, m.count+1
	}
	if now+step/2 < m.end {
		return
	}
	if m.end = 0; m.count > 0 {
		actual := m.sum / m.count
		if math.Abs(actual-m.baseline) < math.Abs(actual)*1e-12 { // the rounding of the sum is no error
			actual = m.baseline
		}
		m.score.Add(math.Abs(actual-m.forecast.Value), math.Abs(actual-m.baseline), m.forecast.Covers(actual))
	}
}

// issueCurve outputs a curve that starts at the next whole hour, and keeps what is needed to score it.
func (t *samples) issueCurve(g *Engine, s *series, ahead time.Duration, out *pipeline.Output) {
	sc, start := &t.scores, nextHour(s.time, 0)
	c := t.curve(g, s, s.time, start, time.Hour, int(ahead/time.Hour))
	out.Curves, sc.started = append(out.Curves, c), true
	if len(sc.curves) == maxPendingCurves {
		return
	}
	pending := pendingCurve{issued: s.time, start: start, next: start, peakBaseline: s.last, steps: make([][4]float32, len(c.Steps))}
	for at := start - day; at < start; at += hour {
		if _, peak, known := t.history.Hour(at); known {
			pending.peakBaseline = max(pending.peakBaseline, peak)
		}
	}
	for i := range c.Steps {
		mean, peak := c.Steps[i].Mean.Band(0.8, c.Bounds), c.Steps[i].Peak.Quantile(0.95, c.Bounds)
		pending.steps[i] = [4]float32{float32(mean.Value), float32(mean.Lower), float32(mean.Upper), float32(peak)}
	}
	sc.curves = append(sc.curves, pending)
}

// scoreCurves scores every step that has passed. One without a sample is left out.
func (t *samples) scoreCurves(s *series, out *pipeline.Output) {
	sc := &t.scores
	for i := range sc.curves {
		c := &sc.curves[i]
		for ; len(c.steps) > 0 && c.next+hour <= s.time; c.steps, c.next = c.steps[1:], c.next+hour {
			mean, peak, known := t.history.Hour(c.next)
			if !known {
				continue
			}
			q := c.steps[0]
			r := pipeline.CurveResult{
				Series: s.id, Issued: c.issued, Start: c.next, End: c.next + hour, Lead: time.Duration(c.next - c.start), Mean: mean, Peak: peak,
				MeanForecast: pipeline.Band{Value: float64(q[0]), Lower: float64(q[1]), Upper: float64(q[2])}, PeakForecast: float64(q[3]),
			}
			out.CurveResults = append(out.CurveResults, r)
			if baseline, _, known := t.history.Hour(c.start - day + (c.next-c.start)%day); known {
				sc.addToLead(&r, baseline, c.peakBaseline)
			}
		}
		c.steps = slices.Clone(c.steps) // frees the steps that have passed
	}
	sc.curves = slices.DeleteFunc(sc.curves, func(c pendingCurve) bool { return len(c.steps) == 0 })
}

func (sc *scores) addToLead(r *pipeline.CurveResult, baseline, peakBaseline float64) {
	at, _ := slices.BinarySearch(leadLimits, r.Lead+time.Hour)
	for len(sc.leads) <= at {
		sc.leads = append(sc.leads, pipeline.LeadScore{Lead: leadLimits[len(sc.leads)]})
	}
	l, f := &sc.leads[at], r.MeanForecast
	l.Count++
	l.Loss += pinball.Band(r.Mean, f.Lower, f.Value, f.Upper, 0.1)
	l.Baseline += 3 * pinball.Loss(r.Mean-baseline, 0.5)
	l.PeakLoss += pinball.Loss(r.Peak-r.PeakForecast, 0.95)
	l.PeakBaseline += pinball.Loss(r.Peak-peakBaseline, 0.95)
	if r.Mean < f.Lower {
		l.Below++
	}
	if r.Mean > f.Upper {
		l.Above++
	}
	if r.Peak > r.PeakForecast {
		l.PeakAbove++
	}
}

// appendOutlooks appends the accuracy of each span's mean, under a name such as mean_5m.
func (sc *scores) appendOutlooks(outlooks []pipeline.Outlook, k *kind) []pipeline.Outlook {
	if k.outlookNames == nil {
		for _, span := range k.horizons {
			k.outlookNames = append(k.outlookNames, outlookName(span))
		}
	}
	for n, span := range k.horizons {
		outlook := pipeline.Outlook{Name: k.outlookNames[n]}
		if i := slices.IndexFunc(sc.means, func(m spanMean) bool { return m.span == span }); i >= 0 {
			outlook.Accuracy = sc.means[i].score.Accuracy()
		}
		outlooks = append(outlooks, outlook)
	}
	return outlooks
}

// outlookName spells a span in the largest unit that divides it.
func outlookName(span time.Duration) string {
	switch {
	case span%time.Hour == 0:
		return "mean_" + strconv.FormatInt(int64(span/time.Hour), 10) + "h"
	case span%time.Minute == 0:
		return "mean_" + strconv.FormatInt(int64(span/time.Minute), 10) + "m"
	}
	return "mean_" + strconv.FormatFloat(span.Seconds(), 'f', -1, 64) + "s"
}

func (sc *scores) serialize(c *state.Codec) {
	c.Int64(&sc.due)
	c.Bool(&sc.started)
	state.Len(c, &sc.means, maxHorizons)
	for i := range sc.means {
		m := &sc.means[i]
		c.Int64((*int64)(&m.span), &m.end)
		m.score.Serialize(c)
		c.Band(&m.forecast)
		c.Float(&m.baseline, &m.sum, &m.count)
	}
	state.Len(c, &sc.curves, maxPendingCurves)
	for i := range sc.curves {
		p := &sc.curves[i]
		c.Int64(&p.issued, &p.start)
		passed := (p.next - p.start) / hour
		state.Index(c, &passed, int(lookahead.MaxAhead/time.Hour))
		state.Len(c, &p.steps, int(lookahead.MaxAhead/time.Hour)-int(passed))
		p.next = p.start + passed*hour
		c.Float(&p.peakBaseline)
		for j := range p.steps {
			c.Floats32(p.steps[j][:])
		}
	}
	state.Len(c, &sc.leads, len(leadLimits))
	for i := range sc.leads {
		l := &sc.leads[i]
		l.Lead = leadLimits[i]
		c.Int64(&l.Count, &l.Below, &l.Above, &l.PeakAbove)
		c.Float(&l.Loss, &l.Baseline, &l.PeakLoss, &l.PeakBaseline)
	}
}
