package lookahead

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"loadcast/pipeline"
)

const start = 20458 * dayHours * hour // Monday, 2026-01-05

// historyOf returns the history of a function of the time in hours.
func historyOf(length, step time.Duration, value func(hours float64) float64) *History {
	h := new(History)
	for t := time.Duration(0); t < length; t += step {
		h.Add(start+int64(t), min(t, step), value(t.Hours()))
	}
	return h
}

func curve(h *History, step time.Duration, count int) []pipeline.SpanForecast {
	steps := Steps(h.Next(), step, count)
	new(Forecaster).Forecast(steps, h, time.UTC, pipeline.Bounds{})
	return steps
}

func noisyDays(seed uint64) func(float64) float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(hours float64) float64 {
		return 30 + 10*math.Sin(2*math.Pi*hours/dayHours) + 2*random.NormFloat64()
	}
}

func TestHoursHoldTheirMeanAndPeak(t *testing.T) {
	h := historyOf(30*24*time.Hour, 15*time.Minute, func(hours float64) float64 { return 100 + hours })
	for at, wantKnown := range map[int64]bool{100: false, 300: true, 719: true, 720: false} {
		gotMean, gotPeak, known := h.Hour(start + at*hour)
		if known != wantKnown || known && (gotMean != 100.375+float64(at) || gotPeak != 100.75+float64(at)) {
			t.Errorf("hour %d has the mean %g and the peak %g, and known is %t", at, gotMean, gotPeak, known)
		}
	}
	if size := len(Pack(h, time.UTC)); size > 5<<10 {
		t.Errorf("a full history takes %d bytes, want under 5 KiB", size)
	}
}

func TestSpikesThatKeepComingAreBelieved(t *testing.T) {
	for _, quiet := range []float64{0, 0.001} {
		h := historyOf(10*24*time.Hour, 5*time.Minute, func(hours float64) float64 {
			if math.Mod(hours, dayHours) == 3 {
				return 100
			}
			return quiet
		})
		if got := curve(h, time.Hour, 4)[3].Peak[medianLevel]; math.Abs(got-100) > 20 {
			t.Errorf("over a level of %g, the nightly peak is forecast as %g, want 100", quiet, got)
		}
	}
}

func TestQuantilesAreFiniteOrderedAndBounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	extremes := []float64{-math.MaxFloat64, -1e30, -1, 0, 5e-324, 1e-40, 1, 50, 1e30, math.MaxFloat64}
	berlin, _ := time.LoadLocation("Europe/Berlin")
	var f Forecaster
	for range 300 {
		var h History
		now, step := start+random.Int64N(365*dayHours*hour), time.Duration(math.Exp(random.Float64()*16)*1e8)
		level := extremes[random.IntN(len(extremes))]
		for range 1 + int(math.Exp(random.Float64()*8)) {
			if now += int64(step); random.IntN(200) == 0 || now > 3*start {
				now, level = start+random.Int64N(365*dayHours*hour), extremes[random.IntN(len(extremes))]
			}
			h.Add(now, step, level*float64(random.IntN(3))/2)
		}
		bounds := []pipeline.Bounds{{}, {Max: 100, HasMin: true, HasMax: true}}[random.IntN(2)]
		steps := Steps(h.Next()+random.Int64N(2*hour)-hour, time.Second+time.Duration(random.Int64N(int64(MaxAhead/4))), 3)
		f.Forecast(steps, &h, berlin, bounds)
		for _, s := range steps {
			for i := range s.Mean {
				if !slices.IsSorted(s.Mean[:]) || !slices.IsSorted(s.Peak[:]) || !(s.Mean[i] <= s.Peak[i]) ||
					!bounds.Contains(s.Mean[i]) || !bounds.Contains(s.Peak[i]) || math.IsInf(s.Peak[i]-s.Mean[i], 0) {
					t.Fatalf("within %+v the forecast is %+v", bounds, s)
				}
			}
		}
	}
}

func TestForecastsDoNotDependOnTheUnitOrOnEarlierWork(t *testing.T) {
	want := curve(historyOf(9*24*time.Hour, 5*time.Minute, noisyDays(1)), time.Hour, 24)
	var f Forecaster
	f.Forecast(Steps(start, time.Hour, 168), historyOf(MaxAhead*4, time.Hour, noisyDays(2)), time.UTC, pipeline.Bounds{})
	for _, unit := range []float64{1, 0x1p-40, 0x1p60} {
		value := noisyDays(1)
		h := historyOf(9*24*time.Hour, 5*time.Minute, func(hours float64) float64 { return unit * value(hours) })
		got := Steps(h.Next(), time.Hour, 100)
		f.Forecast(got, h, time.UTC, pipeline.Bounds{})
		for i := range want {
			if math.Abs(got[i].Peak[7]/unit-want[i].Peak[7]) > 1e-9 {
				t.Fatalf("in a unit of %g step %d is %+v, want %+v", unit, i, got[i], want[i])
			}
		}
	}
}

// With independent noise of deviation 2, the mean of twelve samples has a deviation of 0.58, so its 80% interval is
// 1.48 wide. Their highest lies 3.2 above the level at the median.
func TestAKnownDistributionIsLearned(t *testing.T) {
	h := historyOf(4*MaxAhead, 5*time.Minute, noisyDays(3))
	var err, width, excess float64
	for i, s := range curve(h, time.Hour, 24) {
		level := 30 + 10*math.Sin(2*math.Pi*(float64(i)+11.0/24)/dayHours)
		band := s.Mean.Band(0.8, pipeline.Bounds{})
		err, width, excess = err+math.Abs(band.Value-level)/24, width+(band.Upper-band.Lower)/24, excess+(s.Peak[medianLevel]-level)/24
	}
	if err > 0.3 || width < 1.3 || width > 2.1 || math.Abs(excess-3.3) > 0.4 {
		t.Errorf("the error is %.2f, the interval %.2f wide and the peak %.2f above the level", err, width, excess)
	}
}

func TestALongSpanPeaksAtLeastAsHighAsItsFirstHour(t *testing.T) {
	const length = 3*MaxAhead + 55*time.Minute
	random := rand.New(rand.NewPCG(1, 2))
	h := historyOf(length, 5*time.Minute, func(hours float64) float64 {
		if hours >= (3 * MaxAhead).Hours() { // a job has begun within the present hour
			return 60 + random.NormFloat64()
		}
		return 7 + random.NormFloat64()
	})
	first := curve(h, time.Hour, 1)[0].Peak
	for _, span := range []time.Duration{95 * time.Minute, 8 * time.Hour, MaxAhead} {
		peak := curve(h, span, 1)[0].Peak
		for level := range peak {
			if peak[level] < first[level] || peak.Quantile(0.95, pipeline.Bounds{}) < 55 {
				t.Fatalf("the peak of %v is %.1f, and that of its first hour %.1f", span, peak, first)
			}
		}
	}
}

func TestIntervalsAreWideWhileLittleIsKnown(t *testing.T) {
	width := func(age time.Duration) float64 {
		band := curve(historyOf(age, time.Minute, noisyDays(4)), 6*time.Hour, 2)[1].Mean.Band(0.8, pipeline.Bounds{})
		return band.Upper - band.Lower
	}
	if first, young, old := width(time.Minute), width(time.Hour), width(3*MaxAhead); first < 5*old || young < 5*old {
		t.Errorf("the interval is %.2f wide after a sample, %.2f after an hour and %.2f after three weeks", first, young, old)
	}
}

func TestTheWeightsFitTheNetwork(t *testing.T) {
	var f Forecaster
	h := historyOf(time.Hour, time.Minute, noisyDays(5))
	f.Load(h, time.UTC, h.Next()+hour)
	features, _ := f.Describe(nil, h.Next(), h.Next()+hour)
	numbers := (Features+1)*width + blocks*((width+1)*2*gates+(gates+1)*width) + (width+1)*statistics*headOutputs
	for _, weights := range [][]byte{youngWeights, nearWeights, farWeights} {
		if len(features) != Features || len(weights) != 4*numbers {
			t.Errorf("there are %d features and %d bytes of weights, want %d and %d", len(features), len(weights), Features, 4*numbers)
		}
	}
}

// FuzzUnpack checks that every history which is read can be forecast.
func FuzzUnpack(f *testing.F) {
	f.Add(Pack(historyOf(time.Minute, time.Minute, noisyDays(6)), time.UTC))
	f.Add(Pack(historyOf(50*time.Hour, 10*time.Minute, noisyDays(6)), time.FixedZone("+05:30", 19800)))
	f.Fuzz(func(t *testing.T, packed []byte) {
		h, zone, err := Unpack(packed)
		if err != nil {
			return
		}
		steps := Steps(h.Next(), 12*time.Hour, 2)
		new(Forecaster).Forecast(steps, h, zone, pipeline.Bounds{})
		if math.IsNaN(steps[1].Peak[0]) {
			t.Errorf("the forecast is %+v", steps[1])
		}
	})
}

// BenchmarkCurve times the mean and the peak of each of the next 24 hours, from a full history.
func BenchmarkCurve(b *testing.B) {
	h := historyOf(4*MaxAhead, 5*time.Minute, noisyDays(7))
	steps := Steps(h.Next(), time.Hour, 24)
	var f Forecaster
	for b.Loop() {
		f.Forecast(steps, h, time.UTC, pipeline.Bounds{})
	}
}
