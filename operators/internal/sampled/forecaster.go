// Package sampled forecasts series that are sampled at a roughly regular step, such as CPU load or memory in use. A
// [Forecaster] wraps one model with a self-calibrating interval.
package sampled

import (
	"math"
	"time"

	"loadcast/internal/state"
	"loadcast/operators/internal/catalog"
	"loadcast/operators/internal/memory"
	"loadcast/operators/model"
	"loadcast/pipeline"
)

const (
	// WarmSamples is how many samples make a series warm.
	WarmSamples = 30
	// longestStep bounds a step that is added to a time, so that the sum cannot overflow.
	longestStep = 365 * 24 * time.Hour
)

// The names of the saved parts beside the model's, which has its method's name. Version 1 states also hold span
// means, which are skipped.
const intervalPart, horizonsPart, scalePart = "interval", "horizons", "scale"

// Options describes a metric and what is wanted of its forecasts.
type Options struct {
	// Coverage is the share of actuals that an interval should hold.
	Coverage float64
	// Min and Max bound every forecast and interval. Either may be infinite.
	Min, Max float64
}

// Sample is one value of a series. For a [Forecaster] it may have any finite size.
type Sample = model.Sample

// Forecaster forecasts one series. It is not safe for concurrent use.
type Forecaster struct {
	settings *Settings
	options  *Options
	outliers outlierFilter
	unit     unit

	// The fields below measure values in that unit.
	model    model.Model
	interval interval
	count    int64
	// sample is the newest one, next the forecast that followed it, and spread the model's estimate for that.
	sample Sample
	next   pipeline.Band
	spread [2]float64
}

// New returns an untrained forecaster. It keeps s and o, which must be valid. Only o's bounds may change later.
func New(s *Settings, o *Options) *Forecaster {
	f := &Forecaster{settings: s, options: o, unit: unit{size: 1}}
	f.reset()
	return f
}

// reset forgets all that the model and the intervals have learned.
func (f *Forecaster) reset() {
	if f.count, f.spread = 0, [2]float64{}; f.settings.isAuto() {
		f.model = new(youngAuto)
	} else {
		f.model = f.settings.method().New()
	}
	_, hasSpread := f.model.(model.Spreader)
	f.interval = newInterval(hasSpread)
}

// Observe learns a sample and returns the forecast of the next.
func (f *Forecaster) Observe(s *Sample) pipeline.Band {
	value, kind := s.Value, inlier
	if f.settings.isAuto() { // the other methods are kept as published
		kind = f.outliers.classify(value, f.count)
	}
	switch kind {
	case inlier:
	case afterOutlier:
		f.unit = unit{size: 1}
		f.reset()
	case outlier, suspect:
		value = f.next.Value * f.unit.size
	}
	if f.unit.fit(value) {
		f.reset()
	}
	f.sample = *s
	f.sample.Value, f.sample.Restart = value/f.unit.size, s.Restart || f.count == 0
	if !f.sample.Restart && kind == inlier {
		f.interval.learn(f.next, f.spread, f.sample.Value, f.options.Coverage)
	}
	f.advance()
	if kind == suspect {
		return f.bounded(pipeline.Band{Value: s.Value, Lower: min(value, s.Value), Upper: max(value, s.Value)}, 1)
	}
	return f.bounded(f.next, f.unit.size)
}

// advance passes the newest sample to the model, and issues the next forecast.
func (f *Forecaster) advance() {
	if young, ok := f.model.(*youngAuto); ok && young.full() {
		f.model = young.grown()
	}
	f.count++
	f.model.Learn(&f.sample)
	f.sample.Neighbours = nil
	value := f.model.Forecast()
	if !(math.Abs(value) <= 1e3*maxValue) { // NaN too
		value = f.sample.Value
	}
	if m, ok := f.model.(model.Spreader); ok {
		if f.spread[below], f.spread[above] = m.Spread(); !(math.Abs(f.spread[below])+math.Abs(f.spread[above]) <= 1e3*maxValue) {
			f.spread = [2]float64{}
		}
	}
	f.next = f.interval.around(value, f.spread, f.options.Min/f.unit.size, f.options.Max/f.unit.size)
}

// bounded converts a band from the given unit to the metric's own, and keeps it finite and inside the bounds.
func (f *Forecaster) bounded(b pipeline.Band, unit float64) pipeline.Band {
	low, high := max(f.options.Min, -math.MaxFloat64), min(f.options.Max, math.MaxFloat64)
	return pipeline.Band{Value: clamp(b.Value*unit, low, high), Lower: clamp(b.Lower*unit, low, high), Upper: clamp(b.Upper*unit, low, high)}
}

// Prefetch asks for the model to be brought into the processor's cache, in two calls. The second has rest set.
func (f *Forecaster) Prefetch(rest bool) {
	if a, ok := f.model.(*auto); ok {
		a.prefetch(rest)
	} else if !rest {
		memory.FetchAny(f.model)
	}
}

// Warm reports whether there have been enough samples to rely on the forecasts.
func (f *Forecaster) Warm() bool { return f.count >= WarmSamples }

// Leader names the model's member that has erred least lately, or is empty if it has no members.
func (f *Forecaster) Leader() string { return catalog.Leader(f.model) }

// Freeze stops the model from fitting its parameters. Intervals go on calibrating.
func (f *Forecaster) Freeze() {
	if young, ok := f.model.(*youngAuto); ok {
		f.model = young.grown()
	}
	catalog.Freeze(f.model)
}

// Describe returns the model's diagnostics, or nil if it has none.
func (f *Forecaster) Describe() map[string]float64 { return catalog.Describe(f.model) }

// Serialize saves the forecaster, or restores it into a new one.
func (f *Forecaster) Serialize(c *state.Codec) {
	state.Int(c, &f.count)
	state.Int(c, &f.sample.Time)
	state.Int(c, &f.sample.Step)
	c.Float(&f.sample.Value)
	c.Band(&f.next)
	c.Floats(f.spread[:])
	if c.Loading() {
		f.outliers.last = f.sample.Value // for state that was saved without the scale part
	}
	c.Parts(append(f.modelParts(make([]state.Part, 0, 4), c.Loading()),
		state.Part{Name: intervalPart, Version: 1, Serialize: f.interval.serialize},
		state.Part{Name: scalePart, Version: 1, Serialize: f.serializeScale},
	)...)
}

// modelParts appends the part that holds the model. A new forecaster with auto can load either of two.
func (f *Forecaster) modelParts(list []state.Part, loading bool) []state.Part {
	method := f.settings.method()
	young, ok := f.model.(*youngAuto)
	if !ok {
		return append(list, catalog.SampledPart(&method, f.model))
	}
	list = append(list, catalog.SampledPart(&model.Method{Name: youngPart, Version: 1}, young))
	if !loading {
		return list
	}
	return append(list, state.Part{Name: method.Name, Version: method.Version, Serialize: func(c *state.Codec) {
		f.model = method.New()
		f.model.Serialize((*model.Codec)(c))
	}})
}

func (f *Forecaster) serializeScale(c *state.Codec) {
	f.unit.serialize(c)
	f.outliers.serialize(c)
}
