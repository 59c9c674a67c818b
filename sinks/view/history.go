package view

import (
	"math"

	"loadcast/pipeline"
)

// history is a series' latest scored forecasts, in rising time. It is the largest thing that the view holds of a series,
// so it keeps six digits until a point needs more.
type history struct {
	narrow ring[float32]
	wide   *ring[float64] // takes the place of narrow
	newest int64
}

// add ignores a point that is not newer than the last, such as one that a restarted worker sends again.
func (h *history) add(p *pipeline.Point, kind pipeline.Kind, length int) {
	if length <= 0 || p.Time <= h.newest && (h.wide != nil || len(h.narrow.points) > 0) {
		return
	}
	if h.newest = p.Time; h.wide == nil && kind == pipeline.Metric && needsAllDigits(p) {
		wide := new(ring[float64])
		for _, earlier := range h.copy() {
			wide.add(&earlier, length)
		}
		h.narrow, h.wide = ring[float32]{}, wide
	}
	if h.wide != nil {
		h.wide.add(p, length)
	} else {
		h.narrow.add(p, length)
	}
}

// needsAllDigits reports whether six would blur a chart of the point: a named metric may have any size, and vary only
// in its last places.
func needsAllDigits(p *pipeline.Point) bool {
	size := max(math.Abs(p.Actual), math.Abs(p.Forecast.Lower), math.Abs(p.Forecast.Upper))
	if size < 1e6 && p.Actual == math.Trunc(p.Actual) && (size == 0 || size > 1e-20) {
		return false
	}
	return size > 1e20 || size < 1e-20 || p.Forecast.Upper-p.Forecast.Lower < size/1000
}

// copy returns the points, oldest first.
func (h *history) copy() []pipeline.Point {
	if h.wide != nil {
		return h.wide.copy(func(x float64) float64 { return x })
	}
	return h.narrow.copy(round)
}

// actuals returns the actual values of at most the n latest points, oldest first, and with no rounding.
func (h *history) actuals(n int) []float64 {
	if h.wide != nil {
		return h.wide.actuals(n)
	}
	return h.narrow.actuals(n)
}

type ring[F float32 | float64] struct {
	points []storedPoint[F]
	oldest int
}

type storedPoint[F float32 | float64] struct {
	time                        int64
	actual, value, lower, upper F
}

func (r *ring[F]) add(p *pipeline.Point, length int) {
	stored := storedPoint[F]{p.Time, F(p.Actual), F(p.Forecast.Value), F(p.Forecast.Lower), F(p.Forecast.Upper)}
	n := len(r.points)
	if n == length {
		r.points[r.oldest], r.oldest = stored, (r.oldest+1)%length
		return
	}
	if n == cap(r.points) { // all series grow at the same moment, so each step is a burst of work for the collector
		r.points = append(make([]storedPoint[F], 0, min(8*n+2, length)), r.points...)
	}
	r.points = append(r.points, stored)
}

func (r *ring[F]) copy(tidy func(float64) float64) []pipeline.Point {
	points := make([]pipeline.Point, len(r.points))
	for i := range points {
		p := &r.points[(r.oldest+i)%len(points)]
		forecast := pipeline.Band{Value: tidy(float64(p.value)), Lower: tidy(float64(p.lower)), Upper: tidy(float64(p.upper))}
		points[i] = pipeline.Point{Time: p.time, Actual: tidy(float64(p.actual)), Forecast: forecast}
	}
	return points
}

func (r *ring[F]) actuals(n int) (values []float64) {
	for i := max(len(r.points)-n, 0); i < len(r.points); i++ {
		values = append(values, float64(r.points[(r.oldest+i)%len(r.points)].actual))
	}
	return values
}
