package view

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"time"

	"loadcast/internal/lookahead"
	"loadcast/pipeline"
)

const (
	maxForecasters = 4
	// forecasterWait is how long a request may queue for one.
	forecasterWait = 5 * time.Second
)

// newForecasters leaves half of the processors to the worker, however many curves are asked for.
func newForecasters() chan *lookahead.Forecaster {
	free := make(chan *lookahead.Forecaster, min(max(runtime.GOMAXPROCS(0)/2, 1), maxForecasters))
	for range cap(free) {
		free <- new(lookahead.Forecaster)
	}
	return free
}

// withForecaster calls use as soon as a forecaster is free.
func (v *View) withForecaster(ctx context.Context, use func(*lookahead.Forecaster)) error {
	ctx, cancel := context.WithTimeout(ctx, forecasterWait)
	defer cancel()
	select {
	case f := <-v.forecasters:
		defer func() { v.forecasters <- f }()
		use(f)
		return nil
	case <-ctx.Done():
		return fail(http.StatusTooManyRequests, "too many curves are being computed; ask for fewer at once")
	}
}

type curveAnswer struct {
	*subject
	Start time.Time  `json:"start"`
	End   time.Time  `json:"end"`
	Rows  []curveRow `json:"rows"`
}

// curveRow has the columns of `loadcast forecast`.
type curveRow struct {
	Time      time.Time     `json:"time"`
	Kind      pipeline.Kind `json:"kind"`
	Host      string        `json:"host"`
	Device    string        `json:"device"`
	Measure   string        `json:"measure"`
	Statistic string        `json:"statistic"`
	Start     time.Time     `json:"start"`
	End       time.Time     `json:"end"`
	// quantiles holds further properties, each after a comma.
	quantiles []byte
}

func (r *curveRow) MarshalJSON() ([]byte, error) {
	type columns curveRow
	text, err := json.Marshal((*columns)(r))
	if err != nil {
		return nil, err
	}
	return slices.Concat(text[:len(text)-1], r.quantiles, []byte("}")), nil
}

func (s *subject) answer(steps []pipeline.SpanForecast, levels []float64) *curveAnswer {
	a := &curveAnswer{subject: s, Start: utc(steps[0].Start), End: utc(steps[len(steps)-1].End)}
	names := make([]string, len(levels))
	for i, level := range levels {
		names[i] = lookahead.QuantileName(level)
	}
	for i := range steps {
		step := &steps[i]
		add := func(statistic string, d *pipeline.Distribution) {
			row := curveRow{utc(s.next), s.Kind, s.Host, s.Device, s.Measure, statistic, utc(step.Start), utc(step.End), nil}
			for k, level := range levels {
				row.quantiles = fmt.Appendf(row.quantiles, ",%q:%v", names[k], d.Quantile(level, s.bounds))
			}
			a.Rows = append(a.Rows, row)
		}
		add("mean", &step.Mean)
		add("peak", &step.Peak)
	}
	return a
}

func (v *View) curve(q *query) (any, error) {
	step, count, err := lookahead.ParseSteps(q.text("ahead"), q.text("step"))
	q.note(err)
	levels := q.quantiles()
	s, err := q.subject(v)
	if err != nil {
		return nil, err
	}
	steps := lookahead.Steps(s.next, step, count)
	err = v.withForecaster(q.request.Context(), func(f *lookahead.Forecaster) { f.Forecast(steps, s.history, s.zone, s.bounds) })
	if err != nil {
		return nil, err
	}
	return s.answer(steps, levels), nil
}

func (v *View) quietest(q *query) (any, error) {
	duration, ahead, levels := q.length("duration", time.Hour), q.length("ahead", 24*time.Hour), q.quantiles()
	q.note(lookahead.CheckQuietest(duration, ahead))
	s, err := q.subject(v)
	if err != nil {
		return nil, err
	}
	from := s.next
	if !s.Stale {
		from = max(from, s.AsOf.UnixNano()) // a window that has begun is of no use
	}
	var window pipeline.SpanForecast
	err = v.withForecaster(q.request.Context(), func(f *lookahead.Forecaster) { window = f.Quietest(s.history, s.zone, s.bounds, from, duration, ahead) })
	if err != nil {
		return nil, err
	}
	return s.answer([]pipeline.SpanForecast{window}, levels), nil
}
