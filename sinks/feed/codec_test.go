package feed

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"pgregory.net/rapid"

	"loadcast/pipeline"
)

const noon = int64(1798188000e9)

func band(value, lower, upper float64) pipeline.Band {
	return pipeline.Band{Value: value, Lower: lower, Upper: upper}
}

// examples are the summaries that the golden files spell. Version 1 has the first three.
func examples() []pipeline.Summary {
	const odd = `gn "3" é`
	return []pipeline.Summary{
		{Host: "cn017", Time: noon, Capacity: 64, Series: []pipeline.SeriesSummary{{
			Series: pipeline.Series{Kind: pipeline.CPU, Host: "cn017", Measure: "load"},
			Model:  "auto", Leader: "ar", Time: noon, Step: 10 * time.Second, Warm: true, Last: 41.2, Next: band(41.5, 39.25, 44),
			Accuracy: pipeline.Accuracy{Count: 120, Error: 0.8, Baseline: 1.1, Coverage: 0.81},
			Horizons: []pipeline.Horizon{{Span: 5 * time.Minute, Band: band(40, 35, 46)}, {Span: time.Hour, Band: band(32, 20, 50)}},
			Outlooks: []pipeline.Outlook{{Name: "mean_5m", Accuracy: pipeline.Accuracy{Count: 30, Error: 2, Baseline: 2.5, Coverage: 0.8}}},
			Recent: []pipeline.Point{
				{Time: noon - 10e9, Actual: 40.1, Forecast: band(40, 38, 42)},
				{Time: noon, Actual: 41.2, Forecast: band(40.3, 38.5, 42.5)},
			},
		}}},
		{Host: odd, Time: noon + 250e6, Epoch: 2, Series: []pipeline.SeriesSummary{{
			Series: pipeline.Series{Kind: pipeline.GPUIdle, Host: odd, Device: "0"},
			Model:  "smp", Time: noon + 250e6, Last: 95, Next: band(120, 10, 900),
			Idle: pipeline.Idle{Active: true, Since: noon - 60e9, Survival: pipeline.Survival{
				1, 1, 1, .9, .8, .7, .6, .5, .4, .3, .2, .1, .05, .02, .01, .005, .002, .001, .0005, .0002, .0001, 1e-10,
			}},
		}, {
			Series: pipeline.Series{Kind: pipeline.IO, Host: odd}, Model: "median", Time: noon, Warm: true, Last: 12e-6,
			Estimates: []pipeline.Estimate{
				{Op: pipeline.Read, Size: 4096, Count: 700, Band: band(1e-5, 5e-6, 2e-4)},
				{Op: pipeline.Write, Size: 1 << 20, Count: 12, Band: band(0.004, 0.003, 0.02)},
			},
		}}, Alerts: []pipeline.Alert{
			{Series: pipeline.Series{Kind: pipeline.GPUUtil, Host: odd, Device: "0"}, Rule: pipeline.ErrorRise, Start: noon - 1000e9, End: noon - 500e9, Value: 3.1, Limit: 2},
			{Series: pipeline.Series{Host: odd}, Rule: pipeline.HostSilent, Start: noon + 300e9, Value: 300, Limit: 120},
		}},
		{Host: "expired", Time: noon},
		{Host: "pdu1", Time: noon, Series: []pipeline.SeriesSummary{{
			Series: pipeline.Series{Kind: pipeline.Metric, Host: "pdu1", Measure: "memory_used"}, Model: "ema", Time: noon,
			Unit: "bytes", Bounds: pipeline.Bounds{HasMin: true}, Capacity: 2e12, Last: 1500000000001, Next: band(1.5e12, 0, 2e12),
		}, {
			Series: pipeline.Series{Kind: pipeline.Metric, Host: "pdu1", Device: "a", Measure: "offset"}, Model: "ema", Time: noon,
			Bounds: pipeline.Bounds{Max: -1, HasMax: true}, Last: -50.0000123, Next: band(-2e200, -math.MaxFloat64, -1),
		}}},
	}
}

// newer are the examples that version 1 cannot spell.
func newer() []pipeline.Summary {
	all := examples()
	group := renewed(0)
	group.Host, group.Group, group.Partition = "@r1", true, 7
	id := pipeline.Series{Host: "@r1", Measure: "load", Group: true}
	group.Series[0].Series = id
	group.Alerts = []pipeline.Alert{{
		Series: id, Rule: pipeline.GroupSilent, Start: noon, Value: 2, Limit: 1, Latest: 3, HasLatest: true, Expected: noon + 1,
		Incident: pipeline.Incident{Hosts: "a\nb\n", Among: 9, Shared: "@r1"},
	}}
	all[0].Groups = []string{"@r1", "@gpu"}
	return append(all, *group)
}

func goldenLines(t testing.TB, name string) [][]byte {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(text), []byte("\n"))
}

func differ(want, got pipeline.Summary) string { return cmp.Diff(want, got, cmpopts.EquateEmpty()) }

// encode returns the first message that a live outbox makes of a summary.
func encode(s *pipeline.Summary) (message []byte) {
	o := newOutbox(true)
	o.Watch(s, false)
	o.drain(time.Unix(0, noon), false, func(_ string, m []byte) { message = m })
	return message
}

func (r *reader) decode(message []byte) error {
	if err := r.readHeader(message); err != nil {
		return err
	}
	return r.readBody()
}

func TestVersion1IsReadAndWritten(t *testing.T) {
	var r reader
	for i, line := range goldenLines(t, "v1.jsonl") {
		want := examples()[i]
		if got := bytes.Replace(appendJSON(nil, &want, nil), []byte(`"binary":"",`), nil, 1); !bytes.Equal(got, line) {
			t.Errorf("line %d is written as\n%s", i+1, got)
		}
		// Another writer may space and order the keys differently.
		var generic map[string]any
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.UseNumber()
		must(t, decoder.Decode(&generic))
		respelt, _ := json.MarshalIndent(generic, "", "\t")
		for _, message := range [][]byte{line, respelt} {
			must(t, r.decode(message))
			if diff := differ(want, r.summary); diff != "" {
				t.Errorf("line %d is read as\n%s", i+1, diff)
			}
		}
	}
}

func TestVersion2IsReadAndWritten(t *testing.T) {
	var r reader
	lines := goldenLines(t, "v2.hex")
	for _, i := range []int{0, 1, 2, 3, 4, 0, 3, 1} { // nothing may be left over from the message before
		want := newer()[i]
		if len(want.Series) > 0 && want.Series[0].LookAhead != nil {
			want.Series[0].LookAhead.History = []byte("past")
		}
		if got := hex.EncodeToString(encode(&want)); got != string(lines[i]) {
			t.Errorf("line %d is written as\n%s", i+1, got)
		}
		message, _ := hex.DecodeString(string(lines[i]))
		for _, message := range [][]byte{message, appendJSON(nil, &want, message)} {
			must(t, r.decode(message))
			if diff := differ(want, r.summary); diff != "" {
				t.Errorf("line %d is read as\n%s", i+1, diff)
			}
		}
	}
}

func TestVersion1ShowsOlderReadersNoGroupsOrNamedMetrics(t *testing.T) {
	for _, s := range newer()[3:] {
		if text := appendJSON(nil, &s, nil); !bytes.HasSuffix(text, []byte(`,"time":1798188000000000,"series":[]}`)) {
			t.Errorf("the message is %.300s", text)
		}
	}
}

func TestReadersGetOnlyNumbersThatTheyCanComputeWith(t *testing.T) {
	s := examples()[1]
	gpu := &s.Series[0]
	gpu.Step, gpu.Next, gpu.Idle.Survival = -1, band(math.NaN(), math.Inf(-1), 1e31), pipeline.Survival{0.5, 2}
	var r reader
	must(t, r.decode(encode(&s)))
	if got := r.summary.Series[0]; got.Step != 0 || got.Next != band(0, -1e30, 1e30) || got.Idle.Survival[1] != 0.5 || got.Idle.Survival[2] <= 0 {
		t.Errorf("got %+v", got)
	}
}

func TestNumbersKeepSixDigits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(-10, 10).Draw(t, "mantissa") * math.Pow10(rapid.IntRange(-20, 20).Draw(t, "power"))
		got := round(x)
		want, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 5, 64), 64)
		if math.Abs(x) >= 1e-29 && math.Abs(got-x) > 1.0001*math.Abs(want-x)+1e-15*math.Abs(x) {
			t.Fatalf("%v is written as %v, while six digits are %v", x, got, want)
		}
	})
	for x, want := range map[float64]float64{
		0: 0, 1: 1, 0.30000000000000004: 0.3, 99.99999: 100, -1234567.8: -1234568, 1e-9: 1e-9, math.NaN(): 0,
	} {
		if got := round(x); got != want {
			t.Errorf("%v is written as %v, not %v", x, got, want)
		}
	}
}

func TestAdditionsOfALaterReleaseAreSkipped(t *testing.T) {
	var got reader
	err := got.decode([]byte(`{"v":1,"rack":{"a":[1e3,null,true,"\""]},"host":"a","series":[
		{"kind":"network","last":1},{"kind":"disk","queue":[],"last":2}]}`))
	want := pipeline.Summary{Host: "a", Series: []pipeline.SeriesSummary{{Series: pipeline.Series{Kind: pipeline.Disk, Host: "a"}, Last: 2}}}
	if diff := differ(want, got.summary); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestRefusals(t *testing.T) {
	for message, want := range map[string]string{
		``:                                "EOF",
		`{"v":3,"series":7}`:              "format version 3",
		"\x03":                            "format version 3",
		`{"v":1,"binary":"?"}`:            "base64",
		string(encode(typical())[:50]):    "ends early",
		string(encode(typical())) + "x":   "unread",
		string(encode(sample("\xff", 0))): "not UTF-8",
		string(encode(sample(strings.Repeat("a", 300), 0))):                    "the limit is 256",
		`{"time":1,"host":"cn1","load":3}`:                                     `no "v"`,
		`{"v":1,"host":"a","series":[{"kind":"io","outlooks":[[1,2,3,4,5]]}]}`: "not a name followed by numbers",
		`{"v":1}`:                                           `no "host"`,
		`{"v":1,"host":"a"} x`:                              "after top-level value",
		`{"v":1,"host":"a`:                                  "EOF",
		`{"v":1,"host":"a","capacity":1e999}`:               "out of range",
		`{"v":1,"host":"a","time":9223372036854775807}`:     "time out of range",
		`{"v":1,"series":[{"next":[1,2]}]}`:                 "/series/0/next",
		`{"v":1,"x":` + strings.Repeat("[", 1e5):            "max depth",
		`{"v":1,"host":"` + strings.Repeat("a", 300) + `"}`: "the limit is 256",
	} {
		if err := new(reader).decode([]byte(message)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", message, err, want)
		}
	}
}

// bigHost has the given number of processors, each with a full history, and then a GPU.
func bigHost(processors int) *pipeline.Summary {
	s := examples()[0]
	one := s.Series[0]
	one.Recent = slices.Repeat([]pipeline.Point{{Time: noon - 1e9, Actual: math.Pi, Forecast: band(math.E, math.Ln2, math.Ln10)}}, pipeline.RecentPoints)
	for i := range processors {
		one.Device = fmt.Sprint(i)
		s.Series = append(s.Series, one)
	}
	one.Kind = pipeline.GPUUtil
	s.Series = append(s.Series, one)
	return &s
}

func TestLargeHostsFit(t *testing.T) {
	for processors, fits := range map[int]bool{64: true, 1024: true, 2500: true, 10_000: false} {
		o := newOutbox(true)
		o.Watch(bigHost(processors), true)
		omitted, points := int(testutil.ToFloat64(o.omitted)), 0
		for at := time.Duration(0); len(o.queues[toTopic]) > 0; at += maxSpacing {
			for _, got := range drained(t, o, at) {
				if (omitted == 0) != fits || len(got.Series)+omitted != processors+2 {
					t.Fatalf("%d processors: %d series kept and %d omitted", processors, len(got.Series), omitted)
				}
				if got.Series[0].Device != "" || !slices.ContainsFunc(got.Series, func(s pipeline.SeriesSummary) bool { return s.Kind == pipeline.GPUUtil }) {
					t.Fatalf("%d processors crowd out the whole host or its GPU", processors)
				}
				for i := range got.Series {
					points += len(got.Series[i].Recent)
				}
			}
			if !fits {
				break
			}
		}
		if want := 2 + (processors+1)*pipeline.RecentPoints; fits && points != want {
			t.Errorf("%d processors: %d points came, want %d", processors, points, want)
		}
	}
}

// FuzzDecode checks that whatever is accepted can be written in both versions, and is read back the same.
func FuzzDecode(f *testing.F) {
	for _, line := range goldenLines(f, "v1.jsonl") {
		f.Add(line)
	}
	for _, line := range goldenLines(f, "v2.hex") {
		message, _ := hex.DecodeString(string(line))
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		var first, second reader
		if first.decode(message) != nil {
			return
		}
		written := appendJSON(nil, &first.summary, encode(&first.summary))
		if err := second.decode(written); err != nil || !json.Valid(written) {
			t.Fatalf("%s: %v", written, err)
		}
		if a, b := first.summary, second.summary; a.Host != b.Host || a.Time != b.Time || len(a.Series) != len(b.Series) {
			t.Fatalf("%+v is read as %+v", a, b)
		}
	})
}

// typical is a warm host with one series, after one more event.
func typical() *pipeline.Summary {
	s := bigHost(0)
	s.Series = s.Series[:1]
	series := &s.Series[0]
	irrational := band(10*math.Pi, 10*math.E, 20*math.Ln10)
	series.Next, series.Horizons[0].Band, series.Horizons[1].Band = irrational, irrational, irrational
	series.Accuracy = pipeline.Accuracy{Count: 1000, Error: math.Ln2, Baseline: math.Phi, Coverage: math.Pi / 4}
	series.Outlooks = []pipeline.Outlook{{Name: "mean_5m", Accuracy: series.Accuracy}, {Name: "mean_1h", Accuracy: series.Accuracy}}
	series.Recent = []pipeline.Point{{Time: noon, Actual: 41.2, Forecast: irrational}}
	return s
}

func BenchmarkDecode(b *testing.B) {
	message := encode(typical())
	var r reader
	b.ReportAllocs()
	for b.Loop() {
		if err := r.decode(message); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(len(message)), "bytes")
}
