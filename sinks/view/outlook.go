package view

import (
	"time"

	"loadcast/internal/lookahead"
	"loadcast/pipeline"
)

// outlook is what the fan chart of one series shows: as much of its past as of its future. Times are Unix milliseconds.
type outlook struct {
	*subject
	HistoryStart time.Time  `json:"history_start"`
	Past         []pastStep `json:"past"`
	Future       []fanStep  `json:"future"`
	// Quietest is the window of the length that was asked for with the lowest expected mean.
	Quietest *fanStep `json:"quietest"`
	// Earlier is one forecast of the past's hours, computed now from the history before the first of them.
	Earlier []fanStep `json:"earlier"`
}

type pastStep struct {
	Start int64   `json:"start"`
	End   int64   `json:"end"`
	Mean  float64 `json:"mean"`
	Peak  float64 `json:"peak"`
}

// fanStep has quantiles of a step's mean, and the 0.95 quantile of its peak.
type fanStep struct {
	Start int64   `json:"start"`
	End   int64   `json:"end"`
	Q10   float64 `json:"q10"`
	Q25   float64 `json:"q25"`
	Q50   float64 `json:"q50"`
	Q75   float64 `json:"q75"`
	Q90   float64 `json:"q90"`
	Peak  float64 `json:"peak"`
}

// fineReach is as far back as a history has steps of five minutes.
const fineReach = 3 * time.Hour

func (v *View) outlook(q *query) (any, error) {
	ahead := q.length("ahead", 24*time.Hour)
	window := min(q.length("window", time.Hour), ahead)
	q.note(lookahead.CheckQuietest(window, ahead))
	s, err := q.subject(v)
	if err != nil {
		return nil, err
	}
	step := int64(time.Hour)
	if ahead <= fineReach {
		step = int64(5 * time.Minute)
	}
	o := &outlook{subject: s, Past: []pastStep{}, Future: []fanStep{}, Earlier: []fanStep{}}
	o.HistoryStart = s.HistoryTime
	if all := s.history.Recent(0); len(all) > 0 {
		o.HistoryStart = utc(all[0].Start)
	}
	now := max(s.AsOf.UnixNano(), s.next)
	from := s.AsOf.UnixNano() - int64(ahead)
	from += (step - from%step) % step
	for _, p := range s.history.Recent(from) {
		o.Past = append(o.Past, pastStep{p.Start / 1e6, p.End / 1e6, round(p.Mean), round(p.Peak)})
	}
	return o, v.withForecaster(q.request.Context(), func(f *lookahead.Forecaster) {
		// Unknown is never idle: a series that has fallen silent is given no future.
		if !s.silent {
			o.Future = s.fan(f, s.history, wholeSteps(now, min(now+int64(ahead), s.next+int64(lookahead.MaxAhead)), step))
			o.Quietest = new(s.fanStep(new(f.Quietest(s.history, s.zone, s.bounds, now, window, ahead))))
		}
		if ahead > fineReach {
			o.Earlier = o.earlier(f, from)
		}
	})
}

// earlier forecasts the hours since the given one from those before it. A younger history is cut in the middle.
func (o *outlook) earlier(f *lookahead.Forecaster, from int64) []fanStep {
	const hour = int64(time.Hour)
	end := o.history.Next()
	middle := o.HistoryStart.UnixNano()/2 + end/2
	from = max(from, middle-middle%hour)
	before := o.history.Before(from)
	if before == nil || from >= end {
		return []fanStep{}
	}
	return o.fan(f, before, wholeSteps(from, end, hour))
}

// wholeSteps divides a time at each multiple of the step. Only the first and the last part can be shorter.
func wholeSteps(from, to, step int64) (steps []pipeline.SpanForecast) {
	for start := from; start < to; start = steps[len(steps)-1].End {
		steps = append(steps, pipeline.SpanForecast{Start: start, End: min(start-start%step+step, to)})
	}
	return steps
}

func (s *subject) fan(f *lookahead.Forecaster, history *lookahead.History, steps []pipeline.SpanForecast) []fanStep {
	f.Forecast(steps, history, s.zone, s.bounds)
	fan := make([]fanStep, len(steps))
	for i := range steps {
		fan[i] = s.fanStep(&steps[i])
	}
	return fan
}

func (s *subject) fanStep(step *pipeline.SpanForecast) fanStep {
	mean := func(level float64) float64 { return round(step.Mean.Quantile(level, s.bounds)) }
	return fanStep{
		step.Start / 1e6, step.End / 1e6, mean(0.1), mean(0.25), mean(0.5), mean(0.75), mean(0.9),
		round(step.Peak.Quantile(1-defaultRisk, s.bounds)),
	}
}
