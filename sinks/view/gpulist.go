package view

import (
	"slices"

	"loadcast/internal/ranking"
)

// gpusPage lists GPUs in the order of /api/v1/rank: first the idle ones that are likeliest to stay so.
type gpusPage struct {
	status
	listing[ranking.Candidate]
	GPUs gpuCount `json:"gpus"`
	// Stale counts those that are left out.
	Stale int `json:"stale"`
}

type gpuCount struct {
	Known int `json:"known"`
	Idle  int `json:"idle"`
	// Staying is the number that is expected to stay idle throughout the duration.
	Staying float64 `json:"staying"`
}

func (n *gpuCount) add(chance float64, idle bool) {
	if n.Known++; idle {
		n.Idle++
		n.Staying += chance
	}
}

func (v *View) gpusPage(q *query) (any, error) {
	p := new(gpusPage)
	wanted, duration, offset := q.search(), q.duration(), q.offset()
	v.placing.Lock()
	defer v.placing.Unlock()
	return p, v.readPage(q, &p.status, func(c *cluster) {
		m := v.ranker(c, job{duration: duration, risk: defaultRisk})
		m.addGPUs(slices.DeleteFunc(slices.Clone(c.machines(wanted.within)), func(h *host) bool { return !wanted.matches(c, h) }))
		for _, o := range m.candidates {
			p.GPUs.add(c.staysIdle(gpu{o.load, o.idle}, duration))
		}
		p.listing = listPage(m.best(offset+pageRows), offset, func(i int) ranking.Candidate { return m.describe(&m.candidates[i]) })
		p.Total, p.Stale = len(m.candidates), m.staleCount
	})
}
