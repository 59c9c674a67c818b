package operators

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

// Stored history reaches a worker as one event per series, with its hourly means and peaks. Those go only into the
// look-ahead's history, so no clock, one-step model, alert or sum sees them, and they may come before, between or after
// the live samples. A group's hours are summed beforehand, by [HourlyHistory].

// HourlyHistory reads the samples of source, and then calls yield with one event for each sampled series, which carries
// its [pipeline.Event.Hours]. The series are those of the hosts, of the configured groups and of [pipeline.Cluster].
// Dropped takes each sample that is not used. It stops at the first error of source or yield.
func HourlyHistory(
	config Config, source func(yield func(*pipeline.Event) error) error, dropped func(*pipeline.Drop), yield func(*pipeline.Event) error,
) error {
	config.Groups = slices.Concat([]Group{{Name: pipeline.Cluster[1:]}}, config.Groups)
	config.Limits.Series = math.MaxInt // the limit is that of one partition
	g, err := newSummingEngine(config)
	if err != nil {
		return err
	}
	var out pipeline.Output
	reportDrops := func() {
		for i := range out.Drops {
			dropped(&out.Drops[i])
		}
		out.Reset()
	}
	err = source(func(e *pipeline.Event) error {
		if e.Kind != pipeline.IOEvent { // requests are not sampled
			g.Process(e, &out)
			reportDrops()
		}
		return nil
	})
	if err != nil {
		return err
	}
	g.Finish(&out)
	reportDrops()
	for _, h := range slices.Concat(g.hosts, g.totals().hosts) {
		for _, s := range h.series {
			if e := s.hourlyHistory(); e.Hours != "" {
				if err := yield(&e); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// hourlyHistory returns an event with the series' hours, which are empty if it keeps none.
func (s *series) hourlyHistory() pipeline.Event {
	e := pipeline.Event{Host: s.id.Host, Device: s.id.Device, Measure: s.id.Measure}
	if t, sampled := s.tracker.(*samples); sampled {
		e.Kind = pipeline.EventKind(slices.Index(kindsOfEvents[:], s.id.Kind))
		e.Time, e.Hours = t.history.Hours()
	}
	if s.key != e.Host {
		e.Key = s.key
	}
	return e
}

// backfill holds the hours of a series that has yet to begin. The newest starts at time.
type backfill struct {
	time  int64
	hours pipeline.Hours
}

// takeHours takes an event that carries hours.
func (g *Engine) takeHours(e *pipeline.Event, out *pipeline.Output) {
	if g.groups != nil && g.groups.Rules.Claims(e.Host) {
		if totals := g.totals(); totals != nil {
			totals.Process(e, out)
		} else {
			out.Partials = append(out.Partials, encodeGroupHours(*e))
		}
		return
	}
	s, role := g.route(e)
	switch {
	case s == nil:
		drop(e, cmp.Or(g.noRoom(), pipeline.SeriesLimit), out)
	case role != pipeline.OwnSeries:
		drop(e, pipeline.BadName, out)
	default:
		t := s.tracker.(*samples)
		t.backfill = &backfill{e.Time, e.Hours}
		if taken := t.applyBackfill(g, s); taken == 0 && t.backfill == nil {
			drop(e, pipeline.Late, out)
		}
	}
}

// applyBackfill moves the waiting hours into the history, if the series has begun, and returns how many that took.
func (t *samples) applyBackfill(g *Engine, s *series) int {
	taken, ready := t.history.Backfill(t.backfill.time, t.backfill.hours, s.clock.history.first)
	if ready {
		t.backfill, t.published.time = nil, 0 // the next summary renews the look-ahead
		g.markChanged(s.host)
	}
	return taken
}

func (t *samples) serializeBackfill(c *state.Codec) {
	if c.Loading() {
		t.backfill = new(backfill)
	}
	b := t.backfill
	state.Int(c, &b.time)
	if c.String((*string)(&b.hours)); c.Loading() {
		probe := pipeline.Event{Kind: pipeline.MetricEvent, Host: "host", Measure: "hours", Time: b.time, Hours: b.hours}
		if err := probe.Validate(); err != nil {
			c.Fail(fmt.Errorf("waiting hours are invalid: %w", err))
		}
	}
}

// A group's hours may come to any partition, which hands them to the engine of the groups among its partial sums. They
// begin with this byte, as no version of those does.
const groupHoursMark = 0

func encodeGroupHours(e pipeline.Event) []byte {
	c := state.Saver([]byte{groupHoursMark})
	serializeGroupHours(c, &e)
	return c.Bytes()
}

func serializeGroupHours(c *state.Codec, e *pipeline.Event) {
	c.Parts(state.Part{Name: "hours", Version: 1, Serialize: func(c *state.Codec) {
		state.Int(c, &e.Kind)
		state.Int(c, &e.Time)
		for _, text := range []*string{&e.Host, &e.Measure, (*string)(&e.Hours)} {
			c.String(text)
		}
	}})
}

// hoursMerger is a merger that also lets groups' hours through.
type hoursMerger struct{ pipeline.Merger }

func (m hoursMerger) Merge(events []pipeline.Event, partition, partitions int, partial []byte) ([]pipeline.Event, error) {
	if len(partial) == 0 || partial[0] != groupHoursMark {
		return m.Merger.Merge(events, partition, partitions, partial)
	}
	var e pipeline.Event
	c := state.Loader(partial[1:])
	serializeGroupHours(c, &e)
	if err := cmp.Or(c.Finish(), e.Validate()); err != nil {
		return events, pipeline.Refuse(pipeline.Malformed, "a group's hours: %v", err)
	}
	return append(events, e), nil
}
