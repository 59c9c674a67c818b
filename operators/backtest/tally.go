package backtest

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"loadcast/internal/pinball"
	"loadcast/operators/internal/stats"
	"loadcast/pipeline"
)

// logScale reports whether a kind's errors are taken between logarithms, because its values span many magnitudes.
func logScale(kind pipeline.Kind) bool { return kind == pipeline.IO || kind == pipeline.GPUIdle }

// tally sums up one model's scored forecasts for one board. A norm is the root of a sum of squares, which is kept
// in that form because the squares of a huge metric would overflow.
type tally struct {
	count, covered, groupHits, hindsight float64
	// On the kind's scale.
	err, errNorm, baseline, baselineNorm, pinball, width float64
	blocks                                               [blocks]block
	// In the series' unit.
	absolute, absoluteNorm, actual float64
	ratios                         ratios
}

func (t *tally) add(r *pipeline.Result, block int, coverage float64) {
	scale := func(value float64) float64 { return value }
	if logScale(r.Kind) {
		scale = stats.LogDuration
	}
	y, forecast, lower, upper := scale(r.Actual), scale(r.Forecast.Value), scale(r.Forecast.Lower), scale(r.Forecast.Upper)
	err, baseline, tail := math.Abs(y-forecast), math.Abs(y-scale(r.Baseline)), (1-coverage)/2
	t.count++
	t.err += err
	t.errNorm = math.Hypot(t.errNorm, err)
	t.baseline += baseline
	t.baselineNorm = math.Hypot(t.baselineNorm, baseline)
	t.pinball += pinball.Band(y, lower, forecast, upper, tail) / 3
	t.width += upper - lower
	t.blocks[block].count++
	t.blocks[block].err += err
	if r.Forecast.Covers(r.Actual) {
		t.covered++
	}
	if r.Hindsight {
		t.hindsight++
	}
	miss, size := math.Abs(r.Residual()), math.Abs(r.Actual)
	t.absolute += miss
	t.absoluteNorm = math.Hypot(t.absoluteNorm, miss)
	t.actual += size
	if size > 0 {
		t.ratios.add(miss / size)
	}
}

func (t *tally) merge(o *tally) {
	t.count += o.count
	t.covered += o.covered
	t.groupHits += o.groupHits
	t.hindsight += o.hindsight
	t.err += o.err
	t.errNorm = math.Hypot(t.errNorm, o.errNorm)
	t.baseline += o.baseline
	t.baselineNorm = math.Hypot(t.baselineNorm, o.baselineNorm)
	t.pinball += o.pinball
	t.width += o.width
	t.absolute += o.absolute
	t.absoluteNorm = math.Hypot(t.absoluteNorm, o.absoluteNorm)
	t.actual += o.actual
	for i, b := range o.blocks {
		t.blocks[i].count += b.count
		t.blocks[i].err += b.err
	}
	t.ratios.merge(&o.ratios)
}

func (t *tally) entry(name string, kind pipeline.Kind) Entry {
	e := Entry{
		Model: name, Error: t.err / t.count, MAE: t.absolute / t.count, RMSE: t.absoluteNorm / math.Sqrt(t.count),
		Coverage: t.covered / t.count, Width: t.width / t.count, Pinball: t.pinball / t.count,
		VsBaseline:    finite(t.err / t.baseline),
		RMSVsBaseline: finite(t.errNorm / t.baselineNorm),
		Skill:         finite(1 - t.err/t.baseline),
		RelativeError: finite(t.absolute / t.actual),
	}
	if r := &t.ratios; r.count > 0 {
		e.MAPE, e.RMSPE = finite(r.sum/r.count), finite(math.Sqrt(r.squared/r.count))
		e.RQ3, e.RMax = finite(r.quantile(0.75)), finite(r.most)
	}
	if kind == pipeline.GPUIdle {
		e.GroupHitRate = finite(t.groupHits / t.count)
	}
	return e
}

// finite returns nil for a ratio that has no value.
func finite(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

// The histogram of ratios spans 2^-ratioOctaves to 2^ratioOctaves. Its first bin stands for 0.
const ratioOctaves, binsPerOctave = 16, 32

// ratios sums up absolute errors as shares of the actual value.
type ratios struct {
	count, sum, squared, most float64
	bins                      [2 * ratioOctaves * binsPerOctave]float64
}

func (r *ratios) add(x float64) {
	r.count++
	r.sum += x
	r.squared += x * x
	r.most = max(r.most, x)
	r.bins[int(min(max((math.Log2(x)+ratioOctaves)*binsPerOctave, 0), float64(len(r.bins)-1)))]++
}

func (r *ratios) merge(o *ratios) {
	r.count += o.count
	r.sum += o.sum
	r.squared += o.squared
	r.most = max(r.most, o.most)
	floats.Add(r.bins[:], o.bins[:])
}

// quantile returns the middle of the bin that holds the p quantile, which is within 1.1% of it.
func (r *ratios) quantile(p float64) float64 {
	left, bin := p*r.count, 0
	for ; left > r.bins[bin]; bin++ {
		left -= r.bins[bin]
	}
	if bin == 0 {
		return 0
	}
	return min(math.Exp2((float64(bin)+0.5)/binsPerOctave-ratioOctaves), r.most)
}
