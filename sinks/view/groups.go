package view

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"loadcast/pipeline"
)

// A group is held as a host is, but apart from the hosts, so that it is listed, counted or ranked with them nowhere.

// machines returns the known hosts among the names, in order, where a group's name stands for its members.
func (c *cluster) machines(names []string) []*host {
	if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "@") }) {
		return c.among(names)
	}
	named := make(map[string]bool, len(names))
	for _, name := range names {
		named[name] = true
	}
	return slices.DeleteFunc(slices.Clone(c.hosts), func(h *host) bool {
		return !named[h.name] && !named[pipeline.Cluster] && !slices.ContainsFunc(h.memberOf, func(group string) bool { return named[group] })
	})
}

// unmatched returns the names, once each, that stand for none of the hosts.
func unmatched(names []string, hosts iter.Seq[*host]) []string {
	unknown := []string{}
	if len(names) == 0 {
		return unknown
	}
	seen := make(map[string]bool, len(names))
	for h := range hosts {
		seen[h.name], seen[pipeline.Cluster] = true, true
		for _, group := range h.memberOf {
			seen[group] = true
		}
	}
	for _, name := range names {
		if !seen[name] {
			unknown, seen[name] = append(unknown, name), true
		}
	}
	return unknown
}

type groupList struct {
	envelope
	Groups []groupRow `json:"groups"`
}

type groupRow struct {
	Name string `json:"name"`
	freshness
	// Hosts counts its members, stale ones too.
	Hosts  int           `json:"hosts"`
	Series []groupSeries `json:"series"`
}

type groupSeries struct {
	identity
	Unit     string  `json:"unit,omitempty"`
	Capacity float64 `json:"capacity,omitempty"`
	Last     float64 `json:"last"`
	Stale    bool    `json:"stale"`
}

func (c *cluster) groupSeries(g *host, s *series) groupSeries {
	return groupSeries{identity(s.Series), s.Unit, g.fullScale(s), s.Last, c.stale(g, s)}
}

func (v *View) listGroups(q *query) (any, error) {
	list := &groupList{envelope{Complete: v.config.Loaded()}, []groupRow{}}
	err := q.read(v, func(c *cluster) {
		list.AsOf = utc(c.asOf)
		members := map[string]int{pipeline.Cluster: len(c.hosts)}
		for _, h := range c.hosts {
			for _, group := range h.memberOf {
				members[group]++
			}
		}
		for _, g := range c.groups {
			row := groupRow{Name: g.name, Hosts: members[g.name], freshness: c.hostFreshness(g)}
			for i := range g.series {
				row.Series = append(row.Series, c.groupSeries(g, &g.series[i]))
			}
			list.Groups = append(list.Groups, row)
		}
	})
	return list, err
}

func groupDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("loadcast_group_forecast"+name, help, append([]string{"kind", "group", "device", "measure"}, labels...), nil)
}

var (
	groupQuantileDesc = groupDesc("", "A quantile of a group's mean or peak over the coming span. Absent while stale.", "statistic", "span", "probability") // Prometheus keeps "quantile" for summaries
	groupLastDesc     = groupDesc("_last", "The newest value of the group's series. Absent while stale.")
	groupCapacityDesc = groupDesc("_capacity", "The value of the group's series at full use. Absent if unknown.")
	groupAgeDesc      = groupDesc("_age_seconds", "Time since the newest value of the group's series.")
)

// groupWeight is how many of a host's series make as many metrics as one of a group's.
const groupWeight = 4

// groupExport is what /metrics shows of one series of a group.
type groupExport struct {
	groupSeries
	age    float64
	bounds pipeline.Bounds
	ladder []pipeline.SpanForecast
}

// groupExports returns the groups' series, within a limit that matches the hosts', and the number left out.
func (c *cluster) groupExports() (exports []groupExport, omitted int) {
	for _, g := range c.groups {
		for i := range g.series {
			if len(exports)*groupWeight >= c.settings.MetricsSeries {
				omitted++
				continue
			}
			s := &g.series[i]
			exports = append(exports, groupExport{c.groupSeries(g, s), c.age(s.Time), s.Bounds, s.ladder})
		}
	}
	return exports, omitted
}

func (e *groupExport) collect(gauge func(*prometheus.Desc, float64, ...string)) {
	labels := []string{e.Kind.String(), e.Host, e.Device, e.Measure}
	gauge(groupAgeDesc, e.age, labels...)
	if e.Capacity > 0 {
		gauge(groupCapacityDesc, e.Capacity, labels...)
	}
	if e.Stale {
		return
	}
	gauge(groupLastDesc, e.Last, labels...)
	for i := range e.ladder {
		span := &e.ladder[i]
		quantiles := func(statistic string, d *pipeline.Distribution, levels ...float64) {
			for _, level := range levels {
				gauge(groupQuantileDesc, d.Quantile(level, e.bounds),
					append(slices.Clip(labels), statistic, spanName(length(span).Seconds()), strconv.FormatFloat(level, 'g', -1, 64))...)
			}
		}
		quantiles("mean", &span.Mean, 0.1, 0.5, 0.9)
		quantiles("peak", &span.Peak, 0.5, 0.95)
	}
}
