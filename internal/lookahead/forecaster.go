// Package lookahead forecasts the distribution of a series' mean and peak over any window of the next seven days.
//
// A series keeps only a [History]. A forecast is a pure function of it, so a worker, the API and the file commands
// all give the same answer:
//
//	past.go             lay the history out on the site's wall clock, and fill its gaps
//	members.go          fit simple seasonal forecasts to it
//	autoregression.go   and continue it by its own correlations
//	record.go           replay those members, to see how each has fared
//	precedents.go       find what the window held at like times
//	features.go         describe a window by all that, free of the series' unit
//	network.go          a small network, trained only on simulated series by ./train, turns that into quantiles
//
// Nothing here reads a clock or does I/O.
package lookahead

import (
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"loadcast/pipeline"
)

// MaxAhead is how far ahead a window may end.
const MaxAhead = 7 * 24 * time.Hour

// MaxSteps bounds the steps of one curve, which then takes well under a tenth of a second.
const MaxSteps = 2016

// CheckSteps says what is wrong with a curve of count steps of the given length, if anything.
func CheckSteps(step time.Duration, count int) error {
	switch {
	case step < time.Second || count < 1:
		return fmt.Errorf("%d steps of %s make no curve; use at least one step, of a second or more", count, step)
	case count > MaxSteps:
		return fmt.Errorf("%d steps are too many; the limit is %d, so use a longer step", count, MaxSteps)
	case step > MaxAhead/time.Duration(count):
		return fmt.Errorf("%d steps of %s reach past the limit of seven days", count, step)
	}
	return nil
}

// Steps returns count spans of the given length, one after another from start, for a [Forecaster] to fill in.
func Steps(start int64, step time.Duration, count int) []pipeline.SpanForecast {
	steps := make([]pipeline.SpanForecast, count)
	for i := range steps {
		steps[i].Start, steps[i].End = start+int64(i)*int64(step), start+int64(i+1)*int64(step)
	}
	return steps
}

// Forecaster is the working memory for forecasts, of about 200 KiB. One serves any number of series, one at a time.
// The zero value is ready, and it is not safe for concurrent use.
type Forecaster struct {
	history   *History
	past      past
	ensembles [statistics]ensemble
	landmarks [statistics]landmarks
	// records are those that the window last described has used.
	records [statistics]*record
	// roughness is the mean change from one bucket to the next, by statistic and resolution.
	roughness [statistics][hours]float64
	// leastScale widens the frames for what the members' record does not show: the newest samples' surprise, and the
	// chance that a young or flat series will move.
	leastScale float64

	features []float32
	network  activations
}

// Forecast fills in the distributions of each span from its Start and End. The part of a span before the next sample is
// left out, and a span too short to hold a sample stands for one. The history must not be empty. Days and weeks are
// those of the zone.
func (f *Forecaster) Forecast(spans []pipeline.SpanForecast, h *History, zone *time.Location, bounds pipeline.Bounds) {
	reach := int64(0)
	for i := range spans {
		reach = max(reach, spans[i].End)
	}
	f.Load(h, zone, reach)
	var firstHour pipeline.SpanForecast
	for i := range spans {
		span := &spans[i]
		n := f.networkOf(span)
		f.fill(span, n, bounds)
		// A span's peak is at least that of its first hour, of which the far network may make too little after a sudden rise.
		start := max(span.Start, h.Next())
		switch within := (pipeline.SpanForecast{Start: start, End: start + hour}); {
		case span.Start == within.Start && span.End == within.End:
			firstHour = *span
		case span.End > within.End && f.networkOf(&within) != n:
			if firstHour.End != within.End {
				firstHour = within
				f.fill(&firstHour, f.networkOf(&within), bounds)
			}
			for level, least := range firstHour.Peak {
				span.Peak[level] = max(span.Peak[level], least)
			}
		}
	}
}

func (f *Forecaster) networkOf(span *pipeline.SpanForecast) *network {
	_, end := f.past.place(span.Start, span.End)
	return networkFor(&f.past, end)
}

// fill gives a span the distributions that the network forecasts.
func (f *Forecaster) fill(span *pipeline.SpanForecast, n *network, bounds pipeline.Bounds) {
	var frames [statistics]Frame
	f.features, frames = f.Describe(f.features[:0], span.Start, span.End)
	f.network.run(n, f.features, f.records)
	means, peaks := f.network.distribution(mean, frames[mean]), f.network.distribution(peak, frames[peak])
	lowest, highest := bounds.Range()
	lowest, highest = max(lowest, -math.MaxFloat32), min(highest, math.MaxFloat32)
	if f.ensembles[mean].lowest >= 0 && means[medianLevel] > -frames[mean].Scale { // a count or a size, though not declared one
		lowest = max(lowest, min(0, highest))
	}
	for level := range means {
		span.Mean[level] = max(lowest, min(means[level], highest))
		span.Peak[level] = max(span.Mean[level], min(peaks[level], highest))
	}
}

// Load prepares for describing windows of a history that end by the time reach. Only the trainer needs to call it.
func (f *Forecaster) Load(h *History, zone *time.Location, reach int64) {
	if h.count == 0 { // a first sample is all there is, so it needs no confirmation
		first := History{step: h.step}
		first.accept(h.suspectTime, h.suspect)
		h = &first
	}
	f.history = h
	p := &f.past
	p.load(h, zone)
	until := p.now + max(0, min(float64(reach-p.next)/float64(hour), 3*weekHours)) + p.step + 2
	for s := range f.ensembles {
		f.ensembles[s].fit(p, s, until)
		f.landmarks[s] = f.findLandmarks(s)
		for i := range f.roughness[s] {
			values := p.tracks[i].values[s]
			f.roughness[s][i] = meanError(values[1:], values[:len(values)-1], len(values))
		}
	}
	magnitude := math.Abs(h.latest[0])
	spread := f.ensembles[peak].highest - f.ensembles[mean].lowest
	if spread == 0 && magnitude == 0 {
		magnitude = 1
	}
	recentSpread := floats.Max(p.tracks[fiveMinutes].values[peak]) - floats.Min(p.tracks[fiveMinutes].values[mean])
	samples, surprise := float64(h.count), math.Inf(1)
	e := &f.ensembles[mean]
	for k, profile := range e.profile {
		surprise = min(surprise, math.Abs(p.recent(mean, 1.0/60)-summarize(mean, profile, p.now-1.0/60, p.now)-e.anchor[k][lastHours]))
	}
	f.leastScale = 0.0005*spread + 0.15*surprise + 0.3*recentSpread/(1+p.now*p.now) + magnitude*(1e-6+0.3/(samples*samples*samples)) + 1e-30
}
