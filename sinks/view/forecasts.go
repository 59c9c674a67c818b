package view

import (
	"strings"
	"time"

	"loadcast/internal/ranking"
	"loadcast/pipeline"
)

// maxHistorySeries bounds a page that carries histories, each of which is many times the rest of its series.
const maxHistorySeries = 1000

type forecastList struct {
	envelope
	Forecasts []forecast `json:"forecasts"`
}

type forecast struct {
	identity
	freshness
	Model       string         `json:"model"`
	Leader      string         `json:"leader,omitempty"`
	StepSeconds float64        `json:"step_seconds,omitempty"`
	Capacity    float64        `json:"capacity,omitempty"`
	Unit        string         `json:"unit,omitempty"`
	Min         *float64       `json:"min,omitempty"`
	Max         *float64       `json:"max,omitempty"`
	Last        float64        `json:"last"`
	Next        *ranking.Band  `json:"next,omitempty"`
	Horizons    []horizon      `json:"horizons,omitempty"`
	Idle        *ranking.Idle  `json:"idle,omitempty"`
	Estimates   []sizeEstimate `json:"estimates,omitempty"`
	Accuracy    score          `json:"accuracy"`
	History     []scoredPoint  `json:"history,omitempty"`
}

type horizon struct {
	SpanSeconds float64 `json:"span_seconds"`
	ranking.Band
}

type sizeEstimate struct {
	Op    string `json:"op"`
	Size  int64  `json:"size"`
	Count int64  `json:"count"`
	ranking.Band
}

type scoredPoint struct {
	Time     time.Time `json:"time"`
	Actual   float64   `json:"actual"`
	Forecast float64   `json:"forecast"`
	Lower    float64   `json:"lower"`
	Upper    float64   `json:"upper"`
}

func (v *View) forecasts(q *query) (any, error) {
	selected, duration := q.selection(), q.duration()
	withHistory := q.choice("history", "false", "true") == "true"
	if withHistory {
		selected.limit = min(selected.limit, maxHistorySeries)
	}
	formats := []string{"json", "arrow"}
	if strings.Contains(q.request.Header.Get("Accept"), arrowType) {
		formats = []string{"arrow", "json"}
	}
	asArrow := q.choice("format", formats...) == "arrow"
	if asArrow && withHistory {
		q.refuse("history", "true", "it with JSON only")
	}
	list := &forecastList{envelope{Complete: v.config.Loaded()}, []forecast{}}
	err := q.read(v, func(c *cluster) {
		list.AsOf = utc(c.asOf)
		list.NextCursor = selected.page(c, func(h *host, s *series) {
			list.Forecasts = append(list.Forecasts, c.forecast(h, s, duration, withHistory))
		})
	})
	if asArrow {
		return arrowList{list}, err
	}
	return list, err
}

func (c *cluster) forecast(h *host, s *series, duration time.Duration, withHistory bool) forecast {
	f := forecast{
		identity: identity(s.Series), freshness: c.freshness(h, s),
		Model: s.Model, Leader: s.Leader, StepSeconds: s.Step.Seconds(), Last: s.Last,
		Unit: s.Unit,
		Idle: c.idle(h, s, duration), Accuracy: scoreOf(&s.Accuracy),
	}
	if s.Kind == pipeline.CPU && s.Device == "" {
		f.Capacity = h.capacity
	} else if s.Kind == pipeline.Metric {
		f.Capacity = s.Capacity
	}
	if s.Bounds.HasMin {
		f.Min = new(s.Bounds.Min)
	}
	if s.Bounds.HasMax {
		f.Max = new(s.Bounds.Max)
	}
	shown := rounded
	if s.Kind == pipeline.Metric { // it may vary only in its last places
		shown = func(b pipeline.Band) ranking.Band { return ranking.Band(b) }
	}
	if s.Kind != pipeline.IO && (s.Kind != pipeline.GPUIdle || f.Idle != nil) {
		f.Next = new(shown(s.Next))
	}
	for _, ahead := range s.Horizons {
		f.Horizons = append(f.Horizons, horizon{ahead.Span.Seconds(), shown(ahead.Band)})
	}
	for _, e := range s.Estimates {
		f.Estimates = append(f.Estimates, sizeEstimate{e.Op.String(), e.Size, e.Count, shown(e.Band)})
	}
	if withHistory {
		for _, p := range s.history.copy() {
			f.History = append(f.History, scoredPoint{utc(p.Time), p.Actual, p.Forecast.Value, p.Forecast.Lower, p.Forecast.Upper})
		}
	}
	return f
}
