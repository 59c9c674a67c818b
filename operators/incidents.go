package operators

import (
	"loadcast/operators/internal/alerting"
	"loadcast/operators/internal/group"
	"loadcast/pipeline"
)

// The alerts of the cluster and its groups come from one [alerting.Judge], which reads a census of the hosts. An engine
// that sees the whole input takes the census and judges it. In a worker each partition sends its census with its
// partial sums, and the engine of the groups judges them all.

// takeCensus counts the hosts after a sweep. The result is valid until the next call.
func (g *Engine) takeCensus() *alerting.Census {
	c := &g.census
	c.Begin(g.watermark.time)
	for i, h := range prefetched(g.hosts) {
		prefetchFirstSeries(g.hosts, i)
		limit, established := g.silenceLimit(h)
		var silence *pipeline.Alert
		if h.hostAlert == pipeline.HostSilent {
			silence = h.alerts.Open(pipeline.Series{Host: h.name}, pipeline.HostSilent)
		}
		if silence == nil && (h.hostAlert == pipeline.HostSilent || h.absent == graceSweeps && !established) {
			continue // a short-lived name
		}
		c.AddHost(h.name, g.groupsOf(h))
		switch {
		case silence != nil:
			c.Silent(silence.Start, limit)
		case established:
			c.Reporting(limit)
		default:
			c.Young()
		}
		if h.hostAlert != "" {
			continue
		}
		for _, s := range h.series {
			// The errors of requests and idle periods are of another nature, and come at no set pace.
			if s.kind.sampled != nil && (h.time-s.time)/gapSteps <= s.clock.step.median {
				c.AddSeries(&s.id, &s.monitor)
			}
		}
	}
	return c
}

// judgeIncidents follows each sweep. Many sweeps at one time, as among thousands of requests, count as one.
func (g *Engine) judgeIncidents(out *pipeline.Output) {
	switch {
	case g.judge == nil:
	case !g.rules.Enabled():
		g.judge.ResolveAll(g.watermark.time, g.reportTo(out))
	case g.config.Scope == WholeInput && g.judge.Due(g.watermark.time):
		g.judge.JudgeWhole(g.takeCensus(), g.reportTo(out))
	}
}

// takeNotice takes an event of the merger, and reports whether it was a notice and not a sample.
func (g *Engine) takeNotice(e *pipeline.Event, out *pipeline.Output) bool {
	n, isNotice := group.NoticeOf(e)
	switch {
	case !isNotice || !g.rules.Enabled():
	case n.Census != "":
		if err := g.judge.Receive(n.Partition, n.Census); err != nil {
			drop(&pipeline.Event{Time: e.Time, Host: e.Host}, pipeline.Malformed, out)
		}
	case n.Resumed:
		g.judge.Resume(e.Time)
	case n.Merged:
		g.judge.JudgeReceived(e.Time, g.reportTo(out))
	default:
		g.judge.Quiet(e.Time, n.Quiet, n.Limit, g.reportTo(out))
	}
	return isNotice
}

// reportTo returns the function that outputs the judge's alerts, and shows them in the summaries of their groups.
func (g *Engine) reportTo(out *pipeline.Output) alerting.Report {
	return func(a pipeline.Alert, changedState bool) {
		if changedState {
			out.Alerts = append(out.Alerts, a)
		}
		groups := g
		if g.config.Scope == WholeInput {
			groups = g.totals()
		}
		if groups == nil {
			return
		}
		if h := groups.byName[a.Host]; h != nil {
			groups.copyHost(h)
			h.alerts.Put(a)
			groups.markChanged(h)
		}
	}
}
