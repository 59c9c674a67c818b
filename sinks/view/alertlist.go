package view

import (
	"slices"

	"loadcast/pipeline"
)

// alertCounts counts those that fire by their severity, and the others as "resolved".
type alertCounts map[string]int

func standing(a *pipeline.Alert) string {
	if a.Firing() {
		return a.Rule.Severity().String()
	}
	return "resolved"
}

// alertsPage lists alerts for the dashboard, worst first.
type alertsPage struct {
	status
	listing[alert]
	// Found counts what the search finds, whichever standing is listed.
	Found alertCounts `json:"found"`
}

func (v *View) alertsPage(q *query) (any, error) {
	p := new(alertsPage)
	wanted, show, offset := q.search(), q.choice("show", "all", "page", "warning", "info", "resolved"), q.offset()
	return p, v.readPage(q, &p.status, func(c *cluster) {
		found := c.findAlerts(wanted)
		p.Found = countAlerts(found)
		found = slices.DeleteFunc(found, func(a *pipeline.Alert) bool { return show != "all" && show != standing(a) })
		slices.SortFunc(found, compareAlerts)
		p.listing = listPage(found, offset, c.alert)
	})
}

// alertsDigest is the head of the list, for a page that links to the rest.
type alertsDigest struct {
	Found alertCounts `json:"found"`
	// Worst holds only alerts that fire.
	Worst []alert `json:"worst"`
}

const digestRows = 5

func (c *cluster) digestAlerts(wanted *search) alertsDigest {
	found := c.findAlerts(wanted)
	counts := countAlerts(found)
	found = slices.DeleteFunc(found, func(a *pipeline.Alert) bool { return !a.Firing() })
	slices.SortFunc(found, compareAlerts)
	return alertsDigest{counts, firstRows(found, digestRows, c.alert)}
}

func countAlerts(alerts []*pipeline.Alert) alertCounts {
	counts := alertCounts{}
	for _, a := range alerts {
		counts[standing(a)]++
	}
	return counts
}

// findAlerts searches the alerts of hosts and groups. An incident also belongs to each host that it lists.
func (c *cluster) findAlerts(wanted *search) (found []*pipeline.Alert) {
	add := func(h *host, a *pipeline.Alert) {
		// The texts are written only if the host's name is not enough.
		if wanted.matches(c, h) || wanted.matches(c, h, alertTexts(a)...) {
			found = append(found, a)
		}
	}
	hosts := c.machines(wanted.within)
	listed := func(name string) bool {
		_, among := slices.BinarySearchFunc(hosts, name, func(h *host, name string) int { return compareNames(h.name, name) })
		return among
	}
	for _, g := range c.groups {
		whole := len(wanted.within) == 0 || slices.Contains(wanted.within, g.name) || slices.Contains(wanted.within, pipeline.Cluster)
		for i := range g.alerts {
			if a := &g.alerts[i]; whole || slices.ContainsFunc(a.Incident.HostNames(), listed) {
				add(g, a)
			}
		}
	}
	for _, h := range hosts {
		for i := 0; !h.group && i < len(h.alerts); i++ {
			add(h, &h.alerts[i])
		}
	}
	return found
}

func alertTexts(a *pipeline.Alert) []string {
	_, state := a.Change()
	texts := []string{string(a.Rule), a.Rule.Severity().String(), state, a.Incident.Shared, a.Incident.Hosts}
	if !a.Rule.OfHost() {
		texts = append(texts, a.Kind.String(), a.Measure, a.Device)
	}
	return append(texts, a.Describe())
}

// worstFiring returns the highest severity among the host's alerts that fire, if any does.
func (h *host) worstFiring() (worst pipeline.Severity, firing bool) {
	for i := range h.alerts {
		if a := &h.alerts[i]; a.Firing() {
			worst, firing = max(worst, a.Rule.Severity()), true
		}
	}
	return worst, firing
}
