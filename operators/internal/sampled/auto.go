package sampled

import (
	"math"
	"time"

	"loadcast/internal/state"
	"loadcast/operators/internal/memory"
	"loadcast/operators/internal/stats"
	"loadcast/operators/model"
)

const (
	autoInputs   = 20
	medianWindow = 31
	// maxFill is the most missing samples that are interpolated, to keep periods in phase. Longer gaps are closed up.
	maxFill = 4
)

var autoRegression = regression{prior: 0.05, drift: 3e-6, floor: 0.2}

// levelRates are the weights of the newest value in auto's three running levels.
var levelRates = [...]float64{0.3, 0.06, 0.01}

// auto blends the members listed in blend.go. Its leading member is usually a regression of the next change on
// recent values, running levels and what the other members expect. Everything is measured from the newest value and
// in units of the recent error, so the unit and offset of a series do not matter.
type auto struct {
	// time, step and value are those of the newest sample.
	time  int64
	step  time.Duration
	value float64
	// scored counts the errors behind error and movement, the recent mean sizes of auto's error and of a change.
	scored          int64
	error, movement float64
	residual        float64
	levels          [len(levelRates)]float64
	window          stats.Window
	frozen          bool

	// These describe the forecast that is out.
	change, scale float64
	spread        [2]float64
	cell          uint8
	inputs        [autoInputs]float32
	blend         blend

	weights    [autoInputs]float64
	covariance [autoInputs * (autoInputs + 1) / 2]float64
	history    history
	analogues  analogues
	grid       grid
	cycle      cycle
	daily      daily
}

func newAuto(*Settings) model.Model {
	a := new(auto)
	a.start()
	return a
}

// start makes the zero value an untrained model.
func (a *auto) start() {
	a.window, a.scale = stats.NewWindow(medianWindow), tiny
	autoRegression.start(a.covariance[:], autoInputs)
	a.analogues.reset()
}

func (a *auto) Learn(s *Sample) {
	a.residual = 0
	if !s.Restart {
		a.score(s)
		if missing := missingSamples(s.Time-a.time, s.Step); missing <= maxFill {
			for i := range missing {
				a.follow(a.value + (s.Value-a.value)*float64(i+1)/float64(missing+1))
			}
		}
	}
	a.follow(s.Value)
	a.shrinkErrors()
	a.history.recentre(a.window.Median(), a.error)
	a.time, a.step, a.value = s.Time, s.Step, s.Value
}

func missingSamples(elapsed int64, step time.Duration) int64 {
	if step == 0 || elapsed < int64(step+step/2) {
		return 0
	}
	return (elapsed - int64(step/2)) / int64(step)
}

// score learns from the outcome of the forecast that is out.
func (a *auto) score(s *Sample) {
	change := s.Value - a.value
	a.residual = change - a.change
	a.scored++
	minRate := 1 / float64(a.scored)
	a.error += max(minRate, 0.03) * (math.Abs(a.residual) + tiny - a.error)
	a.movement += max(minRate, 0.01) * (math.Abs(change) + tiny - a.movement)
	if !a.frozen {
		autoRegression.learn(a.weights[:], a.covariance[:], a.inputs[:], change/a.scale)
		a.grid.learn(a.cell, change/a.scale)
		// The profiles last for days, so they clip by a scale that one outlier cannot inflate.
		usual := min(a.error, a.window.Quantile(0.9)-a.window.Quantile(0.1))
		a.cycle.tune(s.Time, s.Step)
		a.cycle.learn(s.Time, s.Value-a.levels[1], change-float64(a.blend.forecasts[byRegression]), usual)
		a.daily.learn(s.Time, s.Value-a.window.Median(), usual)
	}
	a.blend.learn(change)
}

// follow adds a real or interpolated value to the inputs.
func (a *auto) follow(value float64) {
	a.history.push(value)
	a.analogues.follow(&a.history)
	a.window.Add(value)
	minRate := 1 / float64(a.history.count)
	for i, rate := range levelRates {
		a.levels[i] += max(minRate, rate) * (value + tiny - a.levels[i])
	}
}

// shrinkErrors resets the running means once they dwarf the range of the recent values. Otherwise a short run of absurd
// samples would rule them for thousands of steps.
func (a *auto) shrinkErrors() {
	span := a.window.Quantile(1) - a.window.Quantile(0)
	if span == 0 || a.movement < 1000*span {
		return
	}
	a.blend.shrink(span / a.movement)
	a.error, a.movement = min(a.error, span), span
	for i := range a.levels {
		a.levels[i] = a.window.Median()
	}
}

func (a *auto) Forecast() float64 {
	a.scale = max(a.error, a.movement/20, a.history.resolution(a.value), tiny)
	past, unit := &a.history.past, 1/a.scale
	back := func(lag int) float64 { return float64(past[lag] - past[0]) }
	change, before, median := -back(1), back(1)-back(2), a.window.Median()-a.value

	var near, periodic successors
	search(a.analogues.nearest[:], &a.analogues.near, 1, searchable(&a.history))
	near.gather(past, a.analogues.nearest[:], &a.analogues.near)
	periodic.gather(past, a.analogues.periods[:], &a.analogues.average)
	nearChange, nearLevel := near.medians()
	periodChange, periodLevel := periodic.medians()

	a.cell = gridCell(change*unit, before*unit, median*unit)
	byCase := a.grid.forecast(a.cell) * a.scale
	next := a.time + int64(min(a.step, longestStep))
	slot := a.cycle.slot(next)
	dayOffset := float64(a.daily.offsets[a.daily.slot(next)])

	standardize(a.inputs[:], a.scale,
		a.scale, change, back(2), a.residual,
		a.levels[0]-a.value, a.levels[2]-a.value, median,
		// Loads often rise in jumps and decay smoothly, so rises and excursions get slopes of their own.
		max(change, 0), max(before, 0), max(-median, 0), clamp(median, -2*a.scale, 2*a.scale),
		float64(a.cycle.offsets[slot]), float64(a.cycle.biases[slot]), dayOffset,
		nearChange, nearLevel, periodChange, periodLevel, back(int(a.analogues.periods[0])-1), byCase)
	// Most metrics cannot be negative, whether or not they declare it.
	lowest := math.Inf(-1)
	if a.window.Quantile(0) >= 0 {
		lowest = -a.value
	}
	for i, forecast := range [members]float64{
		byRegression:     predict(a.weights[:], a.inputs[:]) * a.scale,
		byLast:           0,
		byMedian:         median,
		byAnalogueChange: nearChange,
		byAnalogueLevel:  nearLevel,
		byPeriodChange:   periodChange,
		byPeriodLevel:    periodLevel,
		byCaseBase:       byCase,
		byDaily:          median + dayOffset,
	} {
		a.blend.forecasts[i] = float32(max(forecast, lowest))
	}
	a.change = a.blend.combine(float32(a.scale))
	a.spread = near.spread(a.change)
	return a.value + a.change
}

// prefetch asks for the scattered fields that the next sample will read. The long arrays are read in order, which the
// processor foresees by itself, and asking for those too would make it drop requests.
func (a *auto) prefetch(rest bool) {
	if !rest {
		memory.Fetch(&a.time)
		memory.Fetch(&a.window)
		memory.Fetch(&a.change)
		memory.Fetch(&a.inputs)
		memory.Fetch(&a.blend)
		memory.Fetch(&a.weights)
		memory.Fetch(&a.cycle.origin)
		memory.Fetch(&a.daily.origin)
		memory.Fetch(&a.analogues.nearest)
		memory.Fetch(&a.grid)
		return
	}
	a.window.Prefetch()
	slot := a.cycle.slot(a.time + int64(a.step))
	memory.Fetch(&a.cycle.offsets[slot])
	memory.Fetch(&a.cycle.biases[slot])
	memory.Fetch(&a.cycle.counts[slot])
	memory.Fetch(&a.daily.offsets[a.daily.open])
}

func (a *auto) Spread() (float64, float64) { return a.spread[below], a.spread[above] }

func (a *auto) Leader() string { return memberNames[a.blend.leader()] }

// Freeze fixes the regression, the case base and the profiles. The blend still follows recent errors.
func (a *auto) Freeze() { a.frozen = true }

// Describe gives the best period in steps and the size of the case base.
func (a *auto) Describe() map[string]float64 {
	return map[string]float64{"period": float64(a.analogues.periods[0]), "cases": a.grid.cases()}
}

func (a *auto) Serialize(c *model.Codec) {
	(*state.Codec)(c).Parts(
		state.Part{Name: "series", Version: 2, Serialize: a.serializeSeries, Migrate: a.serializeSeriesV1},
		state.Part{Name: "regression", Version: 1, Serialize: a.serializeRegression},
		state.Part{Name: "analogues", Version: 1, Serialize: a.analogues.serialize},
		state.Part{Name: "case-base", Version: 1, Serialize: a.serializeCaseBase},
		state.Part{Name: "cycle", Version: 1, Serialize: a.cycle.serialize},
		state.Part{Name: "daily", Version: 1, Serialize: a.daily.serialize},
		state.Part{Name: "blend", Version: 1, Serialize: a.blend.serialize},
	)
}

func (a *auto) serializeSeries(c *state.Codec) {
	a.serializeSeriesV1(c, 1)
	c.Float(&a.history.origin)
}

// serializeSeriesV1 has no origin, which was always 0.
func (a *auto) serializeSeriesV1(c *state.Codec, _ int) {
	state.Int(c, &a.time)
	state.Index(c, &a.scored, math.MaxInt)
	c.Float(&a.value, &a.error, &a.movement, &a.change, &a.scale)
	c.Floats(a.levels[:])
	a.window.Serialize(c)
	a.history.serialize(c)
}

func (a *auto) serializeRegression(c *state.Codec) {
	c.Floats32(a.inputs[:])
	c.Floats(a.weights[:])
	c.Floats(a.covariance[:])
}

func (a *auto) serializeCaseBase(c *state.Codec) {
	state.Index(c, &a.cell, gridCells)
	a.grid.serialize(c)
}
