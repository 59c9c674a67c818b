package operators

import (
	"time"

	"loadcast/internal/state"
	"loadcast/operators/internal/alerting"
	"loadcast/operators/internal/request"
	"loadcast/pipeline"
)

// requestHold is the least hold time of an alert on requests, of which thousands can come in a moment.
const requestHold = 30 * time.Second

// requests tracks a host's I/O requests.
type requests struct {
	*request.Forecaster
	times [pipeline.Write + 1]pointTimes
}

func newRequests(g *Engine, _ *series) tracker {
	models := &g.config.Models
	return &requests{Forecaster: request.New(&models.IO, models.Coverage, g.config.Limits.InFlight)}
}

// completion returns when an event's value became known.
func completion(e *pipeline.Event) int64 {
	if e.Kind != pipeline.IOEvent {
		return e.Time
	}
	return e.Time + int64(e.Value*1e9)
}

// observe forecasts and scores a request. The forecaster learns it once it is known to have completed.
func (t *requests) observe(g *Engine, s *series, e *pipeline.Event, out *pipeline.Output) pipeline.Reason {
	outcome, ok := t.Observe(e)
	if !ok {
		return pipeline.InFlightLimit
	}
	s.time, s.last = max(s.time, e.Time), e.Value
	r := s.addResult(e.Time, t.Leader(), out)
	r.Device, r.Op, r.Size, r.PointTime = e.Device, e.Op, e.Size, t.times[e.Op].claim(e.Time)
	r.Actual, r.Forecast, r.Baseline, r.Hindsight = e.Value, outcome.Forecast, outcome.Baseline, outcome.Hindsight
	r.HasActual, r.HasForecast = true, true
	scored := alerting.OfDuration(r, s.time)
	scored.Hold = requestHold
	g.score(s, r, &scored, out)
	return ""
}

func (t *requests) rewind() {
	t.Rewind()
	clear(t.times[:])
}

func (*requests) remove(*Engine, *series) {}

func (t *requests) summarize(_ *Engine, _ *series, to *pipeline.SeriesSummary) {
	to.Leader = t.Leader()
	t.Summarize(to)
}

func (t *requests) parts(list []state.Part, withModel bool) []state.Part {
	if withModel {
		list = append(list, state.Part{Name: "model", Version: 1, Serialize: t.Serialize})
	}
	return append(list, state.Part{Name: "point_times", Version: 1, Serialize: t.serializeTimes})
}

func (t *requests) serializeTimes(c *state.Codec) {
	for i := range t.times {
		c.Int64(&t.times[i].floor)
		serializeSpans(c, &t.times[i].runs, maxRuns)
	}
}
