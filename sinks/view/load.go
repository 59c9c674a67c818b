package view

import (
	"time"

	"loadcast/pipeline"
)

// minCapacity is the least that counts as stated, which keeps every share finite.
const minCapacity = 1e-3

// hostLoad says how busy a whole host will be. It repeats what ranking needs of one series inside the host, since
// following ten thousand hosts' pointers makes a ranking take seven times as long.
type hostLoad struct {
	// series is nil if the host reports no load of its own.
	series *series
	validity
	fullScale, next float64
	step            time.Duration
	rungs           rungs
}

// level is [job.level] for the host's load.
func (l *hostLoad) level(j *job) (level float64, known bool) {
	switch {
	case !j.byPeak && l.rungs.reach(j.duration, l.step):
		return l.rungs.mean(j.duration), true
	case j.byPeak && j.risk == defaultRisk && len(l.rungs) > 0:
		return max(l.rungs[l.rungs.holding(j.duration)].peak, l.next), true
	}
	return j.level(l.series)
}

// chooseLoad picks the CPU series that ranks the host. It prefers one that is still being reported, then percent,
// then the load average.
func (h *host) chooseLoad(settings *Settings) {
	var best *series
	for i := range h.series {
		s := &h.series[i]
		if s.Kind != pipeline.CPU || s.Device != "" {
			break // those of the whole host come first
		}
		// Measures are in alphabetical order, so percent is met after load.
		preferred := s.Measure == "percent" || s.Measure == "load"
		if best == nil || h.validity(best, settings).endsBefore(s.Time) || preferred && !h.validity(s, settings).endsBefore(best.Time) {
			best = s
		}
	}
	if h.load.series = best; best != nil {
		h.load = hostLoad{series: best, validity: h.validity(best, settings), fullScale: h.fullScale(best), next: best.Next.Value, step: best.Step, rungs: best.rungs}
	}
}

// fullScale returns the value of the series that means full use, or 0 if that is unknown.
func (h *host) fullScale(s *series) float64 {
	switch {
	case s.Kind == pipeline.Metric:
		return s.Capacity
	case s.Kind == pipeline.GPUUtil || s.Measure == "percent":
		return 100
	case s.Measure == "load" && h.capacity >= minCapacity:
		return h.capacity
	}
	return 0
}

// clockSkew is how far ahead of ours a healthy clock may be.
const clockSkew = time.Minute

// groupDelay is the most steps for which a group's sample waits for its hosts'.
const groupDelay = 4

// validity is the period in which a forecast is fresh: from its event's time until maxAge later. An event further
// in the future than clockSkew means a wrong clock and an unknown age.
type validity struct {
	time   int64
	maxAge time.Duration
}

func (h *host) validity(s *series, settings *Settings) validity {
	if !s.sampled {
		return validity{h.time, settings.QuietAfter}
	}
	step := min(s.Step, 24*time.Hour)
	maxAge := max(settings.StaleAfter, 3*step)
	if h.group {
		maxAge += groupDelay * step
	}
	return validity{s.Time, maxAge}
}

func (v validity) endsBefore(time int64) bool { return v.time < time-int64(v.maxAge) }

func (v validity) includes(time int64) bool {
	return !v.endsBefore(time) && v.time <= time+int64(clockSkew)
}
