package view

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"loadcast/internal/ranking"
	"loadcast/pipeline"
)

func seriesDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("loadcast_forecast"+name, help, append([]string{"kind", "host", "device", "measure"}, labels...), nil)
}

var (
	bandDescs = [...]*prometheus.Desc{
		seriesDesc("", "Forecast of the next sample, the mean over a horizon, or a GPU's remaining idle seconds. Absent while stale.", "horizon"),
		seriesDesc("_lower", "Lower end of the forecast's interval.", "horizon"),
		seriesDesc("_upper", "Upper end of the forecast's interval.", "horizon"),
	}
	ageDesc      = seriesDesc("_age_seconds", "Time since the series' newest event.")
	warmDesc     = seriesDesc("_warm", "1 once the series has enough history to rely on.")
	capacityDesc = seriesDesc("_capacity", "The host's processors for a CPU series, or the full scale of a metric. Absent if unknown.")
	skillDesc    = seriesDesc("_skill", "1 minus the recent error divided by the baseline's. Absent while stale.")
	coverageDesc = seriesDesc("_coverage_ratio", "Share of recent actuals inside their interval. Absent while stale.")

	omittedDesc = prometheus.NewDesc("loadcast_view_omitted_series", "Series left out of these metrics by http.metrics_series.", nil, nil)
	hostsDesc   = prometheus.NewDesc("loadcast_view_hosts", "Hosts in the whole cluster.", []string{"status"}, nil)
	firingDesc  = prometheus.NewDesc("loadcast_view_firing_alerts", "Alerts that fire in the whole cluster.", nil, nil)
)

func (v *View) metricsHandler() http.Handler {
	own := prometheus.NewRegistry()
	if !v.config.Settings.MetricsOnly {
		own.MustRegister(collector{v})
	}
	return promhttp.HandlerFor(prometheus.Gatherers{v.config.Gatherer, own},
		promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: 8})
}

// onlyMetrics keeps those of the routes that need no hosts.
func (v *View) onlyMetrics(all *http.ServeMux) *http.ServeMux {
	mux := http.NewServeMux()
	for _, path := range []string{"/metrics", "/healthz", "/readyz"} {
		mux.Handle(path, all)
	}
	mux.Handle("/", v.guard(func(*query) (any, error) {
		return nil, fail(http.StatusNotFound, "this worker has no API, since http.metrics_only is set; ask a loadcast serve")
	}))
	return mux
}

// collector is unchecked: it describes nothing in advance.
type collector struct{ *View }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (v collector) Collect(out chan<- prometheus.Metric) {
	var forecasts []forecast
	var counts hostCounts
	var groups []groupExport
	var omitted int
	v.read(func(c *cluster) {
		groups, omitted = c.groupExports()
		for _, g := range c.groups {
			counts.Firing += g.firing()
		}
		for _, h := range c.hosts {
			counts.add(c.hostFreshness(h), h.firing())
		}
		for priority := range lowestPriority + 1 {
			for h, s := range new(selection).all(c) {
				if exportPriority(s) != priority {
					continue
				}
				if len(forecasts) < c.settings.MetricsSeries {
					forecasts = append(forecasts, c.forecast(h, s, defaultDuration, false))
				} else {
					omitted++
				}
			}
		}
	})
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	gauge(omittedDesc, float64(omitted))
	gauge(firingDesc, float64(counts.Firing))
	gauge(hostsDesc, float64(counts.Warm), "warm")
	gauge(hostsDesc, float64(counts.Warming), "warming")
	gauge(hostsDesc, float64(counts.Stale), "stale")
	for i := range forecasts {
		forecasts[i].collect(gauge)
	}
	for i := range groups {
		groups[i].collect(gauge)
	}
}

const lowestPriority = 2

// exportPriority says which series are exported first when http.metrics_series leaves no room for all. Single
// processors and named metrics are the most numerous, and must not crowd out a host's load.
func exportPriority(s *series) int {
	switch {
	case s.Kind == pipeline.Metric:
		return lowestPriority
	case s.Kind == pipeline.CPU && s.Device != "":
		return 1
	}
	return 0
}

func (f *forecast) collect(gauge func(*prometheus.Desc, float64, ...string)) {
	labels := []string{f.Kind.String(), f.Host, f.Device, f.Measure}
	band := func(horizon string, b ranking.Band) {
		for i, value := range [...]float64{b.Value, b.Lower, b.Upper} {
			gauge(bandDescs[i], value, append(slices.Clip(labels), horizon)...)
		}
	}
	warm := 0.0
	if f.Warm {
		warm = 1
	}
	gauge(ageDesc, f.AgeSeconds, labels...)
	gauge(warmDesc, warm, labels...)
	if f.Capacity > 0 {
		gauge(capacityDesc, f.Capacity, labels...)
	}
	if f.Stale {
		return
	}
	if f.Idle != nil {
		band("remaining", f.Idle.RemainingSeconds)
	} else if f.Next != nil {
		band("next", *f.Next)
	}
	for _, h := range f.Horizons {
		band(spanName(h.SpanSeconds), h.Band)
	}
	if f.Accuracy.Skill != nil {
		gauge(skillDesc, *f.Accuracy.Skill, labels...)
	}
	if f.Accuracy.Coverage != nil {
		gauge(coverageDesc, *f.Accuracy.Coverage, labels...)
	}
}

// hostCounts counts hosts by status, and their alerts.
type hostCounts struct {
	Warm    int `json:"warm"`
	Warming int `json:"warming"`
	Stale   int `json:"stale"`
	Firing  int `json:"firing"`
}

func (c *hostCounts) add(f freshness, firing int) {
	switch {
	case f.Stale:
		c.Stale++
	case f.Warm:
		c.Warm++
	default:
		c.Warming++
	}
	c.Firing += firing
}

func (h *host) firing() (count int) {
	for i := range h.alerts {
		if h.alerts[i].Firing() {
			count++
		}
	}
	return count
}
