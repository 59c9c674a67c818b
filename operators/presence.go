package operators

import (
	"cmp"
	"slices"
	"time"

	"loadcast/pipeline"
)

const (
	// A series that refuses this many times in a row makes its host unknown.
	alertingRefusals = 3
	// A host must be absent, or ahead, at this many sweeps in a row before that counts. After a pause of the whole
	// cluster, not every host is back at once.
	graceSweeps = 2
)

// presence is what is known of whether a host is alive, and of its clock.
type presence struct {
	// active says that an event was accepted since the last sweep. Times then spans such events, and sent is when
	// the newest was sent.
	active bool
	times  span
	sent   int64
	// seen is the watermark at the last accepted event, and heard at the last of any.
	seen, heard int64
	// absent and ahead count the sweeps in a row at which the host was so, up to graceSweeps.
	absent, ahead int8
	// hostAlert is what is wrong with the whole host, if anything: HostSilent or WrongClock. That alert fires, unless the
	// host is silent and is not missed.
	hostAlert pipeline.Rule
}

// setHostAlert replaces the alert on the whole host by another, or by none. Value and limit are in nanoseconds.
func (g *Engine) setHostAlert(h *host, rule pipeline.Rule, now, value, limit int64, out *pipeline.Output) {
	id := pipeline.Series{Host: h.name}
	if rule == h.hostAlert {
		h.alerts.Update(id, rule, time.Duration(value).Seconds())
		return
	}
	h.alerts.Resolve(id, h.hostAlert, now, out)
	if h.hostAlert = rule; rule != "" && (rule != pipeline.HostSilent || g.isMissed(h)) {
		h.alerts.Fire(pipeline.Alert{
			Series: id, Rule: rule, Start: now, Value: time.Duration(value).Seconds(), Limit: time.Duration(limit).Seconds(),
		}, out)
	}
	g.markChanged(h)
}

// noteRefusal counts an event whose time did not fit its series.
func (g *Engine) noteRefusal(s *series, e *pipeline.Event, out *pipeline.Output) {
	c := &s.clock
	if c.refused = min(c.refused+1, alertingRefusals); c.refused == alertingRefusals && g.watchesClocks() {
		g.setHostAlert(s.host, pipeline.WrongClock, cmp.Or(e.Sent, g.watermark.time, e.Time), e.Time-c.newest, 0, out)
	}
}

// markPresent notes that an event of the host was accepted.
func (g *Engine) markPresent(h *host, e *pipeline.Event, out *pipeline.Output) {
	if !h.active {
		h.active, h.times = true, span{e.Time, e.Time}
	}
	h.time, h.times.last, h.sent = max(h.time, e.Time), max(h.times.last, e.Time), cmp.Or(e.Sent, e.Time)
	if h.hostAlert == pipeline.HostSilent || h.hostAlert == pipeline.WrongClock && !g.clockIsWrong(h) {
		g.setHostAlert(h, "", e.Time, 0, 0, out)
	}
	g.markChanged(h)
}

// watchesClocks reports whether WrongClock is raised. A group has no clock of its own.
func (g *Engine) watchesClocks() bool {
	return g.config.Alerts.Enabled && g.config.Scope != GroupTotals
}

func (g *Engine) clockIsWrong(h *host) bool {
	stillAhead := h.ahead == graceSweeps && h.time-g.watermark.present > g.aheadLimit(h)
	return stillAhead || slices.ContainsFunc(h.series, func(s *series) bool { return s.clock.refused == alertingRefusals })
}

// aheadLimit returns how far a host may be ahead of the present, which moves only at sweeps.
func (g *Engine) aheadLimit(h *host) int64 {
	limit, _ := g.rules.SilenceLimit(h.step())
	return max(limit, 2*tolerance)
}

// step returns how often the host should be heard, or 0 if it sends no regular samples.
func (h *host) step() (shortest int64) {
	for _, s := range h.series {
		if step := s.clock.step.median; s.kind.heartbeat && step > 0 && (shortest == 0 || step < shortest) {
			shortest = step
		}
	}
	return shortest
}

// silenceLimit returns the absence that makes a host silent, and whether it has reported for long enough to be missed.
func (g *Engine) silenceLimit(h *host) (limit int64, established bool) {
	step := h.step()
	limit, watched := g.rules.SilenceLimit(step)
	return limit, watched && slices.ContainsFunc(h.series, func(s *series) bool {
		return s.kind.heartbeat && g.rules.Established(s.monitor.Samples(), s.clock.step.median, g.watermark.settled)
	})
}

// beganTogether reports whether the first and the last host to arrive did so within a few minutes.
func beganTogether(hosts []*host) bool {
	if len(hosts) == 0 || len(hosts[0].series) == 0 || len(hosts[len(hosts)-1].series) == 0 {
		return false
	}
	first, last := &hosts[0].series[0].clock, &hosts[len(hosts)-1].series[0].clock
	return near(first.history.first, last.history.first, max(tolerance, first.step.median))
}

// isMissed reports whether a silent host raises an alert. One whose GPUs report only changes always does, since nothing
// else would tell a scheduler that they are not still idle.
func (g *Engine) isMissed(h *host) bool {
	_, established := g.silenceLimit(h)
	return established || slices.ContainsFunc(h.series, reportsChanges)
}

// sweepHost checks one host against the watermark, and reports whether it has expired.
func (g *Engine) sweepHost(h *host, out *pipeline.Output) bool {
	now := g.watermark.time
	if h.gpus != nil && len(h.alerts.All()) > 0 {
		g.lapseIdleAlerts(h, out)
	}
	// The watermark goes back while it follows a burst of old events. A host that still agrees with the earlier
	// watermark keeps that, or it would seem absent for as long as the old events span.
	overtaken := h.seen > now && h.time >= h.seen-int64(g.config.Limits.Gap)
	if h.active {
		if h.active, h.absent = false, 0; !overtaken {
			h.seen = now
		}
		g.checkAhead(h, out)
		return false
	}
	if !overtaken {
		h.seen = g.watermark.believable(h.seen)
	}
	if h.seen < h.time && h.time <= now {
		h.seen = h.time // the host was ahead of a watermark that has since caught up
	}
	if h.absent = min(h.absent+1, graceSweeps); h.absent < graceSweeps {
		return false
	}
	if g.hostExpired(h, now-h.seen) {
		g.removeSeries(h, func(*series) bool { return true }, out)
		g.setHostAlert(h, "", now, 0, 0, out)
		delete(g.byName, h.name)
		g.upcoming.forget()
		return true
	}
	g.checkSilence(h, out)
	return false
}

// checkAhead raises WrongClock on a host whose events are accepted, but lie in the future.
func (g *Engine) checkAhead(h *host, out *pipeline.Output) {
	lead := h.time - g.watermark.present
	if lead <= tolerance || lead <= g.aheadLimit(h) {
		h.ahead = 0
		return
	}
	if h.ahead = min(h.ahead+1, graceSweeps); h.ahead == graceSweeps && g.watchesClocks() {
		g.setHostAlert(h, pipeline.WrongClock, g.watermark.present, lead, g.aheadLimit(h), out)
	}
}

// checkSilence raises an alert on a host with no accepted event for too long: WrongClock if it is still sending.
func (g *Engine) checkSilence(h *host, out *pipeline.Output) {
	now := g.watermark.time
	if h.hostAlert == pipeline.HostSilent && h.heard <= h.seen {
		g.updateSilence(h, now-h.seen)
		return
	}
	limit, watched := g.rules.SilenceLimit(h.step())
	if !watched || now-h.seen <= limit {
		return
	}
	for _, s := range h.series {
		s.monitor.ResolveAll(s.id, now, &h.alerts, out)
	}
	if h.heard > h.seen && now-h.heard <= limit {
		g.setHostAlert(h, pipeline.WrongClock, now, h.seen-now, limit, out)
	} else {
		g.setHostAlert(h, pipeline.HostSilent, now, now-h.seen, limit, out)
	}
}

// updateSilence renews the present figure of a silent host's alert, once a minute, as each renewal costs a summary.
func (g *Engine) updateSilence(h *host, absence int64) {
	seconds := time.Duration(absence).Seconds()
	if a := h.alerts.Open(pipeline.Series{Host: h.name}, pipeline.HostSilent); a != nil && seconds-a.Present() >= 60 {
		a.Latest, a.HasLatest = seconds, true
		g.markChanged(h)
	}
}
