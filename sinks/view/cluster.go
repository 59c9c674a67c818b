package view

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"loadcast/internal/ranking"
	"loadcast/pipeline"
)

// cluster is the view at one moment. It is valid only during [View.read].
type cluster struct {
	hosts, groups []*host
	byName        map[string]*host
	settings      *Settings
	// asOf is the time from which ages are measured.
	asOf int64
}

// freshness goes with every forecast in an answer.
type freshness struct {
	Time       time.Time `json:"time"`
	AgeSeconds float64   `json:"age_seconds"`
	Stale      bool      `json:"stale"`
	Warm       bool      `json:"warm"`
}

// rewind measures ages from the newest event instead of the clock, for looking at an old trace.
func (c *cluster) rewind() {
	if len(c.hosts) > 0 {
		newest := slices.MaxFunc(c.hosts, func(a, b *host) int { return cmp.Compare(a.time, b.time) })
		c.asOf = min(c.asOf, newest.time)
	}
}

// host returns nil for a host that is unknown or has expired.
func (c *cluster) host(name string) *host {
	if h := c.byName[name]; h != nil && len(h.series) > 0 {
		return h
	}
	return nil
}

// among returns the known hosts and groups among the names, in order, or every host if there are no names.
func (c *cluster) among(names []string) []*host {
	if len(names) == 0 {
		return c.hosts
	}
	var hosts []*host
	for _, name := range names {
		if h := c.host(name); h != nil {
			hosts = append(hosts, h)
		}
	}
	slices.SortFunc(hosts, func(a, b *host) int { return compareNames(a.name, b.name) })
	return slices.Compact(hosts)
}

func (c *cluster) stale(h *host, s *series) bool {
	return h.untrusted || c.inFuture(s.Time) || !h.validity(s, c.settings).includes(c.asOf)
}

func (c *cluster) inFuture(time int64) bool { return time > c.asOf+int64(clockSkew) }

// hasFreshLoad reports whether h.load can be acted on.
func (c *cluster) hasFreshLoad(h *host) bool {
	return h.load.series != nil && !h.untrusted && h.load.includes(c.asOf)
}

func (c *cluster) freshness(h *host, s *series) freshness {
	return freshness{Time: utc(s.Time), AgeSeconds: c.age(s.Time), Stale: c.stale(h, s), Warm: s.Warm}
}

// hostFreshness takes the best of a host's series: it is stale only if they all are, and warm if any is.
func (c *cluster) hostFreshness(h *host) freshness {
	f := freshness{Time: utc(h.time), AgeSeconds: c.age(h.time), Stale: true}
	for i := range h.series {
		f.Stale = f.Stale && c.stale(h, &h.series[i])
		f.Warm = f.Warm || h.series[i].Warm
	}
	f.Stale = f.Stale || c.inFuture(h.time)
	return f
}

// age returns the seconds since an event time, to the millisecond. It is negative only for a wrong clock.
func (c *cluster) age(time int64) float64 {
	if time > c.asOf && !c.inFuture(time) {
		return 0
	}
	return float64(c.asOf/1e6-time/1e6) / 1e3
}

// idle returns nil unless the GPU is known to be idle.
func (c *cluster) idle(h *host, s *series, duration time.Duration) *ranking.Idle {
	if s == nil || !s.Idle.Active || c.stale(h, s) {
		return nil
	}
	elapsed := max(c.age(s.Idle.Since), 0)
	return &ranking.Idle{
		ElapsedSeconds:   elapsed,
		RemainingSeconds: rounded(s.Idle.Survival.Remaining(elapsed)),
		Chance:           round(s.Idle.Survival.Chance(elapsed, duration.Seconds())),
	}
}

// round keeps six digits, which is all that a forecast is good for.
func round(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 6, 64), 64)
	return x
}

func rounded(b pipeline.Band) ranking.Band {
	return ranking.Band{Value: round(b.Value), Lower: round(b.Lower), Upper: round(b.Upper)}
}

func utc(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).UTC() }
