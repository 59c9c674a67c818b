package view

import (
	"cmp"
	"net/http"
	"slices"

	"loadcast/internal/lookahead"
	"loadcast/internal/ranking"
)

// rank answers GET with the best places for a job. POST also claims them.
func (v *View) rank(q *query) (any, error) {
	names, limit, by := q.list("host"), q.limit(10), q.choice("by", ranking.ByMean, ranking.ByPeak)
	work := job{duration: q.duration(), risk: q.risk(), byPeak: by == ranking.ByPeak, memory: float64(q.integer("memory", 0, 0, 1<<60))}
	if work.byPeak || work.memory > 0 {
		q.withinLookAhead(work.duration)
	}
	answer := &ranking.Answer{
		Resource: q.choice("resource", ranking.CPU, ranking.GPU), DurationSeconds: work.duration.Seconds(), By: by, Risk: work.risk,
		MemoryBytes: work.memory, Candidates: []ranking.Candidate{},
	}
	var cpus float64
	if q.request.Method == http.MethodPost {
		cpus = float64(q.integer("cpus", 1, 1, 1_000_000))
	}
	v.placing.Lock()
	defer v.placing.Unlock()
	err := q.read(v, func(c *cluster) {
		m := v.ranker(c, work)
		if answer.Resource == ranking.GPU {
			m.addGPUs(c.machines(names))
		} else {
			m.addHosts(c.machines(names))
		}
		answer.Unknown = unmatched(names, m.candidateHosts)
		answer.ShortOfMemory, answer.MemoryUnknown = m.requireMemory()
		m.keepUnsizedInside()
		answer.AsOf, answer.Ranked, answer.Stale = utc(c.asOf), len(m.candidates), m.staleCount
		for _, i := range m.best(limit) {
			answer.Candidates = append(answer.Candidates, m.describe(&m.candidates[i]))
			if cpus > 0 {
				for _, claimed := range m.claimsOf(&m.candidates[i], cpus, 1) {
					v.claims.add(claimed)
				}
			}
		}
	})
	return answer, err
}

// requireMemory removes the candidates whose host is not known to have the job's memory free, and counts them.
func (m *ranker) requireMemory() (short, unknown int) {
	if m.memory == 0 {
		return 0, 0
	}
	m.candidates = slices.DeleteFunc(m.candidates, func(o candidate) bool {
		switch room := m.memoryOf(o.host); {
		case room == nil:
			unknown++
		case free(room) < m.memory:
			short++
		default:
			return false
		}
		return true
	})
	return short, unknown
}

// best returns the indexes of the candidates with the lowest cost, in order. Equal ones stay in the order of their names.
func (m *ranker) best(limit int) []int {
	byCost := func(a, b int) int { return cmp.Or(cmp.Compare(m.candidates[a].cost, m.candidates[b].cost), a-b) }
	// Cutting back to the limit whenever twice as many have gathered takes linear time for a small limit.
	var best []int
	cut := false
	for i := range m.candidates {
		if cut && m.candidates[i].cost >= m.candidates[best[limit-1]].cost {
			continue
		}
		if best = append(best, i); len(best) == 2*limit {
			slices.SortFunc(best, byCost)
			best, cut = best[:limit], true
		}
	}
	slices.SortFunc(best, byCost)
	return best[:min(limit, len(best))]
}

// candidateHosts yields the host of each candidate.
func (m *ranker) candidateHosts(yield func(*host) bool) {
	for i := range m.candidates {
		if !yield(m.candidates[i].host) {
			return
		}
	}
}

func (m *ranker) describe(o *candidate) ranking.Candidate {
	s := cmp.Or(o.load, o.idle)
	validity := o.host.validity(s, m.settings)
	row := ranking.Candidate{
		Host: o.host.name, Device: o.device, Measure: s.Measure,
		Time: utc(s.Time), AgeSeconds: m.age(s.Time), ValidUntil: utc(validity.time).Add(validity.maxAge), Warm: s.Warm,
		Claimed: round(o.claimed), Idle: m.idle(o.host, o.idle, m.duration),
	}
	if row.Idle != nil {
		row.Warm = o.idle.Warm
	}
	if m.duration <= lookahead.MaxAhead {
		row.CPU, row.Memory = m.headroom(o.host)
	}
	if !o.gpu {
		row.Capacity = o.host.capacity
	}
	if o.load == nil {
		return row
	}
	band, full := o.load.over(m.duration), o.host.fullScale(o.load)
	if row.Forecast = new(rounded(band)); full > 0 {
		row.Share = new(round(band.Value / full))
	}
	if peak, known := o.load.peakOver(m.duration, m.risk); known && m.duration <= lookahead.MaxAhead {
		if row.Peak = new(round(peak)); full > 0 {
			row.PeakShare = new(round(peak / full))
		}
	}
	return row
}
