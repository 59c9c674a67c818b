package sampled

import (
	"math"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

// The sides of an interval.
const (
	below = iota
	above
)

// The three estimates of how large the next error may be.
const (
	slowError = iota
	fastError
	modelSpread
	estimates
)

const (
	slowRate   = 0.015
	calmRate   = 0.15
	fastRate   = 0.4
	shareRate  = 0.025
	gainRate   = 0.025
	excessRate = 0.005
	flatRun    = 12
)

// interval puts a self-calibrating band around a forecast. Each side's width is
//
//	gain * (a*slow + b*fast + c*spread)
//
// where slow and fast are running means of the absolute error, and spread is what the model expects on that side.
// The shares a, b and c follow the gradient of the pinball loss, which keeps the band narrow. The gain rises after a
// miss and falls after a hit, so that the side misses its share of actuals. Where one side cannot miss, as at a load
// of 0, that share grows until the whole band covers what it should.
type interval struct {
	slow, fast float64
	// excess is added to the share of misses that each side aims for, as a multiple of the nominal share.
	excess float64
	count  int64
	// actual is the last outcome, which has come repeats times in a row.
	actual  float64
	repeats uint8
	sides   [2]side
}

type side struct {
	gain   float64
	shares [estimates]float64
}

// newInterval starts at about the 80% band of a normal error.
func newInterval(withSpread bool) interval {
	start := side{gain: 1.65, shares: [estimates]float64{0.8, 0.2, 0}}
	if withSpread {
		start = side{gain: 1.75, shares: [estimates]float64{0.65, 0.15, 0.2}}
	}
	return interval{sides: [2]side{start, start}}
}

// around returns the band of a forecast within the bounds.
func (v *interval) around(value float64, spread [2]float64, lowest, highest float64) pipeline.Band {
	width := func(s *side, spread float64) float64 {
		return flush(s.gain * (s.shares[slowError]*v.slow + s.shares[fastError]*v.fast + s.shares[modelSpread]*spread))
	}
	value = clamp(flush(value), lowest, highest)
	return pipeline.Band{
		Value: value,
		Lower: clamp(value-width(&v.sides[below], spread[below]), lowest, value),
		Upper: clamp(value+width(&v.sides[above], spread[above]), value, highest),
	}
}

// learn takes the outcome of a band that was issued with the given spread.
func (v *interval) learn(issued pipeline.Band, spread [2]float64, actual, coverage float64) {
	v.count++
	if actual != v.actual {
		v.actual, v.repeats = actual, 0
	}
	// A long run of one value, as on an idle machine, says nothing about the width that a busy one needs.
	if v.repeats < flatRun && v.count > 1 {
		v.repeats++
		v.calibrate([2]bool{below: actual < issued.Lower, above: actual > issued.Upper}, spread, 1-coverage)
	}
	err, minRate := math.Abs(actual-issued.Value)+tiny, 1/float64(v.count)
	// One huge error, such as the start of a job, must not widen the band for long.
	clipped := clamp(err, 0, 5*v.slow+v.fast/8+minRate*err)
	rate := slowRate
	if v.fast < v.slow/10 { // the series has calmed down
		rate = calmRate
	}
	v.slow += max(minRate, rate) * (clipped - v.slow)
	v.fast += max(minRate, fastRate) * (err - v.fast)
}

func (v *interval) calibrate(missed [2]bool, spread [2]float64, missShare float64) {
	tail := missShare / 2 * (1 + v.excess)
	boost := 1 + 120/(float64(v.count)+30) // a young band learns up to five times as fast
	unit, drift := 1/v.slow, excessRate
	for i := range v.sides {
		gradient := -tail
		if missed[i] {
			gradient, drift = 1-tail, excessRate*(1-1/missShare)
		}
		v.sides[i].learn(gradient*boost, v.fast*unit, spread[i]*unit)
	}
	if v.count > 100 { // before that, the misses reflect the starting width
		v.excess = clamp(v.excess+drift, -0.5, 1)
	}
}

// learn widens the side for a positive gradient, and moves its shares towards the estimates that were large. They are given
// as multiples of the slow error.
func (s *side) learn(gradient, fast, spread float64) {
	const leastShare, largestMove = 0.01, 0.3
	s.gain = clamp(s.gain+gainRate*gradient*max(s.gain, 0.5), 0.001, 100)
	width := s.shares[slowError] + s.shares[fastError]*fast + s.shares[modelSpread]*spread
	move := func(share, size float64) float64 {
		return max(share+clamp(shareRate*gradient*(size-width), -largestMove, largestMove), leastShare)
	}
	a, b, c := move(s.shares[slowError], 1), move(s.shares[fastError], fast), 0.0
	if s.shares[modelSpread] > 0 {
		c = move(s.shares[modelSpread], spread)
	}
	unit := 1 / (a + b + c)
	s.shares[slowError], s.shares[fastError], s.shares[modelSpread] = a*unit, b*unit, c*unit
}

func (v *interval) serialize(c *state.Codec) {
	c.Float(&v.slow, &v.fast, &v.excess, &v.actual)
	state.Int(c, &v.repeats)
	state.Index(c, &v.count, math.MaxInt)
	for i := range v.sides {
		c.Float(&v.sides[i].gain)
		c.Floats(v.sides[i].shares[:])
	}
}
