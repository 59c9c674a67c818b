package operators

import (
	"slices"
	"time"

	"loadcast/internal/state"
	"loadcast/operators/internal/alerting"
	"loadcast/operators/internal/idle"
	"loadcast/pipeline"
)

// idleBelow is the utilisation, in percent, below which a GPU is idle.
const idleBelow = 1

// gpu tracks the idle periods of one GPU. Its model is in the host's idle.Host, which all the host's GPUs share.
type gpu struct {
	shared     *idle.Host
	name       string // in shared
	began      int64  // the start of the newest period
	transition pipeline.Transition
	leader     string // at that start; both halves of a period's point must agree on it
	step       int64  // of the utilisation samples, if there are any
}

func newGPU(g *Engine, s *series) tracker {
	h := s.host
	if h.gpus == nil {
		h.gpus = idle.NewHost(&g.config.Models.GPUIdle, g.config.Models.Coverage)
	}
	t := &gpu{shared: h.gpus, name: s.id.Device, began: never}
	if s.id.Measure != "" {
		t.name += "\n" + s.id.Measure
	}
	return t
}

// followSample passes a sample that the utilisation series has used on to the GPU's idle periods. If a transition
// has just told of a later state, that stands.
func (g *Engine) followSample(periods, utilisation *series, e *pipeline.Event, out *pipeline.Output) {
	t := periods.tracker.(*gpu)
	if periods.clock.newest-e.Time > tolerance {
		periods.setBack(e.Time)
	}
	if t.step, periods.seen = utilisation.clock.step.median, g.watermark.time; e.Time > periods.clock.newest {
		periods.clock.discardHeld(out)
		periods.clock.newest, periods.clock.refused = e.Time, 0
		t.observe(g, periods, e, out)
	}
}

func (t *gpu) observe(g *Engine, s *series, e *pipeline.Event, out *pipeline.Output) pipeline.Reason {
	if e.Time == s.time && !t.changesAtOnce(e) {
		return pipeline.Duplicate
	}
	s.time, t.transition = e.Time, e.Transition
	if s.member != nil {
		g.addIdleState(s, e, t.step)
	}
	s.monitor.Lapse(s.id, t.began, e.Time, &s.host.alerts, out)
	change := t.shared.Observe(t.name, e)
	if change.Began {
		t.began, t.leader = change.Start, t.shared.Leader(t.name)
		r := s.addResult(change.Start, t.leader, out)
		r.Next, r.HasNext = change.Forecast, true
	}
	if change.Ended {
		s.last = change.Actual
		r := s.addResult(change.Start, t.leader, out)
		r.Actual, r.Forecast, r.Baseline = change.Actual, change.Forecast, change.Baseline
		r.HasActual, r.HasForecast = true, true
		scored := alerting.OfDuration(r, e.Time)
		g.score(s, r, &scored, out)
	}
	return ""
}

// reportsChanges reports whether a series is that of a GPU that sends its changes of state, and no samples.
func reportsChanges(s *series) bool {
	t, isGPU := s.tracker.(*gpu)
	return isGPU && t.step == 0
}

// lapseIdleAlerts ends, by the watermark, the outdated alerts of GPUs that have no samples to tell the time by.
func (g *Engine) lapseIdleAlerts(h *host, out *pipeline.Output) {
	for _, s := range h.series {
		if reportsChanges(s) && s.monitor.Lapse(s.id, s.seen, g.watermark.time, &h.alerts, out) {
			g.markChanged(h)
		}
	}
}

// changesAtOnce reports whether an event at the time of the previous one is a real change of state, as happens
// with coarse timestamps. A second period with the same start is not, since it would have the first one's point.
func (t *gpu) changesAtOnce(e *pipeline.Event) bool {
	return e.Transition != t.transition && (e.Transition == pipeline.ToBusy || t.began != e.Time)
}

func (t *gpu) rewind() { t.shared.Rewind(t.name) }

func (t *gpu) remove(_ *Engine, s *series) {
	t.shared.Forget(t.name)
	if !slices.ContainsFunc(s.host.series, func(other *series) bool { return other.family == s.family }) {
		s.host.gpus = nil
	}
}

func (t *gpu) summarize(_ *Engine, s *series, to *pipeline.SeriesSummary) {
	to.Leader, to.Step = t.shared.Leader(t.name), time.Duration(t.step)
	t.shared.Summarize(t.name, to)
	if s.clock.holding() { // the GPU's state is unknown, and unknown is never idle
		to.Next, to.Idle = pipeline.Band{}, pipeline.Idle{}
	}
}

func (t *gpu) Freeze() { t.shared.Freeze() }

func (t *gpu) Describe() map[string]float64 { return t.shared.Describe(t.name) }

func (t *gpu) parts(list []state.Part, _ bool) []state.Part {
	return append(list, state.Part{Name: "idle_period", Version: 1, Serialize: t.serialize})
}

func (t *gpu) serialize(c *state.Codec) {
	c.Int64(&t.step, &t.began)
	state.Index(c, &t.transition, int(pipeline.ToBusy)+1)
	c.String(&t.leader)
}
