package request

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"loadcast/operators/internal/stats"
)

// Fit holds the metrics of Schmid, section 4.3. Relative errors and shares are fractions, not percentages, and
// durations under a microsecond count as one.
type Fit struct {
	Model string `json:"model"`
	// MAE is in seconds, and LogError is the mean absolute error of natural logarithms.
	MAE      float64 `json:"mae"`
	LogError float64 `json:"log_error"`
	// MAPE is the mean relative error, MSPE its root mean square, RQ3 its upper quartile and RMax its maximum.
	MAPE float64 `json:"mape"`
	MSPE float64 `json:"mspe"`
	RQ3  float64 `json:"rq3"`
	RMax float64 `json:"rmax"`
	// InRange is the share of forecasts between the 0.1 and 0.9 quantile of the test durations of their tuple.
	InRange float64 `json:"in_range"`
	// Outliers is set for the networks.
	Outliers *OutlierFit `json:"outliers,omitempty"`
}

// OutlierFit scores a network's quantile outputs. A request is an outlier if its duration lies outside its tuple's
// quantiles, and is predicted to be one if its forecast lies outside the forecast quantiles.
type OutlierFit struct {
	// The relative errors of the 0.1 and the 0.9 quantile.
	LowMAPE  float64 `json:"low_mape"`
	LowMSPE  float64 `json:"low_mspe"`
	HighMAPE float64 `json:"high_mape"`
	HighMSPE float64 `json:"high_mspe"`
	// TruePositive is the share of outliers that were predicted, and FalsePositive that of the other requests.
	TruePositive  float64 `json:"true_positive"`
	FalsePositive float64 `json:"false_positive"`
}

// testSet holds requests with the quantiles of their tuples.
type testSet struct {
	records []record
	ranges  map[uint32]span
}

func newTestSet(records []record) testSet {
	groups := map[uint32][]float64{}
	for i := range records {
		_, _, key := records[i].keys()
		groups[key] = append(groups[key], floored(records[i].duration))
	}
	t := testSet{records, map[uint32]span{}}
	for key, durations := range groups {
		t.ranges[key] = span{quantileOf(durations, lowQuantile), quantileOf(durations, highQuantile)}
	}
	return t
}

func (t *testSet) rangeOf(r *record) span {
	_, _, key := r.keys()
	return t.ranges[key]
}

func (s span) holds(v float64) bool { return s.low <= v && v <= s.high }

func relativeError(forecast, actual float64) float64 {
	return math.Abs(floored(forecast)/floored(actual) - 1)
}

func rootMeanSquare(values []float64) float64 {
	return floats.Norm(values, 2) / math.Sqrt(float64(len(values)))
}

func (t *testSet) fit(name string, of forecast) Fit {
	f, n := Fit{Model: name}, float64(len(t.records))
	relative := make([]float64, len(t.records))
	for i := range t.records {
		r := &t.records[i]
		value := of(r)
		f.MAE += math.Abs(value - r.duration)
		f.LogError += stats.LogError(value, r.duration)
		f.InRange += bit[float64](t.rangeOf(r).holds(floored(value)))
		relative[i] = relativeError(value, r.duration)
	}
	f.MAE, f.LogError, f.InRange = f.MAE/n, f.LogError/n, f.InRange/n
	f.MAPE, f.MSPE, f.RQ3, f.RMax = stats.Mean(relative), rootMeanSquare(relative), quantileOf(relative, 0.75), slices.Max(relative)
	return f
}

func (t *testSet) fitNetwork(name string, predict func(*record) prediction) Fit {
	// A flag is 1 where an outlier was predicted.
	var low, high, flagsOfOutliers, flagsOfOthers []float64
	for i := range t.records {
		r := &t.records[i]
		p, actual := predict(r), t.rangeOf(r)
		low, high = append(low, relativeError(math.Exp(p.low), actual.low)), append(high, relativeError(math.Exp(p.high), actual.high))
		if flag := bit[float64](p.outlier()); actual.holds(floored(r.duration)) {
			flagsOfOthers = append(flagsOfOthers, flag)
		} else {
			flagsOfOutliers = append(flagsOfOutliers, flag)
		}
	}
	f := t.fit(name, seconds(predict))
	f.Outliers = &OutlierFit{
		LowMAPE: stats.Mean(low), LowMSPE: rootMeanSquare(low), HighMAPE: stats.Mean(high), HighMSPE: rootMeanSquare(high),
		TruePositive: stats.Mean(flagsOfOutliers), FalsePositive: stats.Mean(flagsOfOthers),
	}
	return f
}
