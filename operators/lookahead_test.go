package operators_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"loadcast/operators"
	"loadcast/pipeline"
)

const monday = t0 + 4*day

func unscheduled(c *operators.Config) { c.Models.Curves.Every = 0 }

// play feeds host a the load that a function of time gives, from one time up to another.
func (b *bed) play(from, until, step int64, value func(t int64) float64) *bed {
	for t := from; t < until; t += step {
		b.Results = b.Results[:0]
		b.feed(load("a", t, value(t)))
	}
	return b
}

// firstSeries returns the first series of the last host summarized.
func (b *bed) firstSeries() (s pipeline.SeriesSummary) {
	b.Summarize(func(summary *pipeline.Summary) { s = summary.Series[0] })
	return s
}

func (b *bed) curve(t *testing.T, at int64, step time.Duration, count int) (steps []pipeline.SpanForecast) {
	t.Helper()
	if err := b.ForecastCurves(at, step, count, func(c pipeline.Curve) { steps = c.Steps }); err != nil || steps == nil {
		t.Fatalf("there is no curve: %v", err)
	}
	return steps
}

func median(d pipeline.Distribution) float64 { return d.Quantile(0.5, pipeline.Bounds{}) }

// shifts returns a load of 44 from 08:00 to 16:00 on the first days of each week, and else 4.
func shifts(zone *time.Location, days int) func(int64) float64 {
	return func(t int64) float64 {
		if at := time.Unix(0, t).In(zone); at.Hour() >= 8 && at.Hour() < 16 && int(at.Weekday()+6)%7 < days {
			return 44
		}
		return 4
	}
}

func TestSpanMeansForeseeTheEndOfAShift(t *testing.T) {
	for _, c := range []struct {
		name   string
		days   int
		asked  int64
		span   time.Duration
		within float64
	}{
		{"the hour around its end", 7, 56*day + 15*hour + 30*minute, time.Hour, 3},
		{"the evening", 7, 56*day + 15*hour + 30*minute, 8 * time.Hour, 1.5},
		{"a Friday's next day", 5, 53*day + 15*hour + 30*minute, 24 * time.Hour, 1.5},
		{"a Sunday's next day", 5, 55*day + 12*hour, 24 * time.Hour, 1.5},
	} {
		for _, step := range []int64{minute, 5 * minute} {
			value, now := shifts(time.UTC, c.days), monday+c.asked
			s := newBed(t, "last", unscheduled).play(monday, now, step, value).firstSeries()
			var want float64
			for at := now; at < now+int64(c.span); at += step {
				want += value(at) * float64(step) / float64(c.span)
			}
			i := slices.IndexFunc(s.LookAhead.Spans, func(f pipeline.SpanForecast) bool { return f.End-f.Start == int64(c.span) })
			got := s.LookAhead.Spans[i].Mean.Band(0.8, s.Bounds)
			if math.Abs(got.Value-want) > c.within || got.Lower > want+0.5 || got.Upper < want-0.5 {
				t.Errorf("%s, at a step of %s: the mean is %+v, want %.1f", c.name, time.Duration(step), got, want)
			}
			if c.span == time.Hour && s.Horizons[1].Band != got {
				t.Errorf("the one-hour horizon is %+v, want the look-ahead's %+v", s.Horizons[1], got)
			}
		}
	}
}

func TestSpanMeansFollowAStepWithinAMinute(t *testing.T) {
	for _, age := range []int64{20 * minute, 5 * hour, 3 * day} {
		for _, levels := range [][2]float64{{20, 140}, {140, 20}} {
			random := rand.New(rand.NewPCG(1, 2))
			value := func(t int64) float64 { return levels[min(1, (t-t0)/age)] + random.NormFloat64() }
			b := newBed(t, "auto", unscheduled).play(t0, t0+age-minute, 10*second, value)
			var s pipeline.SeriesSummary
			for at := t0 + age - minute; at <= t0+age+2*minute; at += 10 * second {
				s = b.play(at, at+1, 1, value).firstSeries()
				if got := s.Horizons[0]; at >= t0+age+minute && math.Abs(got.Value-levels[1]) > 12 {
					t.Errorf("%s after a step to %g at the age of %s, the five-minute mean is %+v", time.Duration(at-t0-age), levels[1], time.Duration(age), got.Band)
				}
			}
		}
	}
}

func TestOneWildValueLeavesTheCurveAlone(t *testing.T) {
	for _, at := range []int64{0, 1, 500, 2000} {
		b := newBed(t, "auto", unscheduled).play(t0, t0+(at+60)*minute, minute, func(t int64) float64 {
			if t == t0+at*minute {
				return 4294967295
			}
			return 10
		})
		if got := b.firstSeries().Horizons[1]; math.Abs(got.Value-10) > 0.1 || got.Upper > 15 {
			t.Errorf("an hour after a wild sample %d, the one-hour mean is %+v, want 10", at, got.Band)
		}
		for _, step := range b.curve(t, t0+(at+60)*minute, time.Hour, 48) {
			if peak := step.Peak.Quantile(0.95, pipeline.Bounds{}); math.Abs(median(step.Mean)-10) > 0.5 || peak > 100 {
				t.Fatalf("after a wild sample %d, a step of the curve is %+v", at, step)
			}
		}
	}
}

func TestCurvesKeepLocalTimeAcrossDaylightSaving(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	value := shifts(berlin, 7)
	for _, change := range []time.Time{time.Date(2026, 3, 29, 1, 0, 0, 0, time.UTC), time.Date(2026, 10, 25, 1, 0, 0, 0, time.UTC)} {
		for _, now := range []int64{change.UnixNano() - 5*hour, change.UnixNano(), change.UnixNano() + hour, change.UnixNano() + day} {
			b := newBed(t, "last", unscheduled, func(c *operators.Config) { c.Models.Timezone = "Europe/Berlin" })
			for _, step := range b.play(now-25*day, now, 10*minute, value).curve(t, now, time.Hour, 48) {
				if got, want := median(step.Mean), value(step.Start); math.Abs(got-want) > 4 {
					t.Errorf("asked at %s, the mean at %s is %.1f, want %g", time.Unix(0, now).In(berlin), time.Unix(0, step.Start).In(berlin), got, want)
				}
			}
		}
	}
}

func TestAWrongClockCostsTheLookAheadLittle(t *testing.T) {
	value := shifts(time.UTC, 5)
	for _, wrong := range []int64{55 * minute, day, year} {
		b, now := newBed(t, "last", unscheduled).play(monday, monday+21*day, 5*minute, value), monday+21*day+6*hour
		b.play(monday+21*day+wrong, monday+21*day+wrong+hour, 5*minute, func(t int64) float64 { return value(t-wrong) + 0.01 })
		for _, step := range b.play(monday+21*day+hour, now, 5*minute, value).curve(t, now, time.Hour, 24) {
			if got, want := median(step.Mean), value(step.Start); math.Abs(got-want) > 6 {
				t.Errorf("after a clock %s fast, the mean at %s is %.1f, want %g", time.Duration(wrong), time.Unix(0, step.Start).UTC(), got, want)
			}
		}
	}
}

func TestScheduledCurvesAreScoredAgainstWhatHappened(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	samples := map[int64][]float64{}
	b := newBed(t, "last").play(t0, t0+10*day, 5*minute, func(t int64) float64 {
		v := 20 + 10*math.Sin(2*math.Pi*float64(t%day)/float64(day)) + random.NormFloat64()
		samples[t-t%hour] = append(samples[t-t%hour], v)
		return v
	})
	if n := len(b.Curves); n < 40 || n > 41 || b.Curves[0].Time > t0+2*hour || b.Curves[9].Time-b.Curves[8].Time != 6*hour {
		t.Fatalf("there are %d curves in ten days, want one in the first two hours and then one every six", n)
	}
	first, second := b.Curves[0].Steps, b.Curves[1].Steps
	if gap := second[0].Start - first[len(first)-1].End; gap > 0 || gap < -hour && len(first) != 24 || len(second) != 24 {
		t.Errorf("the first curves have %d and %d steps, want the first to end where the second starts", len(first), len(second))
	}
	var count, above int64
	var loss float64
	for _, r := range b.CurveResults {
		c := b.Curves[slices.IndexFunc(b.Curves, func(c pipeline.Curve) bool { return c.Time == r.Issued })]
		step, mean := c.Steps[r.Lead/time.Hour], 0.0
		for _, v := range samples[r.Start] {
			mean += v / 12
		}
		if step.Start != r.Start || r.Start <= r.Issued || math.Abs(r.Mean-mean) > 1e-4 || math.Abs(r.Peak-slices.Max(samples[r.Start])) > 1e-4 ||
			math.Abs(r.MeanForecast.Value-median(step.Mean)) > 1e-4 || math.Abs(r.PeakForecast-step.Peak[7]) > 1e-4 {
			t.Fatalf("the result %+v does not score the step %+v against a mean of %g", r, step, mean)
		}
		if r.Start-int64(r.Lead)-day+int64(r.Lead)%day >= t0 { // it has a baseline
			f := r.MeanForecast
			loss += max(0.1*(mean-f.Lower), 0.9*(f.Lower-mean)) + math.Abs(mean-f.Value)/2 + max(0.9*(mean-f.Upper), 0.1*(f.Upper-mean))
			if count++; mean > f.Upper {
				above++
			}
		}
	}
	var sum pipeline.LeadScore
	for _, l := range b.firstSeries().LookAhead.Scores {
		sum.Count, sum.Above, sum.Loss = sum.Count+l.Count, sum.Above+l.Above, sum.Loss+l.Loss
	}
	if count < 800 || sum.Count != count || sum.Above != above || math.Abs(sum.Loss-loss) > 0.01 {
		t.Errorf("the scores add up to %+v, want %d steps, %d above and a loss of %g", sum, count, above, loss)
	}
}

func TestSpanMeansAreScoredAgainstTheComingMean(t *testing.T) {
	// On a ramp of 1 a minute, the next n samples exceed the last by (n+1)/2 on average.
	b := newBed(t, "last", func(c *operators.Config) {
		c.Models.Horizons = []time.Duration{1500 * time.Millisecond, 5 * time.Minute, time.Hour}
	}).play(t0, t0+100*hour, minute, func(t int64) float64 { return float64((t - t0) / minute) })
	outlooks := b.firstSeries().Outlooks
	for i, want := range []struct {
		name     string
		baseline float64
	}{{"mean_1.5s", 1}, {"mean_5m", 3}, {"mean_1h", 30.5}} {
		if got := outlooks[i]; got.Name != want.name || got.Baseline != want.baseline || got.Count < 17 || got.Count > 18 {
			t.Errorf("the outlook is %+v, want %+v and an outcome for each curve", got, want)
		}
	}
	if got := outlooks[2]; got.Error > got.Baseline/2 {
		t.Errorf("on a ramp the outlook is %+v, want it well ahead of the last value", got)
	}
}

func TestASpanWithinAStepIsTheNextSample(t *testing.T) {
	s := newBed(t, "auto").play(t0, t0+100*hour, hour, shifts(time.UTC, 7)).firstSeries()
	if s.Horizons[0].Band != s.Next || s.Horizons[1].Band != s.Next {
		t.Errorf("the horizons are %+v, want the band %+v", s.Horizons, s.Next)
	}
}

func TestTheLookAheadSurvivesARestore(t *testing.T) {
	value := shifts(time.UTC, 5)
	whole, restored := newBed(t, "ema").play(t0, t0+3*day, 5*minute, value), newBed(t, "ema")
	if _, err := restored.Restore(whole.Save(nil)); err != nil {
		t.Fatal(err)
	}
	whole.Reset()
	whole.play(t0+3*day, t0+5*day, 5*minute, value)
	restored.play(t0+3*day, t0+5*day, 5*minute, value)
	if diff := cmp.Diff(whole.Curves, restored.Curves) + cmp.Diff(whole.CurveResults, restored.CurveResults); diff != "" || len(whole.CurveResults) == 0 {
		t.Errorf("%d results; after a restore they differ:\n%s", len(whole.CurveResults), diff)
	}
}

func TestRenewalsAreRareAndWaitTheirTurn(t *testing.T) {
	b, renewals := newBed(t, "last", unscheduled).steady(t0, t0+hour, "a"), 0
	for at := t0 + hour; at < t0+3*hour; at += 10 * second {
		if b.feed(load("a", at, 1)).firstSeries().LookAhead != nil && at >= t0+2*hour {
			renewals++
		}
	}
	if renewals != 12 {
		t.Errorf("a steady series was renewed %d times in an hour, want 12", renewals)
	}

	b = newBed(t, "last", func(c *operators.Config) { c.RenewalsPerSummary = 2 }).steady(t0, t0+hour, "a", "b", "c", "d", "e")
	for _, want := range []string{"ab", "cd", "e", ""} {
		renewed := ""
		b.Summarize(func(s *pipeline.Summary) {
			if s.Series[0].LookAhead != nil {
				renewed += s.Host
			}
		})
		if renewed != want {
			t.Errorf("the hosts %q were renewed, want %q", renewed, want)
		}
	}
}

func TestCurvesLeaveOutStaleSeriesAndRefuseBadSteps(t *testing.T) {
	b := newBed(t, "last").steady(t0, t0+hour, "gone").steady(t0, t0+3*hour, "here")
	var hosts []string
	note := func(c pipeline.Curve) { hosts = append(hosts, c.Host) }
	if err := b.ForecastCurves(t0+3*hour, time.Hour, 2, note); err != nil || !slices.Equal(hosts, []string{"here"}) {
		t.Errorf("the curves are those of %v (%v), want only here", hosts, err)
	}
	for step, count := range map[time.Duration]int{0: 1, time.Hour: 169, time.Second: 100_000, time.Minute: 0, math.MaxInt64: 2} {
		if b.ForecastCurves(t0+3*hour, step, count, note) == nil {
			t.Errorf("%d steps of %s are not refused", count, step)
		}
	}
}
