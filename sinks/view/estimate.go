package view

import (
	"net/http"
	"time"

	"loadcast/internal/ranking"
	"loadcast/pipeline"
)

type estimateAnswer struct {
	AsOf time.Time `json:"as_of"`
	Host string    `json:"host"`
	Op   string    `json:"op"`
	Size int64     `json:"size"`
	freshness
	DurationSeconds ranking.Band `json:"duration_seconds"`
	// Basis is seen, interpolated or extrapolated, and Count the requests behind the sizes that were used.
	Basis string `json:"basis"`
	Count int64  `json:"count"`
}

func (v *View) estimate(q *query) (any, error) {
	q.require("host", "op", "size")
	answer := &estimateAnswer{Host: q.text("host"), Op: q.choice("op", "read", "write"), Size: q.integer("size", 0, 0, 1<<62)}
	err := q.read(v, func(c *cluster) {
		if h := c.host(answer.Host); h != nil {
			if s := h.find(pipeline.IO, "", ""); s != nil {
				answer.AsOf, answer.freshness = utc(c.asOf), c.freshness(h, s)
				answer.fill(s.Estimates)
			}
		}
	})
	if err == nil && answer.Basis == "" {
		err = fail(http.StatusNotFound, "no %s by host %q is known", answer.Op, answer.Host)
	}
	return answer, err
}

// fill takes a duration to be linear in size between two sizes that the host has used. A smaller request than any
// takes as long as the smallest. A larger one has the throughput of the largest, and at best its duration.
func (a *estimateAnswer) fill(estimates []pipeline.Estimate) {
	var below, above *pipeline.Estimate
	for i := range estimates {
		e := &estimates[i]
		if e.Op.String() == a.Op && e.Size <= a.Size {
			below = e
		} else if e.Op.String() == a.Op && above == nil {
			above = e
		}
	}
	var band pipeline.Band
	switch {
	case below == nil && above == nil:
		return
	case below == nil:
		band, a.Basis, a.Count = above.Band, "extrapolated", above.Count
	case below.Size == a.Size:
		band, a.Basis, a.Count = below.Band, "seen", below.Count
	case above == nil:
		times := float64(a.Size) / float64(max(below.Size, 1))
		band = pipeline.Band{Value: times * below.Value, Lower: below.Lower, Upper: times * below.Upper}
		a.Basis, a.Count = "extrapolated", below.Count
	default:
		band = blend(below.Band, above.Band, float64(a.Size-below.Size)/float64(above.Size-below.Size))
		a.Basis, a.Count = "interpolated", below.Count+above.Count
	}
	a.DurationSeconds = rounded(band)
}
