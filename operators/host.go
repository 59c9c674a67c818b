package operators

import (
	"slices"

	"loadcast/operators/internal/alerting"
	"loadcast/operators/internal/group"
	"loadcast/operators/internal/idle"
	"loadcast/pipeline"
)

const (
	maxHostSeries = 8192
	// A host with more series than this finds them through a map.
	scannedSeries = 8
)

// host is the state of one machine.
type host struct {
	name   string
	series []*series // in order of arrival
	// first holds series while there is only one, which spares a cache miss.
	first [1]*series
	index map[pipeline.Series]*series
	// time is that of the newest event, and epoch counts how often it has been set back.
	time, epoch int64
	presence
	changed bool // since the last summary
	// waiting says that its last summary lacked a renewal of the look-ahead, and queued that it is in line for one.
	waiting, queued bool
	// uncopied is 0 unless a checkpoint has yet to copy the host, and then one more than its place at the cut.
	uncopied   int32
	processors float64
	reporting  *processorSet // if the processors are counted, for want of a stated number
	gpus       *idle.Host
	alerts     alerting.Book
	group      group.Host
}

func (g *Engine) addHost(name string) *host {
	h := &host{name: name}
	h.series, h.seen = h.first[:0], g.watermark.time
	g.byName[name] = h
	g.hosts = append(g.hosts, h)
	return h
}

// route returns the series that an event belongs to, new if need be, and what the event is to that series. It
// returns nil if there is no room for the series.
func (g *Engine) route(e *pipeline.Event) (*series, pipeline.Role) {
	h := g.hostOf(e)
	if h == nil {
		if g.noRoom() != "" {
			return nil, pipeline.OwnSeries
		}
		h = g.addHost(e.Host)
	}
	id := g.identify(h, e)
	if s := h.find(id); s != nil {
		return s, pipeline.OwnSeries
	}
	metric := pipeline.Describe(id.Kind, id.Measure)
	if metric.Role != pipeline.OwnSeries {
		id.Measure = metric.Of
	}
	if metric.Role >= pipeline.ProcessorCount {
		id.Kind, id.Device = pipeline.CPU, ""
	}
	return g.findOrAdd(h, id, e.PartitionKey()), metric.Role
}

func (g *Engine) identify(h *host, e *pipeline.Event) pipeline.Series {
	id := pipeline.Series{Kind: kindOf(e), Host: h.name, Group: g.config.Scope == GroupTotals}
	if !g.kinds[id.Kind].perHost {
		id.Device, id.Measure = e.Device, e.Measure
	}
	return id
}

func (h *host) find(id pipeline.Series) *series {
	if h.index != nil {
		return h.index[id]
	}
	for _, s := range h.series {
		if s.id.Kind == id.Kind && s.id.Device == id.Device && s.id.Measure == id.Measure {
			return s
		}
	}
	return nil
}

// findOrAdd returns nil if the series is new and there is no room for it.
func (g *Engine) findOrAdd(h *host, id pipeline.Series, key string) *series {
	if s := h.find(id); s != nil {
		return s
	}
	if g.noRoom() != "" || len(h.series) >= maxHostSeries {
		return nil
	}
	g.watermark.events += newSeriesEvents
	return g.addSeries(h, id, key)
}

func (g *Engine) addSeries(h *host, id pipeline.Series, key string) *series {
	metric := pipeline.Describe(id.Kind, id.Measure)
	s := &series{
		id: id, key: key, host: h, kind: &g.kinds[id.Kind], family: &families[metric.Family], unit: metric.Unit,
		time: never, seen: g.watermark.time, clock: clock{newest: never},
	}
	s.tracker = s.family.newTracker(g, s)
	g.joinGroups(s)
	g.series++
	if h.series = append(h.series, s); cap(h.series) > len(h.first) {
		h.first[0] = nil // or it would outlive its series
	}
	if h.index != nil {
		h.index[id] = s
	} else {
		h.reindex()
	}
	return s
}

// removeSeries forgets the host's series that are gone, and resolves their alerts.
func (g *Engine) removeSeries(h *host, gone func(*series) bool, out *pipeline.Output) {
	for i := 0; i < len(h.series); {
		s := h.series[i]
		if !gone(s) {
			i++
			continue
		}
		s.clock.discardHeld(out)
		s.monitor.ResolveAll(s.id, g.watermark.time, &h.alerts, out)
		s.buckets.close(s.id, out)
		h.series = slices.Delete(h.series, i, i+1)
		delete(h.index, s.id)
		s.tracker.remove(g, s)
		if s.grown {
			g.grownBytes -= s.family.grownBytes
		}
		if g.series--; s.member != nil {
			g.groups.MembersChanged()
		}
		g.markChanged(h)
	}
}

func (h *host) reindex() {
	if len(h.series) > scannedSeries {
		h.index = make(map[pipeline.Series]*series, len(h.series))
		for _, s := range h.series {
			h.index[s.id] = s
		}
	}
}
