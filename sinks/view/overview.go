package view

import (
	"math"
	"slices"
	"time"

	"loadcast/pipeline"
)

// overview is what the dashboard's front page shows, apart from the cluster's outlook.
type overview struct {
	status
	Hosts    hostCounts     `json:"hosts"`
	Load     loadTotals     `json:"load"`
	GPUs     gpuCount       `json:"gpus"`
	Accuracy []kindAccuracy `json:"accuracy"`
	Alerts   alertsDigest   `json:"alerts"`
	Health   health         `json:"health"`
	// Groups names those that the search matches, and Cluster the series of the whole cluster.
	Groups  []string   `json:"groups"`
	Cluster []identity `json:"cluster"`
	// Map has every host that the search matches, and the listing one page of them.
	Map hostMap `json:"map"`
	listing[*hostRow]
}

// loadTotals sums the fresh hosts' load, apart for those whose capacity is known.
type loadTotals struct {
	Shares loadTotal `json:"shares"`
	Plain  loadTotal `json:"plain"`
	// PlainScale is the top of the map's scale where most capacities are unknown: the highest load, but at least a small
	// machine's, so that an idle host looks idle.
	PlainScale float64 `json:"plain_scale"`
}

type loadTotal struct {
	Hosts    int     `json:"hosts"`
	Last     float64 `json:"last"`
	Forecast float64 `json:"forecast"`
}

// hostMap is in columns, which keeps ten thousand hosts small. A level is a percentage, a plain load, or -1 if there is none.
type hostMap struct {
	Names  []string  `json:"names"`
	Levels []float64 `json:"levels"`
	Flags  []int     `json:"flags"`
}

const (
	staleFlag = 1 << iota
	warmingFlag
	firingFlag // of a warning or a page
	plainFlag  // the level is a load, of a host of unknown capacity
)

// hostStatus is what it takes to count, colour and sort a host.
type hostStatus struct {
	host   *host
	main   *series
	gpus   gpuCount
	ofGPUs bool
	level  float64
	flags  int
}

// hostOrders gives the keys of each sortable column other than the name. A later key counts for more. A load is no
// share, so hosts of unknown capacity follow the others.
var hostOrders = map[string][]func(*hostStatus) (key float64, known bool){
	"load": {
		func(g *hostStatus) (float64, bool) { return g.level, g.flags&plainFlag != 0 },
		func(g *hostStatus) (float64, bool) { return g.level, g.flags&plainFlag == 0 && g.level >= 0 },
	},
	"gpus":  {func(g *hostStatus) (float64, bool) { return float64(g.gpus.Idle), g.gpus.Known > 0 }},
	"skill": {func(g *hostStatus) (float64, bool) { return skill(&g.main.Accuracy) }},
	"age":   {func(g *hostStatus) (float64, bool) { return -float64(g.host.time), true }},
}

func (v *View) overview(q *query) (any, error) {
	wanted, duration, offset := q.search(), q.duration(), q.offset()
	column, descending := q.choice("sort", "name", "load", "gpus", "skill", "age"), q.choice("order", "up", "down") == "down"
	o := &overview{Health: v.health(), Load: loadTotals{PlainScale: assumedCapacity}}
	pools := kindPools{}
	err := v.readPage(q, &o.status, func(c *cluster) {
		o.Alerts = c.digestAlerts(&search{within: wanted.within})
		o.addGroups(c, wanted)
		hosts := c.machines(wanted.within)
		all := make([]hostStatus, len(hosts))
		var found []*hostStatus
		for i, h := range hosts {
			if all[i] = o.addHost(c, h, duration, pools); wanted.matches(c, h) {
				found = append(found, &all[i])
			}
		}
		o.Map = mapOf(found)
		for _, key := range hostOrders[column] {
			sortBy(found, key, descending)
		}
		if column == "name" && descending {
			slices.Reverse(found)
		}
		o.listing = listPage(found, offset, func(g *hostStatus) *hostRow { return g.row(c, duration) })
	})
	o.Accuracy, o.GPUs.Staying = pools.summary(), round(o.GPUs.Staying)
	return o, err
}

func (o *overview) addGroups(c *cluster, wanted *search) {
	o.Groups, o.Cluster = []string{}, []identity{}
	for _, g := range c.groups {
		if wanted.matches(c, g) {
			o.Groups = append(o.Groups, g.name)
		}
		for i := 0; g.name == pipeline.Cluster && i < len(g.series); i++ {
			o.Cluster = append(o.Cluster, identity(g.series[i].Series))
		}
	}
}

// addHost adds a host to the totals.
func (o *overview) addHost(c *cluster, h *host, duration time.Duration, pools kindPools) hostStatus {
	fresh := c.hostFreshness(h)
	o.Hosts.add(fresh, h.firing())
	g := hostStatus{host: h, main: h.mainSeries(), level: -1}
	for i := range h.series {
		if s := &h.series[i]; !c.stale(h, s) {
			pools.add(s)
		}
	}
	for _, gpu := range h.gpus {
		if !c.stale(h, gpu.either()) {
			chance, idle := c.staysIdle(gpu, duration)
			g.gpus.add(chance, idle)
			o.GPUs.add(chance, idle)
		}
	}
	switch {
	case c.hasFreshLoad(h) && h.load.fullScale > 0:
		// Load beyond capacity is queued, and uses no more of the cluster.
		g.level = 100 * g.main.meanOver(duration) / h.load.fullScale
		o.Load.Shares.add(min(100*g.main.Last/h.load.fullScale, 100), min(g.level, 100))
	case c.hasFreshLoad(h):
		g.level, g.flags = g.main.meanOver(duration), plainFlag
		o.Load.Plain.add(g.main.Last, g.level)
		o.Load.PlainScale = max(o.Load.PlainScale, g.level)
	case g.gpus.Known > 0:
		used, gpus := c.gpuUse(h, &job{duration: duration})
		g.main, g.level, g.ofGPUs = h.gpus[0].either(), 100*used/float64(gpus), true
	}
	if fresh.Stale {
		g.flags |= staleFlag
	} else if !fresh.Warm {
		g.flags |= warmingFlag
	}
	if worst, _ := h.worstFiring(); worst > pipeline.Info {
		g.flags |= firingFlag
	}
	return g
}

func (t *loadTotal) add(last, forecast float64) {
	t.Hosts, t.Last, t.Forecast = t.Hosts+1, t.Last+last, t.Forecast+forecast
}

func mapOf(hosts []*hostStatus) hostMap {
	m := hostMap{make([]string, len(hosts)), make([]float64, len(hosts)), make([]int, len(hosts))}
	for i, g := range hosts {
		m.Names[i], m.Levels[i], m.Flags[i] = g.host.name, math.Round(g.level), g.flags
		if g.flags&plainFlag != 0 {
			m.Levels[i] = round(g.level)
		}
	}
	return m
}
