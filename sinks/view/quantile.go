package view

import (
	"net/http"
	"time"

	"loadcast/internal/lookahead"
)

type quantileAnswer struct {
	Value     float64   `json:"value"`
	Statistic string    `json:"statistic"`
	Quantile  float64   `json:"quantile"`
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`
	*subject
}

// quantile answers with one number. An autoscaler reads nothing else, so a stale one is an error, on which it holds its
// scale or falls back.
func (v *View) quantile(q *query) (any, error) {
	answer := &quantileAnswer{Statistic: q.choice("statistic", "peak", "mean"), Quantile: q.chance("quantile", 1-defaultRisk, 0.001, 0.999)}
	duration := q.length("duration", 30*time.Minute)
	s, err := q.subject(v)
	if err != nil {
		return nil, err
	}
	if s.Stale {
		return nil, fail(http.StatusServiceUnavailable, "the forecast of %q is stale: its newest sample is from %s, and its look-ahead from %s",
			s.Host, s.Time.Format(time.RFC3339), s.HistoryTime.Format(time.RFC3339))
	}
	// A group's next sample is some steps in the past, which must not shorten the view ahead.
	spans := lookahead.Steps(s.next, duration+max(s.AsOf.Sub(utc(s.next)), 0), 1)
	if err := v.withForecaster(q.request.Context(), func(f *lookahead.Forecaster) { f.Forecast(spans, s.history, s.zone, s.bounds) }); err != nil {
		return nil, err
	}
	forecast := &spans[0].Peak
	if answer.Statistic == "mean" {
		forecast = &spans[0].Mean
	}
	answer.subject, answer.Value = s, forecast.Quantile(answer.Quantile, s.bounds)
	answer.Start, answer.End = utc(spans[0].Start), utc(spans[0].End)
	return answer, nil
}
