package backtest

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"loadcast/operators/internal/sampled"
	"loadcast/pipeline"
)

const (
	plottedPoints = 2000
	hurstValues   = 16384
)

// seriesTail keeps the end of one series, as the featured model saw it.
type seriesTail struct {
	points []pipeline.Point
	values []float64
}

func (c *seriesTail) add(r *pipeline.Result, scored bool) {
	c.values = keep(c.values, r.Actual, hurstValues)
	if scored {
		c.points = keep(c.points, pipeline.Point{Time: r.Time, Actual: r.Actual, Forecast: r.Forecast}, plottedPoints)
	}
}

// keep appends to a list, and returns its last n elements.
func keep[T any](list []T, x T, n int) []T { return append(list[max(len(list)+1-n, 0):], x) }

func (c *seriesTail) showcase(id pipeline.Series, p *plan) Showcase {
	s := Showcase{Host: id.Host, Device: id.Device, Targets: p.series[id], Points: c.points}
	for _, g := range p.groups[id] {
		s.Groups = append(s.Groups, Group{Shortest: g.Shortest, Median: g.Median, Periods: g.Count, Spike: g.Spike})
	}
	if logScale(id.Kind) {
		return s
	}
	// The rescaled range does not depend on the unit, and the squares of a huge metric would overflow.
	if size := floats.Norm(c.values, math.Inf(1)); size > 1 {
		floats.Scale(1/size, c.values)
	}
	if exponent, points := sampled.Hurst(c.values); points != nil {
		s.Hurst = &Hurst{Exponent: exponent}
		for _, point := range points {
			s.Hurst.Samples, s.Hurst.Ratios = append(s.Hurst.Samples, point.Length), append(s.Hurst.Ratios, point.Ratio)
		}
	}
	return s
}
