package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// friday is when the tests' series end: 15:30 on a Friday.
var friday = time.Date(2026, 2, 27, 15, 30, 0, 0, time.UTC)

const (
	day         = 24 * time.Hour
	fiveMinutes = 5 * time.Minute
)

// loadRows returns a host's rows for the span up to and including the time last.
func loadRows(host string, last time.Time, span, step time.Duration, load func(time.Time) float64) string {
	var rows strings.Builder
	for at := last.Add(-span); !at.After(last); at = at.Add(step) {
		fmt.Fprintf(&rows, "%d,%s,%v\n", at.Unix(), host, load(at))
	}
	return rows.String()
}

func always(load float64) func(time.Time) float64 { return func(time.Time) float64 { return load } }

// everyDay is 44 from 08:00 to 16:00, and else 4. weekdays is the same, but 4 all weekend.
func everyDay(at time.Time) float64 {
	if at.Hour() >= 8 && at.Hour() < 16 {
		return 44
	}
	return 4
}

func weekdays(at time.Time) float64 {
	if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
		return 4
	}
	return everyDay(at)
}

type curveRow struct {
	issued, start, end time.Time
	host, statistic    string
	quantiles          []float64
}

func parseCurves(t *testing.T, text string) (rows []curveRow) {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || !strings.HasPrefix(text, "time,kind,host,device,measure,statistic,start,end,q") {
		t.Fatalf("%v in:\n%s", err, text)
	}
	for _, record := range records[1:] {
		row := curveRow{host: record[2], statistic: record[5]}
		for column, to := range map[int]*time.Time{0: &row.issued, 6: &row.start, 7: &row.end} {
			if *to, err = time.Parse("2006-01-02T15:04:05Z", record[column]); err != nil {
				t.Fatal(err)
			}
		}
		for _, cell := range record[8:] {
			value, err := strconv.ParseFloat(cell, 64)
			if err != nil {
				t.Fatal(err)
			}
			row.quantiles = append(row.quantiles, value)
		}
		rows = append(rows, row)
	}
	return rows
}

// forecastLoads runs the command on rows of loads, and returns its output and its log.
func forecastLoads(t *testing.T, rows, flags string) (stdout, stderr string) {
	t.Helper()
	status, stdout, stderr := runOnFiles(t.Context(), append([]string{"forecast", saveTrace(t, "load.csv", loadHeader+rows)}, strings.Fields(flags)...)...)
	if status != 0 {
		t.Fatalf("status %d: %s", status, stderr)
	}
	return stdout, stderr
}

func curvesOf(t *testing.T, rows, flags string) []curveRow {
	t.Helper()
	stdout, _ := forecastLoads(t, rows, flags)
	return parseCurves(t, stdout)
}

func TestForecastKnowsWhatComesNext(t *testing.T) {
	daily, weekly := loadRows("a", friday, 56*day, fiveMinutes, everyDay), loadRows("a", friday, 56*day, fiveMinutes, weekdays)
	stepped := func(since time.Duration) string { // from 30% to 140% of 64 processors, 20 minutes into the series
		return loadRows("a", friday.Add(-10*time.Second), 20*time.Minute, 10*time.Second, always(19.2)) +
			loadRows("a", friday.Add(since), since, 10*time.Second, always(89.6))
	}
	glitch := loadRows("a", friday, 4*time.Hour, 10*time.Second, func(at time.Time) float64 {
		if at.Equal(friday.Add(-time.Hour)) {
			return math.MaxUint32
		}
		return 10
	})
	// The curves start at 15:35, so five more samples are busy.
	for name, c := range map[string]struct {
		rows, span         string
		mean, peak, within float64
	}{
		"the working day ends in the hour": {daily, "1h", (5*44 + 7*4) / 12.0, 44, 0.1},
		"and the evening is quiet":         {daily, "8h", (5*44 + 91*4) / 96.0, 44, 0.15},
		"and so is Saturday":               {weekly, "24h", (5*44 + 283*4) / 288.0, 44, 0.2},
		"a minute after a step":            {stepped(time.Minute), "5m", 89.6, 89.6, 0.2},
		"two minutes after a step":         {stepped(2 * time.Minute), "5m", 89.6, 89.6, 0.1},
		"an hour after a wild sample":      {glitch, "1h", 10, 10, 0.02},
	} {
		rows := curvesOf(t, c.rows, "--quantiles 0.5 --ahead "+c.span+" --step "+c.span)
		if len(rows) != 2 || math.Abs(rows[0].quantiles[0]/c.mean-1) > c.within || math.Abs(rows[1].quantiles[0]/c.peak-1) > c.within {
			t.Errorf("%s: got %v, want a mean of %.2f and a peak of %g", name, rows, c.mean, c.peak)
		}
	}
}

func TestForecastWritesOrderedQuantilesForEachStep(t *testing.T) {
	stdout, _ := forecastLoads(t, loadRows("=a", friday, 3*day, fiveMinutes, everyDay), "--ahead 7d --step 6h --quantiles 0.995,0.001,0.5,0.07")
	if !strings.Contains(stdout, ",end,q0.1,q7,q50,q99.5\n2026-02-27T15:35:00Z,cpu,'=a,,load,mean,") {
		t.Errorf("the output starts %.200s", stdout)
	}
	rows, end := parseCurves(t, stdout), friday.Add(fiveMinutes)
	if len(rows) != 2*28 {
		t.Fatalf("got %d rows", len(rows))
	}
	for i, row := range rows {
		start := end.Add(time.Duration(i/2) * 6 * time.Hour)
		if !row.issued.Equal(end) || !row.start.Equal(start) || row.end.Sub(start) != 6*time.Hour || row.statistic != []string{"mean", "peak"}[i%2] {
			t.Errorf("row %d is %v", i, row)
		}
		if !slices.IsSorted(row.quantiles) || row.quantiles[0] < 0 {
			t.Errorf("row %d has the quantiles %v", i, row.quantiles)
		}
		for j, mean := range rows[i/2*2].quantiles {
			if row.quantiles[j] < mean {
				t.Errorf("the peak %v is below its mean", row)
			}
		}
	}
}

func TestForecastEveryUsesOnlyTheSamplesBefore(t *testing.T) {
	const flags = "--ahead 2h"
	midnight := friday.Truncate(day)
	whole, _ := forecastLoads(t, loadRows("a", midnight.Add(day-fiveMinutes), 2*day-fiveMinutes, fiveMinutes, everyDay), flags+" --every 8h")
	want := ""
	for i := range 6 { // none at the first sample, and one just after the last
		span := time.Duration(i+1)*8*time.Hour - fiveMinutes
		part, _ := forecastLoads(t, loadRows("a", midnight.Add(span-day), span, fiveMinutes, everyDay), flags)
		if i > 0 {
			_, part, _ = strings.Cut(part, "\n")
		}
		want += part
	}
	if whole != want {
		t.Errorf("got:\n%s\nand from the input cut at each time:\n%s", whole, want)
	}
}

func TestForecastEveryCountsFromTheEpochAndSkipsStaleSeries(t *testing.T) {
	at := func(hours int) time.Time { return time.Unix(int64(490000+hours)*3600, 0) } // 490,000 is a multiple of 7
	rows := loadRows("early", at(8), 9*time.Hour, fiveMinutes, always(1)) + loadRows("late", at(15), 9*time.Hour, fiveMinutes, always(1)) +
		loadRows("late", at(7001), 2*time.Hour, fiveMinutes, always(1))
	var got []string
	stdout, stderr := forecastLoads(t, rows, "--every 7h --ahead 1h")
	for _, row := range parseCurves(t, stdout) {
		if row.statistic == "mean" {
			got = append(got, fmt.Sprint(row.issued.Sub(at(0)).Hours(), " ", row.host))
		}
	}
	if want := []string{"0 early", "7 early", "7 late", "14 late", "7000 late"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !strings.Contains(stderr, "stale") || !strings.Contains(stderr, "series=1 of=2 first_host=early") {
		t.Errorf("log: %s", stderr)
	}
}

func TestForecastIgnoresAWrongTime(t *testing.T) {
	clean := loadRows("a", friday, 5*time.Hour, fiveMinutes, everyDay) + loadRows("b", friday, 5*time.Hour, fiveMinutes, always(2))
	for _, flags := range []string{"--ahead 1h", "--ahead 1h --every 10m"} {
		want, _ := forecastLoads(t, clean, flags)
		for _, wrong := range []string{"4102444800,a,9\n", "4102444800,new,9\n", fmt.Sprintf("%d,a,9\n", friday.Add(day).Unix())} {
			if got, stderr := forecastLoads(t, wrong+clean, flags); got != want || !strings.Contains(stderr, "skipped 1 (clock_jump 1)") {
				t.Errorf("%s with %q: %d bytes, want %d; %s", flags, wrong, len(got), len(want), stderr)
			}
		}
	}
}

func TestForecastUsesTheLastSamplesAfterAPause(t *testing.T) {
	for name, c := range map[string]struct {
		rows string
		end  time.Time
	}{
		"held for confirmation": {
			loadRows("a", friday.Add(-10*time.Minute), time.Hour, time.Minute, always(1)) + loadRows("a", friday, time.Minute, time.Minute, always(1)),
			friday.Add(time.Minute),
		},
		"one a day": {loadRows("a", friday, 9*day, day, always(1)), friday.Add(day)},
		"only one":  {loadRows("a", friday, 0, day, always(1)), friday.Add(time.Second)},
	} {
		stdout, stderr := forecastLoads(t, c.rows, "--ahead 1h")
		if rows := parseCurves(t, stdout); len(rows) != 2 || !rows[0].issued.Equal(c.end) || !strings.Contains(stderr, "skipped 0") {
			t.Errorf("%s: got %v, want a curve at %v; %s", name, rows, c.end, stderr)
		}
	}
}

func TestForecastKeepsTheHostsInOrderOnAnyCores(t *testing.T) {
	var text strings.Builder
	writeLoads(&text, 200, 50)
	want, _ := forecastLoads(t, text.String(), "--ahead 1h")
	rows := parseCurves(t, want)
	if len(rows) != 400 || !slices.IsSortedFunc(rows, func(a, b curveRow) int { return strings.Compare(a.host, b.host) }) {
		t.Errorf("got %d rows, or not in the order of the input", len(rows))
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if got, _ := forecastLoads(t, text.String(), "--ahead 1h"); got != want {
		t.Error("one core gives other bytes")
	}
}

func TestForecastFollowsTheSitesClockIntoSummerTime(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	last := time.Date(2026, 3, 28, 22, 55, 0, 0, time.UTC) // the clocks go forward that night, so 08:00 becomes 06:00 UTC
	rows := loadRows("a", last, 14*day, fiveMinutes, func(at time.Time) float64 { return everyDay(at.In(berlin)) })
	setting := saveTrace(t, "site.yaml", "models: {timezone: Europe/Berlin}")
	for flags, want := range map[string]float64{"--timezone Europe/Berlin": 44, "--config " + setting: 44, "": 4} {
		row := curvesOf(t, rows, flags+" --quantiles 0.5")[2*7]
		if row.start.Hour() != 6 || math.Abs(row.quantiles[0]-want) > 5 {
			t.Errorf("%q: got %v, want %g", flags, row, want)
		}
	}
}

func TestForecastFindsTheQuietestWindow(t *testing.T) {
	rows := curvesOf(t, loadRows("a", friday, 14*day, fiveMinutes, func(at time.Time) float64 {
		if at.Hour() >= 2 && at.Hour() < 5 {
			return 3
		}
		return 30
	}), "--quietest 3h --quantiles 0.5")
	want := time.Date(2026, 2, 28, 2, 0, 0, 0, time.UTC)
	if len(rows) != 2 || rows[0].start.Sub(want).Abs() > 15*time.Minute || rows[0].end.Sub(rows[0].start) != 3*time.Hour || rows[0].quantiles[0] > 6 {
		t.Errorf("got %v, want a mean of 3 from %v", rows, want)
	}
}

func TestForecastSumsGroupsUpToTheTimeOfIssue(t *testing.T) {
	last := friday.Add(-fiveMinutes)
	rows := loadRows("gn1", last, 6*time.Hour, fiveMinutes, always(3)) + loadRows("gn2", last, 6*time.Hour, fiveMinutes, always(4)) +
		loadRows("cn1", last, 6*time.Hour, fiveMinutes, always(50))
	flags := "--ahead 1h --quantiles 0.5 --config " + saveTrace(t, "site.yaml", `groups: [{name: gpus, hosts: ["gn*"]}]`)
	for flags, times := range map[string]int{flags: 1, flags + " --every 1h": 6} {
		curves := curvesOf(t, rows, flags)
		if len(curves) != times*8 {
			t.Fatalf("%s: got %v", flags, curves)
		}
		for i := 6; i < len(curves); i += 8 {
			if curves[i].host != "@gpus" || math.Abs(curves[i].quantiles[0]-7) > 0.2 {
				t.Errorf("%s: got %v, want 7 for @gpus", flags, curves[i])
			}
		}
	}
}

func TestForecastPlotsGroupsFirstAndNamesAsText(t *testing.T) {
	var rows strings.Builder
	rows.WriteString("time,host,metric,value,capacity\n")
	for minute := range 90 {
		for host := range 45 {
			if host > 0 || minute < 5 {
				fmt.Fprintf(&rows, "%d,<script>%d,memory_used,%d,8e9\n", friday.Unix()+60*int64(minute), host, 4e9+minute%7*1e8)
			}
		}
	}
	path, config := saveTrace(t, "page.html", ""), saveTrace(t, "site.yaml", "groups: [{name: cluster}]")
	status, stdout, stderr := runOnFiles(t.Context(), "forecast", saveTrace(t, "memory.csv", rows.String()),
		"--html", path, "--out", "-", "--config", config, "--ahead", "1h", "--step", "5m", "--timezone", "Asia/Tokyo")
	saved, err := os.ReadFile(path)
	if status != 0 || err != nil || len(parseCurves(t, stdout)) != 45*24 {
		t.Fatalf("status %d, %v: %s", status, err, stderr)
	}
	page := string(saved)
	for _, want := range []string{
		"The 1 h after Saturday 28 February 2026, 02:00, in steps of 5 min", "Asia/Tokyo", "The first 40 of 45 series", "stale: 1.",
		"quietest 10 min", ">8 GB<", ">02:30<", "&lt;script&gt;1<",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if _, sections, _ := strings.Cut(page, "<bdi>"); !strings.HasPrefix(sections, "@cluster<") || strings.Count(page, "<section") != 40 {
		t.Errorf("the page has %d series, from %.20s", strings.Count(page, "<section"), sections)
	}
	for _, bad := range []string{"<script", "NaN", "ZgotmplZ", "https:"} {
		if strings.Contains(page, bad) {
			t.Errorf("the page holds %q", bad)
		}
	}
}

func TestForecastRefusals(t *testing.T) {
	content := loadHeader + loadRows("a", friday, time.Hour, time.Minute, always(1))
	trace := saveTrace(t, "load.csv", content)
	for flags, want := range map[string]string{
		"--ahead 8d":               "seven days",
		"--ahead -1h":              `ahead is "-1h"`,
		"--ahead=":                 "--ahead is empty",
		"--step 0":                 `step is "0"`,
		"--step 7h":                "not a whole number of steps",
		"--ahead 7d --step 1s":     "too many",
		"--quantiles 0.5,95":       `quantile "95"`,
		"--quantiles NaN":          `quantile "NaN"`,
		"--every soon":             `every is "soon"`,
		"--every 1ms":              "too often",
		"--quietest 2d":            "does not fit",
		"--quietest 1h --every 1h": "cannot go with --every",
		"--timezone Mars/Olympus":  "Mars/Olympus",
		"--ahead 24":               "no unit",
		"--html - --out -":         "both be standard output",
		"--out plots.HTML":         "use --html plots.HTML",
		"--html " + trace:          "choose another name",
		"--out " + trace:           "choose another name",
		"--out curve.lp":           "no line protocol form",
	} {
		status, stdout, stderr := runOnFiles(t.Context(), append([]string{"forecast", trace}, strings.Fields(flags)...)...)
		if status != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, output %q, error %q", flags, status, stdout, stderr)
		}
	}
	if kept, _ := os.ReadFile(trace); string(kept) != content {
		t.Error("the input was replaced")
	}
}

// The guide's commands run on the series that it describes, and the first gives about the rows that it shows.
func TestLookingAheadGuide(t *testing.T) {
	page := manual(t)["../../docs/guides/looking-ahead.md"]
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"load.csv":      loadHeader + loadRows("cn017", friday.Add(-35*time.Minute), 21*day, fiveMinutes, weekdays),
		"loadcast.yaml": codeBlocks(page, "yaml")[0],
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var outputs []string
	for line := range strings.Lines(strings.Join(codeBlocks(page, "sh"), "")) {
		if words := strings.Fields(line); slices.Contains(words, "load.csv") {
			status, stdout, stderr := runOnFiles(t.Context(), words[1:]...)
			if outputs = append(outputs, stdout); status != 0 || strings.Contains(stderr, "WARN") {
				t.Errorf("%s: status %d: %s", line, status, stderr)
			}
		}
	}
	got, want := parseCurves(t, outputs[0]), parseCurves(t, codeBlocks(page, "csv")[0])
	if !slices.EqualFunc(got, want, func(a, b curveRow) bool {
		return a.start.Equal(b.start) && a.statistic == b.statistic &&
			slices.EqualFunc(a.quantiles, b.quantiles, func(x, y float64) bool { return math.Abs(x-y) < 4 })
	}) {
		t.Errorf("the guide's first command gives:\n%s", outputs[0])
	}
}

func TestAPageAloneLeavesTheRowsOut(t *testing.T) {
	trace := saveTrace(t, "load.csv", "time,host,load\n1798188000,a,1\n1798188060,a,2\n")
	status, stdout, stderr := runOnFiles(t.Context(), "forecast", trace, "--html", "-")
	if status != 0 || !strings.HasPrefix(strings.ToLower(stdout), "<!doctype html>") {
		t.Errorf("status %d, output %.80q, error %q", status, stdout, stderr)
	}
}
