package operators_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"loadcast/operators"
	"loadcast/pipeline"
)

// eventful makes the unruly events reach limits, expiry and aggregates.
func eventful(c *operators.Config) {
	c.Aggregate, c.Limits.Expiry, c.Limits.Series, c.Alerts.MaxError.CPU = 5*time.Minute, 30*time.Minute, 11, 3
}

func (b *bed) restore(t testing.TB, snapshot []byte) *bed {
	t.Helper()
	if notes, err := b.Restore(snapshot); err != nil || len(notes) > 0 {
		t.Fatalf("restore: %v %v", err, notes)
	}
	return b
}

func TestRestoreAtAnyRecordChangesNothing(t *testing.T) {
	for model, every := range map[string]int{"ema": 1, "auto": 41, "tcbm": 41} {
		events := unruly(7, 400)
		want, got := newBed(t, model, eventful).feed(events...), newBed(t, model, eventful)
		for part := range slices.Chunk(events, every) {
			got.feed(part...).Summarize(func(*pipeline.Summary) {})
			got.Engine = newBed(t, model, eventful).restore(t, got.Save(nil)).Engine
		}
		if len(want.Alerts) == 0 || len(want.Aggregates) == 0 || len(want.drops()) < 5 {
			t.Fatalf("the events reach too little: %d alerts, drops %v", len(want.Alerts), want.drops())
		}
		if !slices.Equal(got.Results, want.Results) || !slices.Equal(got.Aggregates, want.Aggregates) || !slices.Equal(got.Drops, want.Drops) {
			t.Errorf("%s: the output differs", model)
		}
		expect(t, model+": alerts", got.Alerts, want.Alerts)
		expect(t, model+": equal final state", bytes.Equal(got.Save(nil), want.Save(nil)), true)
	}
}

func TestChangedSettingsStopOrResetOnlyTheirKind(t *testing.T) {
	before := newBed(t, "mean")
	for i := range int64(5) {
		before.feed(load("a", t0+i*minute, float64(i)), utilization(t0+i*minute, float64(10*i)))
	}
	snapshot := before.Save(nil)
	change := func(c *operators.Config) { c.Models.CPU.Model, c.Models.Disk.Model = "median", "last" }

	_, err := newBed(t, "mean", change).Restore(snapshot)
	if !errors.Is(err, pipeline.ErrSettingsChanged) || !strings.Contains(err.Error(), "models.cpu.model was mean and is now median") ||
		!strings.Contains(err.Error(), "models.reset_changed") || strings.Contains(err.Error(), "disk") {
		t.Errorf("got %v, want the changed key of the only kind in use, and the remedy", err)
	}

	after := newBed(t, "mean", change, func(c *operators.Config) { c.Models.ResetChanged = true })
	notes, err := after.Restore(snapshot)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "notes", notes, []string{"1 cpu series start afresh: models.cpu.model was mean and is now median"})
	after.feed(load("a", t0+5*minute, 40), utilization(t0+5*minute, 50))
	expect(t, "forecast of the new model, which knows one value", after.Results[0].Next.Value, 40)
	expect(t, "forecast of the kept model, the mean of 0 to 50", after.Results[1].Next.Value, 25)
}

func TestNewerAndCutSnapshotsAreRefused(t *testing.T) {
	snapshot := newBed(t, "last").feed(unruly(1, 5)...).Save(nil)
	for length := range snapshot {
		if _, err := newBed(t, "last").Restore(snapshot[:length]); err == nil {
			t.Fatalf("the first %d of %d bytes were accepted", length, len(snapshot))
		}
	}
	snapshot[0] = 2 * 9 // version 9, as a varint
	if _, err := newBed(t, "last").Restore(snapshot); !errors.Is(err, pipeline.ErrNewerSnapshot) {
		t.Errorf("got %v, want ErrNewerSnapshot", err)
	}
}

// A golden file is written only if it is missing, so a released one never changes.
func TestGoldenSnapshotsOpenWhole(t *testing.T) {
	files := map[string]string{"testdata/auto-v2.gz": "auto"}
	for _, model := range slices.Concat(operators.Models(pipeline.IO), operators.Models(pipeline.GPUIdle)) {
		files["testdata/"+model+"-v1.gz"] = model
	}
	for path, model := range files {
		choose := func(c *operators.Config) { expect(t, "error", c.Models.Choose(model), nil) } // the other kinds keep "last"
		want := map[pipeline.Kind]bool{0: true, 1: true, 2: true, 3: true, 4: true}
		if strings.Contains(path, "-v2") {
			want[pipeline.Metric] = true
			if _, err := os.Stat(path); err != nil {
				writeGolden(t, path, newBed(t, model).feed(unruly(7, 110)...).Save(nil))
			}
		}
		b := newBed(t, "last", eventful, choose).restore(t, readGolden(t, path))
		migrated := b.Save(nil)
		expect(t, path+": saved again without loss", bytes.Equal(newBed(t, "last", eventful, choose).restore(t, migrated).Save(nil), migrated), true)
		kinds := map[pipeline.Kind]bool{}
		b.Summarize(func(s *pipeline.Summary) {
			for _, series := range s.Series {
				kinds[series.Kind] = kinds[series.Kind] || series.Accuracy.Count > 10
			}
		})
		expect(t, path+": kinds with a history", kinds, want)
	}
}

// orderly gives one round of every kind of event that version 1 knew, on a good clock.
func orderly(round int64) []pipeline.Event {
	at, n := t0+round*minute, float64(round)
	value := float64(10 + round*round%17)
	cpu, state := load("a", at, value), transition(at, pipeline.Transition(1+round%2))
	cpu.Capacity, state.Device, state.Time = 12, "1", at+round%7*second
	return append(reading(at, n, 2*n, n*n, n), cpu, utilization(at, float64(round/3%2)*value), state, read(at, value/100))
}

// The file holds the release's state after 200 orderly rounds, with one more load that it held for being a day ahead.
// The models are those whose forecasts have not changed since.
func TestVersion1GoesOnAsIfNeverStopped(t *testing.T) {
	simple := func(c *operators.Config) {
		c.Aggregate, c.Models.IO.Model, c.Models.GPUIdle.Model = 7*time.Minute, "linreg", "ar-log"
	}
	whole, resumed := newBed(t, "mean", simple), newBed(t, "mean", simple).restore(t, readGolden(t, "testdata/orderly-v1.gz"))
	for round := range int64(200) {
		whole.feed(orderly(round)...)
	}
	whole.feed(load("a", t0+day, 1)).Reset()
	for _, b := range []*bed{whole, resumed} {
		b.feed(orderly(150)[4]) // sent twice
		for round := range int64(50) {
			b.feed(orderly(200 + round)...)
		}
	}
	values := cmp.Transformer("value", func(b pipeline.Band) float64 { return b.Value }) // intervals have changed since
	rounding := cmpopts.EquateApprox(1e-9, 0)                                            // the release solved its equations in another order
	if diff := cmp.Diff(whole.Results, resumed.Results, values, rounding); diff != "" || len(whole.Results) < 250 {
		t.Errorf("%d results differ:\n%s", len(whole.Results), diff)
	}
	expect(t, "drops", resumed.drops(), map[pipeline.Reason]int{pipeline.ClockJump: 1, pipeline.Late: 1})
	expect(t, "equal alerts", slices.Equal(resumed.Alerts, whole.Alerts), true)
	expect(t, "the interval that was open", resumed.Aggregates[0].Count, whole.Aggregates[0].Count)
}

func TestSettingsThatNoChosenModelReadsBlockNoRestore(t *testing.T) {
	change := func(c *operators.Config) {
		c.Models.Coverage, c.Models.CPU.Fractal.Points, c.Models.CPU.Window = 0.9, 7, 3
	}
	before := newBed(t, "auto").feed(unruly(7, 110)...)
	next := load("b", t0+110*minute, 12)
	after := newBed(t, "auto", change).restore(t, before.Save(nil)).feed(next)
	before.Reset()
	expect(t, "forecast", after.Results[0].Next.Value, before.feed(next).Results[0].Next.Value)
	newBed(t, "auto", eventful, change).restore(t, readGolden(t, "testdata/auto-v1.gz"))
}

func writeGolden(t *testing.T, path string, snapshot []byte) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(snapshot)
	t.Errorf("%s was missing, and is written (%v); commit it", path, errors.Join(err, w.Close(), os.WriteFile(path, packed.Bytes(), 0o644)))
}

func readGolden(t testing.TB, path string) []byte {
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func TestPrefetchChangesNothing(t *testing.T) {
	events := append(unruly(3, 100), pipeline.Event{Host: "a", Kind: 99})
	want, got := newBed(t, "auto", eventful).feed(events...), newBed(t, "auto", eventful)
	for part := range slices.Chunk(events, 40) {
		got.Prefetch(part)
		got.feed(part...)
	}
	expect(t, "equal output and state", slices.Equal(got.Results, want.Results) && bytes.Equal(got.Save(nil), want.Save(nil)), true)
}

func TestAHostMayExpireAndReturnWithinThePrefetchedEvents(t *testing.T) {
	var events []pipeline.Event
	for at := t0 + minute; at < t0+3*hour; at += minute {
		events = append(events, load("b", at, 1), load("c", at, 1), load("d", at, 1))
	}
	events = append(events, load("a", t0+3*hour, 5))
	begin := func() *bed { return newBed(t, "last").steady(t0-minute, t0+minute, "a", "b", "c", "d") }
	want, got := begin().feed(events...), begin()
	got.Prefetch(events)
	got.feed(events...)
	expect(t, "the last event's forecast", want.Results[len(want.Results)-1].HasForecast, false)
	expect(t, "equal output and state", slices.Equal(got.Results, want.Results) && bytes.Equal(got.Save(nil), want.Save(nil)), true)
}

func FuzzRestore(f *testing.F) {
	f.Add(newBed(f, "ema", eventful).feed(unruly(1, 4)...).Save(nil))
	f.Add(readGolden(f, "testdata/ema-v1.gz"))
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		b := newBed(t, "ema", eventful)
		if _, err := b.Restore(snapshot); err != nil {
			return
		}
		again := b.Save(nil)
		if !bytes.Equal(newBed(t, "ema", eventful).restore(t, again).Save(nil), again) {
			t.Error("a restored state does not survive a second save and restore")
		}
	})
}
