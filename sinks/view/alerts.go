package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loadcast/pipeline"
)

type alertList struct {
	envelope
	// Firing and Resolved count what the filters select, before the limit.
	Firing   int     `json:"firing"`
	Resolved int     `json:"resolved"`
	Alerts   []alert `json:"alerts"`
}

type alert struct {
	// Kind is absent from an alert about the whole host.
	Kind    string `json:"kind,omitempty"`
	Host    string `json:"host"`
	Device  string `json:"device,omitempty"`
	Measure string `json:"measure,omitempty"`
	freshness
	Rule    pipeline.Rule `json:"rule"`
	State   string        `json:"state"`
	Start   time.Time     `json:"start"`
	End     time.Time     `json:"end,omitzero"`
	Value   float64       `json:"value"`
	Limit   float64       `json:"limit"`
	Summary string        `json:"summary"`

	Severity string    `json:"severity"`
	Latest   float64   `json:"latest"`
	Expected time.Time `json:"expected,omitzero"`
	Hosts    []string  `json:"hosts,omitempty"`
	Among    int       `json:"among,omitzero"`
	Shared   string    `json:"shared,omitzero"`
}

func (v *View) alerts(q *query) (any, error) {
	wanted, state, limit := q.filter(), q.choice("state", "any", "firing", "resolved"), q.limit(1000)
	least, _ := pipeline.ParseSeverity(q.choice("severity", "info", "warning", "page"))
	rules, order := q.rules(), latestFirst
	if q.choice("order", "latest", "worst") == "worst" {
		order = compareAlerts
	}
	selected := func(a *pipeline.Alert) bool {
		_, now := a.Change()
		if a.Rule.OfHost() && len(wanted.kinds)+len(wanted.measures) > 0 {
			return false
		}
		return (state == "any" || state == now) && wanted.allows(a.Series) && a.Rule.Severity() >= least &&
			(len(rules) == 0 || slices.Contains(rules, a.Rule))
	}
	list := &alertList{envelope: envelope{Complete: v.config.Loaded()}}
	err := q.read(v, func(c *cluster) {
		hosts := c.among(wanted.hosts)
		if len(wanted.hosts) == 0 {
			hosts = slices.Concat(c.groups, hosts)
		}
		var found []*pipeline.Alert
		for _, h := range hosts {
			for i := range h.alerts {
				if a := &h.alerts[i]; selected(a) {
					found = append(found, a)
				}
			}
		}
		slices.SortStableFunc(found, order)
		resolved := countAlerts(found)["resolved"]
		list.AsOf, list.Firing, list.Resolved = utc(c.asOf), len(found)-resolved, resolved
		list.Alerts = firstRows(found, limit, c.alert)
	})
	return list, err
}

// rules returns the rules asked for; none means all.
func (q *query) rules() (rules []pipeline.Rule) {
	for _, name := range q.list("rule") {
		if rules = append(rules, pipeline.Rule(name)); !slices.Contains(pipeline.Rules(), pipeline.Rule(name)) {
			q.refuse("rule", name, fmt.Sprint("one of ", pipeline.Rules()))
		}
	}
	return rules
}

// latestFirst puts alerts that fire before those that are resolved, and within each the latest change first.
func latestFirst(a, b *pipeline.Alert) int {
	return cmp.Or(firingFirst(a, b), cmp.Compare(max(b.Start, b.End), max(a.Start, a.End)))
}

// compareAlerts puts the worst first: those that fire, then by severity, then by rule, then the latest change. It
// reads no present figure, so a list does not reshuffle from second to second.
func compareAlerts(a, b *pipeline.Alert) int {
	if order := cmp.Or(firingFirst(a, b), cmp.Compare(b.Rule.Severity(), a.Rule.Severity())); order != 0 {
		return order
	}
	if a.Firing() && a.Rule != b.Rule {
		return cmp.Compare(slices.Index(rulesWorstFirst, a.Rule), slices.Index(rulesWorstFirst, b.Rule))
	}
	if order := latestFirst(a, b); order != 0 {
		return order
	}
	return cmp.Or(compareNames(a.Host, b.Host), compareSeries(a.Series, b.Series), cmp.Compare(a.Rule, b.Rule))
}

var rulesWorstFirst = pipeline.Rules()

func firingFirst(a, b *pipeline.Alert) int {
	switch {
	case a.Firing() == b.Firing():
		return 0
	case a.Firing():
		return -1
	}
	return 1
}

func (c *cluster) alert(a *pipeline.Alert) alert {
	_, state := a.Change()
	row := alert{
		Host: a.Host, Rule: a.Rule, State: state, Start: utc(a.Start), Value: a.Value, Limit: a.Limit, Summary: a.Describe(),
		Severity: a.Rule.Severity().String(), Latest: a.Present(),
		Hosts: a.Incident.HostNames(), Among: a.Incident.Among, Shared: a.Incident.Shared,
	}
	if a.Expected != 0 {
		row.Expected = utc(a.Expected)
	}
	if !a.Firing() {
		row.End = utc(a.End)
	}
	h := c.byName[a.Host]
	row.freshness = c.hostFreshness(h)
	if !a.Rule.OfHost() {
		row.Kind, row.Device, row.Measure = a.Kind.String(), a.Device, a.Measure
		if s := h.find(a.Kind, a.Device, a.Measure); s != nil {
			row.freshness = c.freshness(h, s)
		}
	}
	return row
}
