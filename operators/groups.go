package operators

import (
	"slices"

	"loadcast/internal/state"
	"loadcast/operators/internal/alerting"
	"loadcast/operators/internal/group"
	"loadcast/pipeline"
)

// Group defines one group of hosts by their names, or several by a tag.
type Group = group.Settings

// GroupTags returns the names of the tags that the groups need in [pipeline.Event.Tags].
func GroupTags(groups []Group) []string { return group.Rules(groups).Tags() }

// Scope says how much of the input an engine sees, and so what it can do for groups.
type Scope uint8

// The scopes.
const (
	// WholeInput is that of an engine which sees every host. Its output includes that of the configured groups.
	WholeInput Scope = iota
	// OnePartition is that of an engine which sees some hosts. It gives [pipeline.Output.Partials] for the configured
	// groups and for [pipeline.Cluster].
	OnePartition
	// GroupTotals is that of the engine which takes the events of [NewMerger]. Its hosts are groups.
	GroupTotals
)

// NewMerger returns the merger of the partials of engines with the scope [OnePartition].
func NewMerger(config Config) pipeline.Merger {
	rules := alerting.NewRules(config.Alerts, config.Models.Coverage)
	return hoursMerger{group.NewMerger(int64(config.Limits.Expiry), rules.SilenceLimit)}
}

// grouping is the part of an engine that sums its hosts.
type grouping struct {
	*group.Summer
	// The rest is set if the engine sees the whole input, and so runs the later stages itself.
	merger *group.Merger
	events []pipeline.Event
	// take is given the merger's events. It passes them to totals, the engine of the groups, if there is one.
	take   func(*pipeline.Event, *pipeline.Output)
	totals *Engine
}

// setUpGroups prepares the engine for its scope.
func (g *Engine) setUpGroups() (err error) {
	rules, config := group.Rules(g.config.Groups), g.config
	if config.Scope != OnePartition {
		g.judge = alerting.NewJudge(int64(config.Limits.Expiry))
	}
	switch {
	case config.Scope == GroupTotals:
		g.config.Alerts.Silence = 0                   // a group is not a host that can be silent
		g.kinds[pipeline.GPUUtil].idlePeriods = false // their count comes as a series of its own
		return nil
	case config.Scope == OnePartition:
		rules = slices.Concat(group.Rules{{Name: pipeline.Cluster[1:]}}, rules)
	case len(rules) == 0:
		return nil
	}
	g.groups = &grouping{Summer: group.NewSummer(rules, int64(config.Limits.Gap), g.members)}
	if config.Scope == OnePartition && config.Alerts.Enabled {
		g.groups.Census = func() string { return g.takeCensus().Encode() }
	}
	if config.Scope == WholeInput {
		config.Scope = GroupTotals
		g.groups.merger = group.NewMerger(int64(config.Limits.Expiry), nil)
		g.groups.totals, err = New(config)
		g.groups.take = g.groups.totals.Process
	}
	return err
}

// newSummingEngine returns an engine of the whole input that forecasts nothing but what it needs to sum the groups.
func newSummingEngine(config Config) (*Engine, error) {
	config.Scope, config.Aggregate, config.Alerts.Enabled = WholeInput, 0, true // groups need to know which hosts are silent
	config.Models.Horizons, config.Models.Curves.Every = nil, 0
	_ = config.Models.Choose("last") // it is built in
	return New(config)
}

// SumGroups calls yield with the samples of the configured groups, as source gives it those of the hosts. It
// stops at the first error of either function.
func SumGroups(config Config, source func(yield func(*pipeline.Event) error) error, yield func(*pipeline.Event) error) error {
	g, err := newSummingEngine(config)
	if err != nil || g.groups == nil {
		return err
	}
	var failure error
	g.groups.take = func(e *pipeline.Event, _ *pipeline.Output) {
		if failure == nil {
			failure = yield(e)
		}
	}
	var out pipeline.Output
	err = source(func(e *pipeline.Event) error {
		out.Reset()
		g.Process(e, &out)
		return failure
	})
	if err != nil {
		return err
	}
	g.Finish(&out)
	return failure
}

// totals returns the engine of the groups, if this one runs it.
func (g *Engine) totals() *Engine {
	if g.groups == nil {
		return nil
	}
	return g.groups.totals
}

// members yields the series that groups take, in the order of a snapshot.
func (g *Engine) members(yield func(*group.Member) bool) {
	for _, h := range g.hosts {
		for _, s := range h.series {
			if s.member != nil && !yield(s.member) {
				return
			}
		}
	}
}

// joinGroups makes a new series a member of its host's groups, if they take its kind.
func (g *Engine) joinGroups(s *series) {
	if g.groups == nil {
		return
	}
	h := s.host
	if h.group.Unknown == nil {
		h.group.Name, h.group.Unknown = h.name, func() bool { return h.hostAlert != "" }
	}
	if s.member = group.NewMember(&h.group, s.id); s.member != nil {
		g.groups.MembersChanged()
	}
}

// addIdleState tells a GPU's groups whether it is idle.
func (g *Engine) addIdleState(s *series, e *pipeline.Event, step int64) {
	sample := group.Sample{Time: e.Time}
	if e.Transition == pipeline.ToIdle || e.Transition == pipeline.NoTransition && e.Value < idleBelow {
		sample.Value = 1
	}
	g.groups.Add(s.member, sample, step, step == 0 && e.Transition != pipeline.NoTransition, isLive(e))
}

// AdvanceGroups says that every event before the given time has been processed, and appends the output of groups up
// to then. Without it they follow their hosts by a few steps.
func (g *Engine) AdvanceGroups(before int64, out *pipeline.Output) {
	if g.groups != nil {
		g.copyAll()
		first := len(out.Partials)
		g.groups.CloseBefore(before, out)
		g.groups.merge(first, out)
	}
}

// sweepGroups closes the ticks that the watermark has passed, and raises the alerts of groups.
func (g *Engine) sweepGroups(out *pipeline.Output) {
	if g.groups != nil {
		first := len(out.Partials)
		g.groups.Advance(g.watermark.time, out)
		g.groups.merge(first, out)
	}
	g.judgeIncidents(out)
}

// finishGroups ends a finite input.
func (g *Engine) finishGroups(out *pipeline.Output) {
	if g.groups == nil {
		return
	}
	first := len(out.Partials)
	g.groups.Finish(g.watermark.time, out)
	if g.groups.merge(first, out); g.groups.totals != nil {
		g.groups.totals.Finish(out)
	}
}

// merge replaces the partials from the given one on by the output of the groups, if the later stages run here.
func (r *grouping) merge(first int, out *pipeline.Output) {
	if r.merger == nil {
		return
	}
	r.events = r.events[:0]
	for _, partial := range out.Partials[first:] {
		r.events, _ = r.merger.Merge(r.events, 0, 1, partial) // it is whole, and no repeat
	}
	out.Partials = out.Partials[:first]
	for i := range r.events {
		r.take(&r.events[i], out)
	}
}

// groupsOf returns the names of a host's groups, other than the cluster.
func (g *Engine) groupsOf(h *host) []string {
	if g.groups == nil || len(h.series) == 0 {
		return nil
	}
	names := h.group.Groups(g.groups.Rules)
	if i := slices.Index(names, pipeline.Cluster); i == 0 {
		return names[1:]
	} else if i > 0 {
		return slices.Concat(names[:i], names[i+1:])
	}
	return names
}

// groupParts appends the parts of a snapshot that hold the state of the partition's groups.
func (p *snapshot) groupParts(list ...state.Part) []state.Part {
	if judge := p.engine.judge; judge != nil {
		list = append(list, state.Part{Name: "incidents", Version: 1, Serialize: judge.Serialize})
	}
	r := p.engine.groups
	if r == nil {
		return list
	}
	list = append(list, state.Part{Name: "sums", Version: 1, Serialize: r.Serialize})
	if r.totals == nil {
		return list
	}
	totals := &snapshot{Codec: p.Codec, engine: r.totals, changes: p.changes}
	return append(list, state.Part{Name: "groups", Version: 1, Serialize: func(c *state.Codec) {
		r.merger.Serialize(c)
		totals.shared()
		totals.eachHost(totals.host)
	}})
}
