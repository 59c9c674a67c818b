// Package operators turns a partition's events into forecasts, residuals and alerts. It is pure: it reads no
// clock, starts no goroutine and does no I/O, so the same events always give the same output.
//
// An event passes through [Engine.Process] in this order:
//
//	host.go        find its series; kinds.go says how a series of that kind is forecast
//	room.go        is there memory for a new series, or for a young one to grow?
//	clock.go       is its time believable for that series? olddata.go tells old data from a wrong clock
//	samples.go     score the forecast that was issued for it, learn, and issue the next
//	               (requests.go and gpus.go do the same for the other families)
//	schedule.go    now and then: issue a curve, and score the steps of earlier ones
//	series.go      feed the score to the alert rules and the aggregates
//	watermark.go   now and then: move the watermark, notice silent hosts, expire idle series
//	groups.go      then: add up the hosts of each group, at the ticks that the watermark has passed
//	incidents.go   then: count the hosts in trouble, for the alerts of the cluster and its groups
package operators

import (
	"cmp"
	"errors"
	"time"

	"loadcast/internal/lookahead"
	"loadcast/operators/internal/alerting"
	"loadcast/operators/model"
	"loadcast/pipeline"
)

// Engine is the [pipeline.Operator] that holds every series of one partition.
type Engine struct {
	config Config
	kinds  []kind // by pipeline.Kind
	rules  *alerting.Rules

	byName     map[string]*host
	hosts      []*host // in order of arrival, which is the order of sweeps and snapshots
	series     int
	neighbours neighbourGroups
	watermark  watermark
	groups     *grouping       // nil if it sums none
	judge      *alerting.Judge // nil if it sees one partition

	// grownBytes is the expected size of the series that are marked as grown, and refusing says that memory is short.
	grownBytes int
	refusing   bool

	// copying is set while a checkpoint copies hosts, and passes counts the passes that would have to wait for it.
	copying *pendingCopy
	passes  int

	// changed holds the hosts of the next summaries, and summarized says that there have been any.
	changed    []*host
	summarized bool
	// backlog counts the events that are known to be waiting.
	backlog int64
	// waiting holds the hosts whose look-ahead is still to be renewed, longest first. renewalsLeft is negative if unlimited.
	waiting      []*host
	renewalsLeft int
	zone         *time.Location

	// The rest is reused, to save allocations.
	upcoming  upcoming
	lookAhead lookahead.Forecaster
	spans     []time.Duration
	forecasts []pipeline.SpanForecast
	summary   pipeline.Summary
	sample    model.Sample
	census    alerting.Census
}

// New returns an engine that has learned nothing, or an error that names each faulty setting.
func New(config Config) (*Engine, error) {
	if config.Models.Metric.Model == "" { // the caller filled in the other kinds one by one
		config.Models.Metric = Defaults().Models.Metric
	}
	config.Models.Add(config.Methods...)
	if err := config.check(); err != nil {
		return nil, err
	}
	g := &Engine{config: config, byName: map[string]*host{}, neighbours: neighbourGroups{}}
	g.zone, _ = config.Models.zone() // it has been checked
	g.kinds = g.config.Models.kinds()
	if err := g.setUpGroups(); err != nil {
		return nil, err
	}
	g.rules = alerting.NewRules(g.config.Alerts, config.Models.Coverage)
	return g, nil
}

// Process appends to out whatever follows from the event. One that fails [pipeline.Event.Validate] is dropped.
func (g *Engine) Process(e *pipeline.Event, out *pipeline.Output) {
	g.upcoming.advance()
	if g.config.Scope == GroupTotals && g.takeNotice(e, out) {
		return
	}
	if err := e.Validate(); err != nil {
		refusal, _ := errors.AsType[*pipeline.Refusal](err)
		drop(e, refusal.Reason, out)
		return
	}
	if g.copying != nil {
		g.copyHost(g.hostOf(e))
	}
	if e.Hours != "" {
		g.takeHours(e, out)
		return
	}
	if e.Host[0] == '@' && g.groups != nil && g.groups.Rules.Claims(e.Host) {
		drop(e, pipeline.BadName, out)
		return
	}
	e = g.withSendTime(e)
	s, role := g.route(e)
	// Old data tells nothing of the present tags and capacities.
	old := s != nil && e.Time < max(s.clock.newest, s.host.time-tolerance) && g.isOldData(s, e)
	if e.Tags != "" && s != nil && !old && g.groups != nil {
		g.groups.Tag(&s.host.group, e.Tags)
	}
	switch {
	case s == nil:
		drop(e, cmp.Or(g.noRoom(), pipeline.SeriesLimit), out) // or else its host is full
		g.watermark.noteUntracked(e)
	case !s.grown && !g.grow(s, out):
		drop(e, pipeline.MemoryLimit, out)
		return
	case e.Kind == pipeline.DiskEvent && e.Counter != pipeline.NoCounter:
		g.admitDiskCounter(s, e, out)
	case role == pipeline.OwnSeries:
		s.host.noteProcessors(e, role)
		g.admit(s, e, out)
	case old && e.Time < s.clock.newest && role != pipeline.Complement: // a complement is a sample, for the clock to judge
		drop(e, pipeline.Late, out)
	default:
		g.takeReading(s, role, e, out)
	}
	if g.watermark.sweepDue(g.series, s) {
		g.copyAll()
		g.sweep(out)
		g.sweepGroups(out)
	}
}

// Finish ends a finite input: it uses or drops the events that await confirmation, and closes open aggregates.
func (g *Engine) Finish(out *pipeline.Output) {
	g.copyAll()
	for _, h := range g.hosts {
		for _, s := range h.series {
			g.settle(s, out)
		}
		for _, s := range h.series {
			s.buckets.close(s.id, out)
		}
	}
	g.finishGroups(out)
}

// SeriesCount returns the number of series held.
func (g *Engine) SeriesCount() int { return g.series }

// Freeze stops the fitting of a host's present models of one kind, for evaluation by a train-then-freeze split.
// It is not saved.
func (g *Engine) Freeze(hostName string, kind pipeline.Kind) {
	h := g.byName[hostName]
	if h == nil {
		return
	}
	for _, s := range h.series {
		if s.id.Kind == kind {
			s.tracker.Freeze()
		}
	}
}

// Describe yields the diagnostics of each model that has any, such as the quality indices of a case base.
func (g *Engine) Describe(yield func(pipeline.Series, map[string]float64)) {
	for _, h := range g.hosts {
		for _, s := range h.series {
			if figures := s.tracker.Describe(); len(figures) > 0 {
				yield(s.id, figures)
			}
		}
	}
}

func drop(e *pipeline.Event, reason pipeline.Reason, out *pipeline.Output) {
	out.Drops = append(out.Drops, pipeline.Drop{Reason: reason, Event: *e})
}
