package operators

import (
	"loadcast/operators/internal/alerting"
	"loadcast/operators/internal/group"
	"loadcast/pipeline"
)

// never is the time of a series that has no event yet, or whose clock has just been set back.
const never = -1

// series is the state of one forecast sequence.
type series struct {
	id      pipeline.Series
	host    *host
	kind    *kind
	family  *family
	tracker tracker
	member  *group.Member // nil unless groups take the series
	// grown says that Engine.grownBytes counts it.
	grown bool

	// time and last are those of the newest actual value.
	time int64
	last float64
	// seen is the watermark at the newest event.
	seen  int64
	clock clock

	buckets   *buckets
	recent    recentPoints
	monitor   alerting.Monitor
	key, unit string
}

// addResult appends a result of the series and returns it for the caller to fill in.
func (s *series) addResult(t int64, leader string, out *pipeline.Output) *pipeline.Result {
	out.Results = append(out.Results, pipeline.Result{})
	r := &out.Results[len(out.Results)-1]
	r.Series, r.Time, r.PointTime, r.Model, r.Leader = s.id, t, t, *s.kind.model, leader
	return r
}

// score passes a result that has a forecast and an actual value to everything that follows accuracy.
func (g *Engine) score(s *series, r *pipeline.Result, o *alerting.Outcome, out *pipeline.Output) {
	s.monitor.Score(g.rules, &s.id, o, &s.host.alerts, out)
	if g.keepsPoints(s) {
		s.recent.add(r)
	}
	if g.config.Aggregate > 0 {
		if s.buckets == nil {
			s.buckets = new(buckets)
		}
		s.buckets.add(s.id, r, o.Time-o.Time%int64(g.config.Aggregate), out)
	}
}
