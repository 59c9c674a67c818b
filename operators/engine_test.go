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

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func actuals(results []pipeline.Result) (values []float64) {
	for _, r := range results {
		values = append(values, r.Actual)
	}
	return values
}

func TestResidualScoresTheForecastThatWasIssued(t *testing.T) {
	b := newBed(t, "last")
	for i := range int64(10) {
		b.feed(load("a", t0+i*minute, float64(3*i)))
	}
	if first := b.Results[0]; first.HasForecast || !first.HasNext || !first.HasActual {
		t.Errorf("the first sample gave %+v, want an actual value and a next forecast only", first)
	}
	for i, r := range b.Results[1:] {
		expect(t, "residual of the last value on a ramp of slope 3", r.Residual(), 3)
		expect(t, "scored forecast", r.Forecast, b.Results[i].Next)
	}
}

func TestOnlyALongGapIsUnscored(t *testing.T) {
	for name, c := range map[string]struct {
		step, pause int64
		unscored    int
	}{
		"over 20 steps but an hour":  {minute, hour, 0},
		"over an hour but 20 steps":  {10 * minute, 200 * minute, 0},
		"over an hour and 20 steps":  {minute, hour + 1, 1},
		"a series sampled each day":  {day, day, 0},
		"a series sampled each week": {7 * day, 7 * day, 0},
	} {
		b, now := newBed(t, "last"), t0
		for i := range 12 {
			b.feed(load("a", now, 1))
			if now += c.step; i == 6 {
				now += c.pause - c.step
			}
		}
		expect(t, name, len(b.scored(pipeline.CPU)), 11-c.unscored)
	}
}

func TestMeasuresAndProcessorsAreSeparateSeries(t *testing.T) {
	b := newBed(t, "last")
	for round := range int64(2) {
		for i, name := range []string{"", "0", "1", "2", "3", "4", "5", "6", "7", "8"} {
			e := load("a", t0+round*minute, float64(i))
			e.Device = name
			b.feed(e)
			e.Measure, e.Value = "percent", float64(50+i)
			b.feed(e)
		}
	}
	expect(t, "series", b.SeriesCount(), 20)
	expect(t, "scored", len(b.scored(pipeline.CPU)), 20)
	for _, r := range b.scored(pipeline.CPU) {
		expect(t, "residual of a constant series", r.Residual(), 0)
	}
}

func TestAHostsResultsDependOnItsOwnEventsAlone(t *testing.T) {
	all := unruly(1, 300)
	own := slices.DeleteFunc(slices.Clone(all), func(e pipeline.Event) bool { return e.Host != "a" })
	lasting := func(c *operators.Config) { c.Limits.Expiry = time.Duration(10 * year) }
	together := slices.DeleteFunc(newBed(t, "auto", lasting).feed(all...).Results, func(r pipeline.Result) bool { return r.Host != "a" })
	if alone := newBed(t, "auto", lasting).feed(own...).Results; len(alone) == 0 || !slices.Equal(together, alone) {
		t.Error("other hosts changed the results")
	}
}

// In batch forecasting libraries, one series that cannot be fitted has failed a whole run.
func TestADegenerateSeriesStopsNoOther(t *testing.T) {
	for _, model := range operators.Models(pipeline.CPU) {
		alone, together := newBed(t, model), newBed(t, model)
		for i := range int64(400) {
			at, good := t0+i*minute, load("good", t0+i*minute, float64(10+i%7))
			alone.feed(good)
			together.feed(load("zero", at, 0), load("wild", at, []float64{0, 1e12, 5e-324}[i*i%3+i%2]), good)
		}
		expect(t, model+": scored", len(together.scored(pipeline.CPU)), 3*399)
		others := func(r pipeline.Result) bool { return r.Host != "good" }
		expect(t, model+": the good series is unchanged", slices.Equal(slices.DeleteFunc(together.Results, others), alone.Results), true)
	}
}

func TestIdlePeriodsFromSamples(t *testing.T) {
	b := newBed(t, "last")
	for i, percent := range []float64{0, 50, 0.5, 0, 1, 0, 0, 0, 90} {
		b.feed(utilization(t0+int64(i)*minute, percent))
	}
	periods := b.scored(pipeline.GPUIdle)
	expect(t, "lengths; the first period's start was not seen", actuals(periods), []float64{120, 180})
	expect(t, "starts", []int64{periods[0].Time, periods[1].Time}, []int64{t0 + 2*minute, t0 + 5*minute})
	expect(t, "utilisation forecasts", len(b.scored(pipeline.GPUUtil)), 8)
}

func TestTransitionsMayBeHoursApartOrShareATime(t *testing.T) {
	b := newBed(t, "last").feed(
		transition(t0, pipeline.ToBusy), transition(t0+hour, pipeline.ToIdle), transition(t0+30*hour, pipeline.ToBusy),
		transition(t0+31*hour, pipeline.ToIdle), transition(t0+31*hour, pipeline.ToBusy),
		transition(t0+31*hour, pipeline.ToIdle), transition(t0+31*hour, pipeline.ToBusy))
	expect(t, "lengths", actuals(b.scored(pipeline.GPUIdle)), []float64{29 * 3600, 0})
	expect(t, "drops", b.drops(), map[pipeline.Reason]int{pipeline.Duplicate: 2})
}

func TestDiskCountersGiveMeanLatency(t *testing.T) {
	b := newBed(t, "last").feed(slices.Concat(
		reading(t0, 100, 100, 1, 1),
		reading(t0+10*second, 110, 130, 1.5, 2.5),  // 2 s over 40 requests
		reading(t0+10*second, 110),                 // repeated
		reading(t0+20*second, 110, 130, 1.5, 2.5),  // idle
		reading(t0+30*second, 120, 140, 0.25, 3),   // read time wrapped
		reading(t0+40*second, 121, 141),            // incomplete
		reading(t0+50*second, 122, 142, 0.75, 3.5), // 1 s over 4 requests
	)...)
	expect(t, "latencies", actuals(b.Results), []float64{0.05, 0.25})
	expect(t, "drops", b.drops(), map[pipeline.Reason]int{pipeline.NoInterval: 3, pipeline.Duplicate: 1, pipeline.CounterReset: 1})
}

func TestRequestsGetDistinctPointTimes(t *testing.T) {
	b := newBed(t, "last").feed(read(t0, 1), read(t0, 1), read(t0+1, 1), read(t0+9, 1), read(t0+5, 1))
	var offsets []int64
	for _, r := range b.Results {
		offsets = append(offsets, r.PointTime-t0)
	}
	expect(t, "nanoseconds after the first", offsets, []int64{0, 1, 2, 9, 5})

	random, taken := rand.New(rand.NewPCG(1, 1)), map[int64]bool{}
	b = newBed(t, "last")
	for i := range int64(20_000) {
		b.feed(read(t0+3*i-random.Int64N(1<<random.IntN(14)), 0))
	}
	for _, r := range b.Results {
		if taken[r.PointTime] || r.PointTime < r.Time {
			t.Fatalf("the request at %d got the point time %d", r.Time, r.PointTime)
		}
		taken[r.PointTime] = true
	}
	expect(t, "points", len(taken), 20_000)
}

func TestAggregates(t *testing.T) {
	b := newBed(t, "last", func(c *operators.Config) { c.Aggregate = time.Minute })
	for i, value := range []float64{1, 3, 8, 6, 6} {
		b.feed(load("a", t0+int64(i)*20*second, value))
	}
	expect(t, "closed intervals", len(b.Aggregates), 1)
	b.Finish(&b.Output)
	var got [][]float64
	for _, a := range b.Aggregates {
		got = append(got, []float64{float64((a.Time - t0) / second), float64(a.Count), a.Actual, a.MaxActual, a.Forecast.Value, a.AbsResidual})
	}
	expect(t, "start, count, mean, maximum, forecast, error", got, [][]float64{{0, 2, 5.5, 8, 2, 3.5}, {60, 2, 6, 6, 7, 1}})
}

func TestSummaryHoldsWhatChanged(t *testing.T) {
	b := newBed(t, "last").steady(t0, t0+minute, "a", "b")
	b.Summarize(func(*pipeline.Summary) {})
	for i := range int64(100) {
		b.feed(load("a", t0+(i+1)*second, float64(i+2)))
	}
	var hosts []string
	b.Summarize(func(s *pipeline.Summary) {
		hosts = append(hosts, s.Host)
		cpu := s.Series[0]
		expect(t, "step", cpu.Step, time.Second)
		expect(t, "next", cpu.Next.Value, 101)
		expect(t, "error", math.Round(cpu.Accuracy.Error*1e9), 1e9)
		expect(t, "points", len(cpu.Recent), pipeline.RecentPoints)
		expect(t, "oldest point", cpu.Recent[0].Actual, 42)
	})
	expect(t, "hosts", hosts, []string{"a"})
}

func TestRecentPointsAreKeptUnlessTheBacklogWillReplaceThem(t *testing.T) {
	for _, c := range []struct {
		step, backlog int64
		points        int
	}{{minute, 0, 9}, {minute, 2 * pipeline.RecentPoints, 9}, {minute, 2000, 0}, {5 * minute, 2000, 9}} {
		b := newBed(t, "last")
		b.Behind(c.backlog)
		for i := range int64(10) {
			b.feed(load("a", t0+i*c.step, 1), load("b", t0+i*c.step, 1))
		}
		b.Summarize(func(s *pipeline.Summary) { expect(t, "points", len(s.Series[0].Recent), c.points) })
	}
}

func TestChoose(t *testing.T) {
	models := operators.Defaults().Models
	if err := models.Choose("tcbm"); err != nil {
		t.Fatal(err)
	}
	expect(t, "models", []string{models.CPU.Model, models.IO.Model}, []string{"tcbm", "auto"})
	if models.Choose("oracle") == nil {
		t.Error("an unknown model was accepted")
	}
}
