package feed

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

const (
	// maxNumber bounds all numbers but those of named metrics, so that readers can compute with them and stay finite.
	maxNumber = 1e30
	century   = 100 * 365 * 24 * time.Hour
	// maxList bounds a host's series and alerts, and maxShortList the other lists.
	maxList, maxShortList = 1 << 15, 1 << 10
)

var kinds = len(pipeline.Kinds())

// codec lays out the parts of a message, for writing and for reading. Writing changes nothing that it is given. Reading
// sets every field, and lets through only what a view can compute with.
type codec struct {
	*state.Codec
	// kind is that of the series or alert in hand.
	kind pipeline.Kind
}

func (c *codec) header(h *header) {
	c.name(&h.host)
	c.Int64(&h.time, &h.epoch, &h.liveAt, &h.since, &h.shownBy)
	state.Index(c.Codec, &h.partition, math.MaxInt32)
	c.flag(&h.received)
}

// host is all of a summary but its header, recent points and look-aheads.
func (c *codec) host(s *pipeline.Summary) {
	c.kind = pipeline.CPU
	c.flag(&s.Group)
	c.numbers(&s.Capacity)
	for i := range list(c, &s.Groups, maxShortList) {
		c.text(&s.Groups[i])
	}
	for i := range list(c, &s.Alerts, maxList) {
		c.identity(&s.Alerts[i].Series, s)
		c.alert(&s.Alerts[i])
	}
	for i := range list(c, &s.Series, maxList) {
		c.identity(&s.Series[i].Series, s)
		c.series(&s.Series[i])
	}
}

func (c *codec) identity(id *pipeline.Series, of *pipeline.Summary) {
	state.Index(c.Codec, &id.Kind, kinds)
	c.name(&id.Device)
	c.name(&id.Measure)
	if c.kind = id.Kind; c.Loading() {
		id.Host, id.Group = of.Host, of.Group
	}
}

func (c *codec) alert(a *pipeline.Alert) {
	c.name((*string)(&a.Rule))
	c.Int64(&a.Start, &a.End, &a.Expected)
	c.numbers(&a.Value, &a.Limit, &a.Latest)
	c.flag(&a.HasLatest)
	c.text(&a.Incident.Hosts)
	state.Int(c.Codec, &a.Incident.Among)
	c.text(&a.Incident.Shared)
}

func (c *codec) series(s *pipeline.SeriesSummary) {
	if c.Loading() {
		s.Recent, s.LookAhead, s.Bounds, s.Idle = s.Recent[:0], nil, pipeline.Bounds{}, pipeline.Idle{}
	}
	c.name(&s.Model)
	c.name(&s.Leader)
	c.name(&s.Unit)
	if c.flag(&s.Bounds.HasMin) {
		c.numbers(&s.Bounds.Min)
	}
	if c.flag(&s.Bounds.HasMax) {
		c.numbers(&s.Bounds.Max)
	}
	c.Int64(&s.Time)
	c.duration(&s.Step)
	c.flag(&s.Warm)
	c.numbers(&s.Capacity, &s.Last)
	c.band(&s.Next)
	c.accuracy(&s.Accuracy)
	if c.flag(&s.Idle.Active) {
		c.idle(&s.Idle)
	}
	for i := range list(c, &s.Horizons, maxShortList) {
		c.duration(&s.Horizons[i].Span)
		c.band(&s.Horizons[i].Band)
	}
	for i := range list(c, &s.Estimates, maxShortList) {
		e := &s.Estimates[i]
		state.Index(c.Codec, &e.Op, int(pipeline.Write)+1)
		c.Int64(&e.Size, &e.Count)
		c.band(&e.Band)
	}
	for i := range list(c, &s.Outlooks, maxShortList) {
		c.name(&s.Outlooks[i].Name)
		c.accuracy(&s.Outlooks[i].Accuracy)
	}
}

func (c *codec) accuracy(a *pipeline.Accuracy) {
	if c.Int64(&a.Count); a.Count != 0 {
		c.numbers(&a.Error, &a.Baseline, &a.Coverage)
	} else if c.Loading() {
		*a = pipeline.Accuracy{}
	}
}

func (c *codec) idle(idle *pipeline.Idle) {
	c.Int64(&idle.Since)
	for k := range idle.Survival {
		c.numbers(&idle.Survival[k])
	}
	if c.Loading() {
		repairSurvival(&idle.Survival)
	}
}

// repairSurvival makes the chances positive, and keeps them from rising.
func repairSurvival(s *pipeline.Survival) {
	ceiling := 1.0
	for k, chance := range s {
		ceiling = min(max(chance, 1/maxNumber), ceiling)
		s[k] = ceiling
	}
}

func (c *codec) extra(kind extra, s *pipeline.SeriesSummary) {
	if c.kind = s.Kind; kind == lookAheadExtra {
		if c.Loading() {
			s.LookAhead = new(pipeline.LookAhead)
		}
		c.lookAhead(s.LookAhead)
		return
	}
	for i := range list(c, &s.Recent, pipeline.RecentPoints) {
		p := &s.Recent[i]
		c.Int64(&p.Time)
		c.numbers(&p.Actual)
		c.band(&p.Forecast)
	}
}

func (c *codec) lookAhead(a *pipeline.LookAhead) {
	c.Int64(&a.Time)
	c.numbers(&a.Coverage)
	shorter := int64(0)
	for i := range list(c, &a.Spans, maxShortList) {
		span := &a.Spans[i]
		c.Int64(&span.Start, &span.End)
		for k := range span.Mean {
			c.numbers(&span.Mean[k], &span.Peak[k])
		}
		if c.Loading() && (span.End-span.Start <= shorter || !slices.IsSorted(span.Mean[:]) || !slices.IsSorted(span.Peak[:])) {
			c.Fail(errors.New("a look-ahead's spans or quantiles are out of order"))
		}
		shorter = span.End - span.Start
	}
	for i := range list(c, &a.Scores, maxShortList) {
		s := &a.Scores[i]
		c.duration(&s.Lead)
		c.Int64(&s.Count, &s.Below, &s.Above, &s.PeakAbove)
		c.numbers(&s.Loss, &s.Baseline, &s.PeakLoss, &s.PeakBaseline)
	}
	history := string(a.History)
	if c.String(&history); c.Loading() {
		a.Coverage, a.History = min(max(a.Coverage, 0), 1), []byte(history)
	}
}

// list lays out the length of a slice, and returns it. Reading keeps the old elements, so that their memory is reused.
func list[T any](c *codec, v *[]T, most int) int {
	n := len(*v)
	if state.Index(c.Codec, &n, most+1); c.Loading() {
		*v = slices.Grow((*v)[:0], n)[:n]
	}
	return n
}

func (c *codec) flag(v *bool) bool {
	set := *v
	if c.Bool(&set); c.Loading() {
		*v = set
	}
	return set
}

func (c *codec) duration(d *time.Duration) {
	if state.Int(c.Codec, d); c.Loading() {
		*d = min(max(*d, 0), century)
	}
}

func (c *codec) band(b *pipeline.Band) { c.numbers(&b.Value, &b.Lower, &b.Upper) }

func (c *codec) numbers(values ...*float64) {
	if c.Float(values...); !c.Loading() {
		return
	}
	for _, v := range values {
		if !(math.Abs(*v) <= maxNumber) {
			*v = clamp(*v, c.kind)
		}
	}
}

// clamp returns the nearest number that a series of the kind may hold, and 0 for NaN.
func clamp(x float64, kind pipeline.Kind) float64 {
	most := maxNumber
	if kind == pipeline.Metric {
		most = math.MaxFloat64
	}
	if math.IsNaN(x) {
		return 0
	}
	return min(max(x, -most), most)
}

func (c *codec) text(v *string) {
	if c.String(v); c.Loading() && !utf8.ValidString(*v) {
		c.Fail(errors.New("a name is not UTF-8"))
	}
}

func (c *codec) name(v *string) {
	if c.text(v); c.Loading() && len(*v) > pipeline.MaxNameBytes {
		c.Fail(longName(*v))
	}
}

func longName(name string) error {
	return fmt.Errorf("a name of %d bytes; the limit is %d", len(name), pipeline.MaxNameBytes)
}
