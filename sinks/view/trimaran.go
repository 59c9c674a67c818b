package view

import (
	"math"
	"net/http"
	"slices"
	"time"

	"loadcast/pipeline"
)

const (
	watcherSpan     = 5 * time.Minute
	watcherSpanName = "5m"
)

// watcherMetrics is the answer of load-watcher, which the Trimaran scheduler plugins read.
type watcherMetrics struct {
	Timestamp int64 `json:"timestamp"`
	Window    struct {
		Duration string `json:"duration"`
		Start    int64  `json:"start"`
		End      int64  `json:"end"`
	} `json:"window"`
	Source string `json:"source"`
	Data   struct {
		NodeMetricsMap map[string]nodeMetrics
	} `json:"data"`
}

type nodeMetrics struct {
	Metrics  []nodeMetric `json:"metrics"`
	Tags     struct{}     `json:"tags"`
	Metadata struct{}     `json:"metadata"`
}

type nodeMetric struct {
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Operator string  `json:"operator"`
	Rollup   string  `json:"rollup"`
	Value    float64 `json:"value"`
}

// watcher gives each host's forecast as a percentage of its capacity. It leaves out a host that is stale or whose
// capacity is unknown, which Trimaran then avoids. Claims play no part: Trimaran watches fresh pods itself.
func (v *View) watcher(q *query) (any, error) {
	names := q.request.URL.Query()["host"]
	answer := &watcherMetrics{Source: "loadcast"}
	answer.Data.NodeMetricsMap = map[string]nodeMetrics{}
	v.config.Refresh(nil)
	v.read(func(c *cluster) {
		var newest int64
		for _, h := range c.machines(names) {
			s := h.load.series
			if !c.hasFreshLoad(h) || h.load.fullScale == 0 {
				continue
			}
			metrics := s.nodeMetrics("cpu", "CPU", h.load.fullScale)
			if memory := h.memory; memory != nil && memory.Capacity >= 1 && !c.stale(h, memory) {
				metrics = append(metrics, memory.nodeMetrics("memory", "Memory", memory.Capacity)...)
			}
			answer.Data.NodeMetricsMap[h.name] = nodeMetrics{Metrics: metrics}
			newest = max(newest, min(s.Time, c.asOf))
		}
		if newest == 0 {
			newest = c.asOf
		}
		// The window ends at the newest observation, not at the forecast's target: Trimaran adds the demand of the
		// pods bound since then, and a later end would hide them.
		answer.Timestamp, answer.Window.Duration = c.asOf/1e9, watcherSpanName
		answer.Window.Start, answer.Window.End = (newest-int64(watcherSpan))/1e9, newest/1e9
	})
	if len(names) > 0 && len(answer.Data.NodeMetricsMap) == 0 {
		return nil, fail(http.StatusNotFound, "host %q has no fresh forecast as a share of its capacity", names[0])
	}
	return answer, nil
}

func (s *series) nodeMetrics(name, resource string, fullScale float64) []nodeMetric {
	metric := func(operator string, value float64) nodeMetric {
		return nodeMetric{name, resource, operator, watcherSpanName, round(min(100*value/fullScale, 100))}
	}
	return []nodeMetric{metric("AVG", s.meanOver(watcherSpan)), metric("STD", s.deviation())}
}

// deviation returns the standard deviation of the forecast's errors, taken as normal: sqrt(pi/2) times their mean
// size. Until the mean over the watcher's span has been scored, the one-step errors stand in.
func (s *series) deviation() float64 {
	accuracy := &s.Accuracy
	if i := slices.IndexFunc(s.Outlooks, func(o pipeline.Outlook) bool { return o.Name == "mean_"+watcherSpanName && o.Count > 0 }); i >= 0 {
		accuracy = &s.Outlooks[i].Accuracy
	}
	return math.Sqrt(math.Pi/2) * accuracy.Error
}
