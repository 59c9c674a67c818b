package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/google/go-cmp/cmp"

	"loadcast/pipeline"
)

func requests(estimates ...pipeline.Estimate) pipeline.SeriesSummary {
	return pipeline.SeriesSummary{Series: pipeline.Series{Kind: pipeline.IO}, Model: "median", Estimates: estimates}
}

// mixedCluster has a series of every kind, read five seconds after its events.
func mixedCluster(t testing.TB, changes ...func(*Config)) *fixture {
	f := newFixture(t, changes...)
	f.report("cn10", 64, sampled(pipeline.CPU, "", "load", 8, 16, 32), sampled(pipeline.CPU, "0", "percent", 1, 1, 1))
	f.report("cn9", 0, requests(pipeline.Estimate{Op: pipeline.Read, Size: 4096, Count: 9, Band: band(0.5)}), sampled(pipeline.Disk, "sda", "", 1, 1, 1))
	f.report("gn1", 0, idleGPU("0", noon.Add(-95*time.Second)), busyGPU("1"), sampled(pipeline.GPUUtil, "0", "", 0, 10, 20))
	f.now = noon.Add(5 * time.Second)
	return f
}

func TestForecasts(t *testing.T) {
	f := mixedCluster(t)
	f.expect("GET /api/v1/forecasts?host=cn10&limit=1", "as_of", `"2026-12-25T12:00:05Z"`, "complete", "true", "forecasts", `[{
		"kind": "cpu", "host": "cn10", "measure": "load", "time": "2026-12-25T12:00:00Z", "age_seconds": 5, "stale": false,
		"warm": true, "model": "auto", "leader": "ar", "step_seconds": 10, "capacity": 64, "last": 8,
		"next": {"value": 8, "lower": 4, "upper": 16},
		"horizons": [{"span_seconds": 300, "value": 16, "lower": 8, "upper": 32}, {"span_seconds": 3600, "value": 32, "lower": 16, "upper": 64}],
		"accuracy": {"count": 100, "error": 3, "baseline_error": 4, "skill": 0.25, "coverage": 0.8}}]`)
	// With S(t) = 1/t, a period of 100 s lasts 300 s more with the chance 100/400, and its median length is 200 s.
	f.expect("GET /api/v1/forecasts?kind=gpu_idle", "forecasts.next.value", "[2, null]", "forecasts.idle",
		`[{"elapsed_seconds": 100, "chance": 0.25, "remaining_seconds": {"value": 100, "lower": 11.1111, "upper": 900}}, null]`)
	f.expect("GET /api/v1/forecasts?kind=gpu_idle&duration=100", "forecasts.idle.chance", "[0.5, null]")
	f.expect("GET /api/v1/forecasts?kind=io&kind=gpu_util", "forecasts.host", `["cn9", "gn1"]`,
		"forecasts.warm", "[false, true]", "forecasts.next.value", "[null, 0]", "forecasts.estimates.size", "[[4096], null]")
	f.expect("GET /api/v1/forecasts?host=cn10&host=nobody&host=cn9&host=cn10", "forecasts.host", `["cn9", "cn9", "cn10", "cn10"]`)
}

func TestPagesStayWholeWhileHostsComeAndGo(t *testing.T) {
	f := mixedCluster(t)
	var got []string
	for cursor, page := "", 0; ; page++ {
		answer := f.json("GET /api/v1/forecasts?limit=3&cursor="+cursor, "")
		for _, row := range pick(answer, "forecasts").([]any) {
			got = append(got, fmt.Sprint(pick(row, "host"), " ", pick(row, "kind"), " ", pick(row, "device")))
		}
		f.report(fmt.Sprint("a", page), 0, load(1))
		f.report("cn9", 0)
		if cursor, _ = pick(answer, "next_cursor").(string); cursor == "" {
			break
		}
	}
	want := []string{"cn9 io <nil>", "cn9 disk sda", "cn10 cpu <nil>", "cn10 cpu 0", "gn1 gpu_idle 0", "gn1 gpu_idle 1", "gn1 gpu_util 0"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestArrow(t *testing.T) {
	f := mixedCluster(t)
	response := f.send("GET /api/v1/forecasts?host=cn10&host=gn1&limit=3", "", "Accept", arrowType)
	reader, err := ipc.NewReader(response.Body)
	f.must(err)
	defer reader.Release()
	if !reader.Next() {
		t.Fatal(reader.Err())
	}
	record := reader.Record()
	for name, want := range map[string]string{
		"host": `["cn10" "cn10" "gn1"]`, "device": `["" "0" "0"]`, "age_seconds": "[5 5 5]", "stale": "[false false false]",
		"next_upper": "[16 2 4]", "mean_5m": "[16 1 (null)]", "mean_1h_lower": "[16 0.5 (null)]", "capacity": "[64 (null) (null)]",
		"idle_chance": "[(null) (null) 0.25]", "idle_remaining_seconds": "[(null) (null) 100]", "skill": "[0.25 0.25 (null)]",
	} {
		if got := fmt.Sprint(record.Column(record.Schema().FieldIndices(name)[0])); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	cursor, _ := reader.Schema().Metadata().GetValue("next_cursor")
	f.expect("GET /api/v1/forecasts?cursor="+cursor, "forecasts.device", `["1", "0"]`)
	if _, err := ipc.NewReader(f.send("GET /api/v1/forecasts?format=arrow&host=nobody", "").Body); err != nil {
		t.Errorf("an empty page: %v", err)
	}
}

func TestEstimate(t *testing.T) {
	f := newFixture(t)
	f.report("a", 0, requests(
		pipeline.Estimate{Op: pipeline.Read, Size: 1000, Count: 5, Band: band(1)},
		pipeline.Estimate{Op: pipeline.Read, Size: 5000, Count: 2, Band: band(3)},
		pipeline.Estimate{Op: pipeline.Write, Size: 0, Count: 1, Band: band(0)},
	))
	f.report("b", 0, requests(pipeline.Estimate{Op: pipeline.Read, Size: 1, Count: 1, Band: band(1)}))
	const ask = "GET /api/v1/io/estimate?host=a&op="
	f.expect(ask+"read&size=1000", "duration_seconds.value", "1", "basis", `"seen"`, "count", "5", "warm", "false")
	f.expect(ask+"read&size=2000", "duration_seconds", `{"value": 1.5, "lower": 0.75, "upper": 3}`, "basis", `"interpolated"`, "count", "7")
	f.expect(ask+"read&size=0", "duration_seconds.value", "1", "basis", `"extrapolated"`)
	f.expect(ask+"read&size=10000", "duration_seconds", `{"value": 6, "lower": 1.5, "upper": 12}`, "basis", `"extrapolated"`)
	f.expect(ask+"write&size=1000", "duration_seconds.value", "0", "count", "1")
	f.expectStatus("GET /api/v1/io/estimate?host=b&op=write&size=1", 404, "no write by host")
	f.expectStatus("GET /api/v1/io/estimate?host=c&op=read&size=1", 404, "no read by host")
	f.now = noon.Add(30 * time.Minute)
	f.expect(ask+"read&size=1000", "stale", "true", "age_seconds", "1800")
}

func TestAccuracy(t *testing.T) {
	f := newFixture(t)
	for host, accuracy := range map[string]pipeline.Accuracy{
		"a": {Count: 9, Error: 1, Baseline: 2, Coverage: 1}, "b": {Count: 9, Error: 900, Baseline: 1000, Coverage: 0.5},
		"c": {Count: 9, Error: 50, Baseline: 1, Coverage: 0.5}, "flat": {Count: 9, Coverage: 1}, "new": {},
	} {
		s := load(1)
		s.Accuracy, s.Outlooks = accuracy, []pipeline.Outlook{{Name: "mean_5m", Accuracy: accuracy}}
		f.report(host, 0, s)
	}
	f.Update(summary("stale", noon.Add(-time.Hour), 0, load(1)))
	f.expect("GET /api/v1/accuracy", "series.accuracy.skill", "[0.5, 0.1, -49, null, null, 0.25]")
	f.expect("GET /api/v1/accuracy?limit=1", "series.outlooks.mean_5m.skill", "[0.5]", "kinds", `[{
		"kind": "cpu", "series": 4, "median_skill": 0.1, "mean_coverage": 0.75, "leaders": {"ar": 5},
		"outlooks": {"mean_5m": {"series": 4, "median_skill": 0.1, "mean_coverage": 0.75}}}]`)
}

func TestAlerts(t *testing.T) {
	f := newFixture(t)
	at := func(minutes int) int64 { return noon.Add(time.Duration(minutes) * time.Minute).UnixNano() }
	a, b := summary("a", noon, 0, load(1)), summary("b", noon.Add(-time.Hour), 0, load(1))
	a.Alerts = []pipeline.Alert{
		{Series: a.Series[0].Series, Rule: pipeline.LowCoverage, Start: at(-9), End: at(-1), Value: 0.4, Limit: 0.5},
		{Series: a.Series[0].Series, Rule: pipeline.ErrorRise, Start: at(-8), Value: 3, Limit: 2},
	}
	b.Alerts = []pipeline.Alert{{Series: pipeline.Series{Host: "b"}, Rule: pipeline.HostSilent, Start: at(-5), Value: 300}}
	f.Update(a)
	f.Update(b)
	f.expect("GET /api/v1/alerts", "alerts.rule", `["host_silent", "error_rise", "low_coverage"]`, "alerts.kind", `[null, "cpu", "cpu"]`,
		"alerts.end", `[null, null, "2026-12-25T11:59:00Z"]`, "alerts.stale", "[true, false, false]")
	f.expect("GET /api/v1/alerts?limit=1", "alerts.host", `["b"]`, "firing", "2", "resolved", "1")
	f.expect("GET /api/v1/alerts?kind=cpu&state=firing", "alerts.summary", `["the forecast error is 3.0 times its norm"]`)
	f.expect("GET /api/v1/alerts?host=b&state=resolved", "alerts", "[]")

	cluster := summary(pipeline.Cluster, noon, 0, load(2))
	cluster.Group, cluster.Alerts = true, []pipeline.Alert{{
		Series: pipeline.Series{Host: pipeline.Cluster, Group: true}, Rule: pipeline.ForecastsUnreliable, Start: at(-20),
		Value: 3, Latest: 2, HasLatest: true, Incident: pipeline.Incident{Hosts: "a\nb\n", Among: 9, Shared: "cpu load"},
	}}
	f.Update(cluster)
	f.expect("GET /api/v1/alerts?order=worst", "alerts.severity", `["page", "warning", "info", "info"]`, "alerts.latest", "[2, 300, 3, 0.4]")
	f.expect("GET /api/v1/alerts?severity=warning", "alerts.host", `["b", "@cluster"]`, "alerts.stale", "[true, false]")
	f.expect("GET /api/v1/alerts?rule=forecasts_unreliable", "alerts.hosts", `[["a", "b"]]`, "alerts.shared", `["cpu load"]`)
}

func TestMetrics(t *testing.T) {
	f := mixedCluster(t, func(c *Config) { c.Settings.MetricsSeries = 7 })
	f.Update(summary("old\"\\x", noon.Add(-time.Hour), 0, load(1)))
	text := f.send("GET /metrics", "").Body.String()
	for _, want := range []string{
		`loadcast_forecast{device="",horizon="next",host="cn10",kind="cpu",measure="load"} 8`,
		`loadcast_forecast_upper{device="",horizon="1h",host="cn10",kind="cpu",measure="load"} 64`,
		`loadcast_forecast{device="0",horizon="remaining",host="gn1",kind="gpu_idle",measure=""} 100`,
		`loadcast_forecast_warm{device="",host="cn9",kind="io",measure=""} 0`,
		`loadcast_forecast_age_seconds{device="",host="old\"\\x",kind="cpu",measure="load"} 3605`,
		`loadcast_view_hosts{status="stale"} 1`,
		`loadcast_view_omitted_series 1`,
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("no line %s", want)
		}
	}
	if strings.Contains(text, `measure="percent"`) || strings.Count(text, `host="old`) != 2 {
		t.Errorf("the single processor, or a stale forecast, is exported:\n%s", text)
	}
}

func TestBadParameters(t *testing.T) {
	f := mixedCluster(t)
	for target, want := range map[string]string{
		"forecasts?kind=gpu":                  "use cpu, io, gpu_idle, gpu_util, disk or metric",
		"forecasts?hots=a":                    `unknown parameter \"hots\"; use host,`,
		"quantile?host=cn9&kind=cpu&mesure=x": "device, kind, measure",
		"forecasts?limit=0&cursor=x":          "from 1 to 100000. cursor is",
		"forecasts?limit=1&limit=2":           "more than once",
		"forecasts?host=%zz":                  "invalid URL escape",
		"forecasts?format=arrow&history=true": "JSON only",
		"rank?duration=NaN":                   "such as 90s",
		"rank?duration=-5m":                   "such as 90s",
		"rank?cpus=4":                         "unknown parameter",
		"rank?resource=io":                    "cpu or gpu",
		"io/estimate?host=cn9":                "op is required. size is required",
	} {
		f.expectStatus("GET /api/v1/"+target, 400, want)
	}
}

func TestOpenAPIListsExactlyTheRoutesAndParameters(t *testing.T) {
	f := mixedCluster(t)
	spec, err := specification()
	f.must(err)
	guarded := map[string]bool{}
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			line := method + " " + path
			if operation.Security != nil {
				f.expectStatus(line, 200, "ok")
				continue
			}
			if guarded[line] = true; !strings.HasPrefix(path, "/api/") {
				continue
			}
			var documented []string
			for _, parameter := range slices.Concat(item.Parameters, operation.Parameters) {
				documented = append(documented, parameter.Value.Name)
			}
			_, list, _ := strings.Cut(strings.TrimRight(f.send(line+"?nonsense=1", "").Body.String(), "\"}\n"), "; use ")
			if diff := cmp.Diff(slices.Sorted(slices.Values(documented)), slices.Sorted(strings.SplitSeq(list, ", "))); diff != "" {
				t.Errorf("%s (-documented +accepted):\n%s", line, diff)
			}
		}
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(guarded)), slices.Sorted(maps.Keys(f.routes()))); diff != "" {
		t.Errorf("(-documented +served):\n%s", diff)
	}
	f.expectStatus("GET /api/v1/openapi.yaml", 200, "openapi: 3.0")
}

func FuzzQuery(f *testing.F) {
	for _, seed := range []string{"host=cn10&kind=cpu&limit=1&history=true", "duration=1h&resource=gpu&as_of=newest", "host=cn9&op=read&size=7", "cursor=e30", "search=is:stale&sort=load&offset=9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		if strings.ContainsFunc(query, func(r rune) bool { return r <= ' ' || r >= 0x7f || r == '#' }) {
			return // not a request line
		}
		fixture := mixedCluster(t)
		for _, path := range []string{
			"/api/v1/forecasts", "/api/v1/rank", "/api/v1/io/estimate", "/api/v1/accuracy", "/api/v1/alerts",
			"/dashboard/overview", "/dashboard/alerts", "/dashboard/gpus", "/dashboard/accuracy", "/dashboard/host",
		} {
			if response := fixture.send("GET "+path+"?"+query, ""); response.Code >= 500 {
				t.Errorf("%s: %s", path, response.Body)
			}
		}
	})
}
