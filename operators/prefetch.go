package operators

import (
	"iter"

	"loadcast/operators/internal/memory"
	"loadcast/pipeline"
)

// Between two events of one series come those of thousands of others, so its state has left the processor's cache. That
// state is a tree of pointers, and each level can be asked for only once the one above has arrived. So while one event
// is processed, the deepest level is fetched for the next event, the level above it for the event after that, and so on.
const (
	seriesLevel = iota
	trackerLevel
	forecasterLevel
	modelLevel
	restLevel
	levels
)

// upcoming holds the hosts and series of the events that were shown to [Engine.Prefetch]. One that is new is nil.
type upcoming struct {
	hosts  []*host
	series []*series
	// next is the index of the event after the one in hand.
	next int
}

func (u *upcoming) forget() { u.hosts, u.series, u.next = u.hosts[:0], u.series[:0], 0 }

// hostOf returns the host of the event in hand, or nil. It looks the name up unless Prefetch has.
func (g *Engine) hostOf(e *pipeline.Event) *host {
	if u := &g.upcoming; u.next > 0 && u.next <= len(u.hosts) {
		if h := u.hosts[u.next-1]; h != nil && h.name == e.Host {
			return h
		}
	}
	return g.byName[e.Host]
}

// Prefetch shows the engine the events that [Engine.Process] will be given next, so that it need not wait for their series'
// state. It changes no result. Without prefetching, a worker with 10,000 series takes 12 to 15% more CPU time with auto,
// and up to 12% more with ema; docs/internals/models-tuning.md has the method.
func (g *Engine) Prefetch(events []pipeline.Event) {
	u := &g.upcoming
	u.forget()
	for i := range events {
		u.hosts = append(u.hosts, g.byName[events[i].Host])
	}
	for i, h := range prefetched(u.hosts) {
		var s *series
		if h != nil && len(h.series) == 1 {
			s = h.series[0]
		} else if h != nil && events[i].Kind <= pipeline.MetricEvent {
			s = h.find(g.identify(h, &events[i]))
		}
		u.series = append(u.series, s)
	}
	for u.next = -levels; u.next < 0; {
		u.advance()
	}
}

// advance fetches one more level for each of the next few events.
func (u *upcoming) advance() {
	for level := range levels {
		if i := u.next + levels - level; i >= 0 && i < len(u.series) && u.series[i] != nil {
			u.series[i].prefetch(level)
		}
	}
	u.next++
}

func (s *series) prefetch(level int) {
	if level == seriesLevel {
		memory.Fetch(s)
		return
	}
	t, sampled := s.tracker.(*samples)
	switch {
	case !sampled:
	case level == trackerLevel:
		memory.Fetch(t)
		memory.Fetch(s.member)
		memory.FetchNext(s.clock.history.digests)
		memory.FetchNext(s.recent.ring)
	case level == forecasterLevel:
		memory.Fetch(t.Forecaster)
		memory.FetchSlice(t.scores.means)
		s.member.Prefetch()
	default:
		t.Prefetch(level == restLevel)
	}
}

// prefetchAhead serves a pass that reads all of each host, and is at the first. It fetches one more level of the first
// series of each of the next few.
func prefetchAhead(hosts []*host) {
	if levels+1 < len(hosts) {
		memory.Fetch(hosts[levels+1])
	}
	for level := range levels {
		if i := levels - level; i < len(hosts) && hosts[i].uncopied > 0 && len(hosts[i].series) > 0 {
			hosts[i].series[0].prefetch(level)
		}
	}
}

// prefetched yields the hosts, which may be nil, and fetches each some turns before it is needed.
func prefetched(hosts []*host) iter.Seq2[int, *host] {
	const turns = 16
	return func(yield func(int, *host) bool) {
		for i := -turns; i < len(hosts); i++ {
			if i+turns < len(hosts) {
				memory.Fetch(hosts[i+turns])
			}
			if i >= 0 && !yield(i, hosts[i]) {
				return
			}
		}
	}
}

// prefetchFirstSeries fetches the first series of the host that a pass will come to a few turns after hosts[i].
func prefetchFirstSeries(hosts []*host, i int) {
	if i += 8; i < len(hosts) && len(hosts[i].series) > 0 {
		memory.Fetch(hosts[i].series[0])
	}
}
