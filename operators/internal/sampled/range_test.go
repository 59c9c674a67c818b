package sampled

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"loadcast/pipeline"
)

var unbounded = Options{Coverage: 0.8, Min: math.Inf(-1), Max: math.Inf(1)}

// issue returns what a model forecasts after each value.
func issue(name string, o Options, values []float64) (next []pipeline.Band) {
	settings := Defaults()
	settings.Model = name
	f := New(&settings, &o)
	for i, value := range values {
		next = append(next, f.Observe(minute(i, value)))
	}
	return next
}

// quality returns the mean absolute error, the mean width and the coverage of the forecasts of values[from:to].
func quality(bands []pipeline.Band, values []float64, from, to int) (err, width, coverage float64) {
	n := float64(to - from)
	for i := from; i < to; i++ {
		b := bands[i-1]
		err, width = err+math.Abs(values[i]-b.Value)/n, width+(b.Upper-b.Lower)/n
		if b.Covers(values[i]) {
			coverage += 1 / n
		}
	}
	return err, width, coverage
}

func TestAutoIsAsAccurateInAnyUnitAndAtAnyOffset(t *testing.T) {
	for regime, load := range regimes(2000) {
		bands := issue("auto", testOptions, load)
		want, _, wantCoverage := quality(bands, load, 1000, 2000)
		for _, c := range []struct{ unit, offset float64 }{
			{1, 0}, {1e-9, 0}, {1e15, 0}, {1e30, 0}, {1e297, 0}, {-1, 0}, {-1e297, 0}, {1, -30}, {1, 1.5e12}, {1, -1e13}, {1e290, 1e300},
		} {
			values := series(len(load), func(i int) float64 { return c.offset + c.unit*load[i] })
			bands := issue("auto", unbounded, values)
			got, _, coverage := quality(bands, values, 1000, 2000)
			if got /= math.Abs(c.unit); !(got < 1.02*want) || math.Abs(coverage-wantCoverage) > 0.04 && coverage < 0.77 {
				t.Errorf("%s, %+v: the error is %.4f and the coverage %.3f; as load, %.4f and %.3f", regime, c, got, coverage, want, wantCoverage)
			}
		}
	}
}

func TestAutoFollowsAChangeOfMagnitude(t *testing.T) {
	load := busyHost(3000)
	bands := issue("auto", testOptions, load[1000:])
	want, _, _ := quality(bands, load[1000:], 1000, 2000)
	for _, c := range []struct{ before, after, offset float64 }{{0, 1e300, 0}, {1, 1e300, 0}, {1e300, 1, 0}, {1e9, 1, 0}, {1, 1, 1e12}} {
		values := series(len(load), func(i int) float64 {
			if i < 1000 {
				return c.before * load[i]
			}
			return c.offset + c.after*load[i]
		})
		bands := issue("auto", unbounded, values)
		if got, _, _ := quality(bands, values, 2000, 3000); !(got/c.after < 1.2*want) {
			t.Errorf("%+v: the error is %.3f, and %.3f for a model that starts at the change", c, got/c.after, want)
		}
	}
}

func TestForecastsStayFiniteAndInsideTheBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(31, 32))
	extremes := []float64{-math.MaxFloat64, -1e300, -1, 0, 5e-324, 1, 1e30, math.MaxFloat64}
	for _, values := range [][]float64{
		series(400, func(i int) float64 { return 50 + 70*math.Sin(float64(i)/9) }),
		series(400, func(int) float64 { return extremes[random.IntN(len(extremes))] }),
		series(800, func(i int) float64 { return extremes[i/100] * random.Float64() }),
	} {
		for _, b := range []struct{ min, max float64 }{{0, 100}, {-40, -5}, {20, math.Inf(1)}, {math.Inf(-1), 1e-300}, {math.Inf(-1), math.Inf(1)}} {
			for _, name := range Models() {
				next := issue(name, Options{Coverage: 0.8, Min: b.min, Max: b.max}, values)
				for _, got := range next {
					ordered := b.min <= got.Lower && got.Lower <= got.Value && got.Value <= got.Upper && got.Upper <= b.max
					if !ordered || math.IsInf(got.Lower, 0) || math.IsInf(got.Upper, 0) {
						t.Fatalf("%s forecasts %+v within %+v", name, got, b)
					}
				}
			}
		}
	}
}

func TestOneWildValueHasNoLastingEffect(t *testing.T) {
	random := rand.New(rand.NewPCG(33, 34))
	for regime, clean := range map[string][]float64{
		"steady": series(1500, func(int) float64 { return 10 + random.NormFloat64() }),
		"busy":   busyHost(1500),
		"flat":   series(1500, func(int) float64 { return 10 }),
		"idle":   make([]float64, 1500),
	} {
		want := issue("auto", unbounded, clean)
		for _, wild := range []float64{4294967295, -4294967295, 1e300, 65535} {
			for _, at := range []int{0, 1, 2, 20, 1000} {
				values := slices.Clone(clean)
				values[at] = wild
				next := issue("auto", unbounded, values)
				// The comparison starts with the forecast that follows the next good sample, or the next two at the start.
				from := max(at+2, 3)
				err, width, _ := quality(next, clean, from, from+400)
				wantErr, wantWidth, _ := quality(want, clean, from, from+400)
				if !(err <= 1.1*wantErr && width <= 1.2*wantWidth) {
					t.Errorf("%s with %g at %d: error %.3g and width %.3g; without it, %.3g and %.3g", regime, wild, at, err, width, wantErr, wantWidth)
				}
			}
		}
	}
}

func TestRecurringWildValuesAreNeverLearned(t *testing.T) {
	clean := busyHost(2000)
	values := slices.Clone(clean)
	for i := 100; i < len(values); i += 150 {
		values[i] = 4294967295
	}
	got := issue("auto", testOptions, values)
	want := issue("auto", testOptions, clean)
	err, width, _ := quality(got, clean, 100, 2000)
	if wantErr, wantWidth, _ := quality(want, clean, 100, 2000); err > 1.05*wantErr || width > 1.05*wantWidth {
		t.Errorf("the error is %.3g and the width %.3g; without the wild values, %.3g and %.3g", err, width, wantErr, wantWidth)
	}
}

func TestAutoFollowsARealJump(t *testing.T) {
	for name, c := range map[string]struct {
		before, after float64
		samples       int
	}{"a first job": {0, 100, 1}, "a large job": {0.05, 64, 1}, "a burst on a quiet link": {100, 1e9, 2}} {
		values := series(200, func(i int) float64 { return c.before * float64(1+i%2) })
		next := issue("auto", testOptions, append(values, slices.Repeat([]float64{c.after}, c.samples)...))
		if got := next[len(next)-1]; got.Upper < c.after/3 {
			t.Errorf("%s: after %d samples of %g the forecast is %+v", name, c.samples, c.after, got)
		}
	}
}
