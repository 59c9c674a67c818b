package view

import (
	"math"
	"slices"

	"loadcast/pipeline"
)

// hostPage describes one host or group. It has no series if there is no such host.
type hostPage struct {
	status
	freshness
	Group    bool     `json:"group"`
	MemberOf []string `json:"member_of"`
	Capacity float64  `json:"capacity"`
	// Members counts a group's hosts.
	Members hostCounts   `json:"members"`
	Alerts  alertsDigest `json:"alerts"`
	// Series names them all. Chosen is the one that the address names, or else the main one, and Charts are the first
	// few others of each kind.
	Series []identity `json:"series"`
	Chosen *forecast  `json:"chosen"`
	Charts []forecast `json:"charts"`
}

func (v *View) hostPage(q *query) (any, error) {
	p := &hostPage{Series: []identity{}, Charts: []forecast{}}
	name, kinds, device, measure := q.text("host"), q.kinds(), q.text("device"), q.text("measure")
	duration, perKind := q.duration(), int(q.integer("charts", 6, 1, math.MaxInt32))
	return p, v.readPage(q, &p.status, func(c *cluster) {
		h := c.host(name)
		if h == nil {
			return
		}
		p.freshness, p.Group, p.MemberOf, p.Capacity = c.hostFreshness(h), h.group, slices.Clone(h.memberOf), h.capacity
		p.Alerts = c.digestAlerts(&search{within: []string{name}})
		if h.group {
			for _, member := range c.machines([]string{name}) {
				p.Members.add(c.hostFreshness(member), member.firing())
			}
		}
		chosen := h.mainSeries()
		if len(kinds) > 0 && h.find(kinds[0], device, measure) != nil {
			chosen = h.find(kinds[0], device, measure)
		}
		p.Chosen = new(c.forecast(h, chosen, duration, true))
		charts := map[pipeline.Kind]int{}
		for i := range h.series {
			s := &h.series[i]
			p.Series = append(p.Series, identity(s.Series))
			if s != chosen && charts[s.Kind] < perKind && len(p.Charts) < maxHistorySeries {
				charts[s.Kind]++
				p.Charts = append(p.Charts, c.forecast(h, s, duration, true))
			}
		}
	})
}

// mainSeries returns the host's load, or else its first GPU, or else its first series of any kind.
func (h *host) mainSeries() *series {
	switch {
	case h.load.series != nil:
		return h.load.series
	case len(h.gpus) > 0:
		return h.gpus[0].either()
	}
	return &h.series[0]
}
