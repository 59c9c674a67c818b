package view

import (
	"math"
	"slices"
	"time"

	"loadcast/internal/ranking"
)

// defaultRisk is the chance that a host's peak may exceed its forecast, unless a request chooses another.
const defaultRisk = 0.05

// job is what a scheduler says of the work that it places.
type job struct {
	duration time.Duration
	risk     float64
	// byPeak compares hosts by their peak instead of their mean.
	byPeak bool
	// memory is in bytes, and 0 if the job does not say.
	memory float64
}

// processors returns the host's headroom in processors, or nil if its load, peak or capacity is unknown.
func (m *ranker) processors(h *host) *ranking.Headroom {
	if !m.hasFreshLoad(h) || h.load.fullScale == 0 || h.capacity < minCapacity {
		return nil
	}
	peak, known := h.load.series.peakOver(m.duration, m.risk)
	if !known {
		return nil
	}
	return &ranking.Headroom{Capacity: h.capacity, Peak: peak / h.load.fullScale * h.capacity, Claimed: m.claimed[place{host: h}]}
}

// memoryOf returns the host's headroom in bytes, or nil if its use, peak or total of memory is unknown.
func (m *ranker) memoryOf(h *host) *ranking.Headroom {
	if h.memory == nil || h.memory.Capacity < 1 || m.stale(h, h.memory) {
		return nil
	}
	peak, known := h.memory.peakOver(m.duration, m.risk)
	if !known {
		return nil
	}
	return &ranking.Headroom{Capacity: h.memory.Capacity, Peak: peak, Claimed: m.claimed[place{host: h, memory: true}]}
}

func free(r *ranking.Headroom) float64 { return max(r.Capacity-r.Peak-r.Claimed, 0) }

// completed fills in what is free, and rounds the figures. It passes nil on.
func completed(r *ranking.Headroom, round func(float64) float64) *ranking.Headroom {
	if r == nil {
		return nil
	}
	return &ranking.Headroom{Capacity: r.Capacity, Peak: round(r.Peak), Claimed: round(r.Claimed), Free: round(free(r))}
}

func (m *ranker) headroom(h *host) (cpu, memory *ranking.Headroom) {
	return completed(m.processors(h), round), completed(m.memoryOf(h), math.Floor)
}

type headroomList struct {
	AsOf            time.Time      `json:"as_of"`
	DurationSeconds float64        `json:"duration_seconds"`
	Risk            float64        `json:"risk"`
	Hosts           []hostHeadroom `json:"hosts"`
	// Unknown lists the hosts, among those asked for, whose headroom is not known for either resource.
	Unknown []string `json:"unknown"`
}

type hostHeadroom struct {
	Host string `json:"host"`
	freshness
	CPU    *ranking.Headroom `json:"cpu,omitempty"`
	Memory *ranking.Headroom `json:"memory,omitempty"`
}

// listHeadroom answers with what can be added to each host for a duration.
func (v *View) listHeadroom(q *query) (any, error) {
	names, work := q.list("host"), job{duration: q.duration(), risk: q.risk()}
	q.withinLookAhead(work.duration)
	list := &headroomList{DurationSeconds: work.duration.Seconds(), Risk: work.risk, Hosts: []hostHeadroom{}}
	v.placing.Lock()
	defer v.placing.Unlock()
	err := q.read(v, func(c *cluster) {
		list.AsOf = utc(c.asOf)
		m, hosts := v.ranker(c, work), c.machines(names)
		list.Unknown = unmatched(names, slices.Values(hosts))
		for _, h := range hosts {
			if cpu, memory := m.headroom(h); cpu != nil || memory != nil {
				list.Hosts = append(list.Hosts, hostHeadroom{h.name, c.hostFreshness(h), cpu, memory})
			} else {
				list.Unknown = append(list.Unknown, h.name)
			}
		}
	})
	return list, err
}
