package operators

import (
	"errors"
	"fmt"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

// This file has the layouts of the parts that snapshot.go names.

func (w *watermark) serialize(c *state.Codec) {
	c.Int64(&w.time, &w.expired)
	state.Int(c, &w.events)
	state.Len(c, &w.untracked, maxSampledHosts)
	for i := range w.untracked {
		o := &w.untracked[i]
		c.String(&o.name)
		c.Int64(&o.first, &o.last)
	}
}

func (h *host) serialize(c *state.Codec) {
	c.Int64(&h.time, &h.epoch, &h.times.first, &h.times.last, &h.sent, &h.seen, &h.heard)
	c.Bool(&h.active)
	state.Index(c, &h.absent, graceSweeps+1)
	state.Index(c, &h.ahead, graceSweeps+1)
	c.String((*string)(&h.hostAlert))
	c.Float(&h.processors)
	h.alerts.Serialize(c, h.name)
}

func (s *series) serializeClock(c *state.Codec) {
	k := &s.clock
	c.Int64(&s.time, &s.seen, &k.newest)
	c.Float(&s.last)
	c.Bool(&k.live)
	state.Index(c, &k.refused, alertingRefusals+1)
	k.step.serialize(c)
	c.Int64(&k.history.first, &k.history.oldest, &k.history.middle)
	serializeBytes(c, &k.history.digests, maxHistory)
	s.serializeHeld(c, &k.ahead)
	if state.Optional(c, &k.behind) {
		r := k.behind
		c.Int64(&r.start, &r.end)
		serializeBytes(c, &r.digests, matchLength)
		c.Bool(&r.repeat)
		state.Int(c, &r.times)
		s.serializeHeld(c, &r.held)
	}
}

func (m *stepMedian) serialize(c *state.Codec) {
	state.Int(c, &m.median)
	state.Ints(c, m.intervals[:])
}

func (s *series) serializeHeld(c *state.Codec, events *[]pipeline.Event) {
	state.Len(c, events, maxHeldV1)
	for i := range *events {
		e := &(*events)[i]
		e.Host = s.id.Host
		state.Int(c, &e.Kind)
		c.Int64(&e.Sent)
		serializeBounds(c, &e.Bounds)
		if serializeEvent(c, e); c.Err() == nil && kindOf(e) != s.id.Kind {
			c.Fail(errors.New("a held event is of another kind than its series"))
		}
	}
}

// serializeEvent stores the fields that events have had since version 1, but for the host and kind.
func serializeEvent(c *state.Codec, e *pipeline.Event) {
	c.Int64(&e.Time, &e.Offset, &e.Size)
	c.String(&e.Device)
	c.String(&e.Measure)
	c.String(&e.Key)
	c.Float(&e.Value, &e.Capacity)
	state.Int(c, &e.Op)
	state.Int(c, &e.Transition)
	state.Int(c, &e.Counter)
	if err := e.Validate(); err != nil && c.Loading() {
		c.Fail(fmt.Errorf("a held event is invalid: %w", err))
	}
}

func (s *series) serializeBuckets(c *state.Codec) {
	if !state.Optional(c, &s.buckets) {
		return
	}
	for i := range s.buckets {
		b := &s.buckets[i]
		c.Int64(&b.start, &b.count, &b.covered)
		c.Float(&b.actual, &b.absResidual, &b.maxActual)
		c.Band(&b.forecast)
	}
}

func serializeBounds(c *state.Codec, b *pipeline.Bounds) {
	c.Float(&b.Min, &b.Max)
	c.Bool(&b.HasMin, &b.HasMax)
}

func serializeBytes(c *state.Codec, bytes *[]byte, most int) {
	text := string(*bytes)
	if c.String(&text); len(text) > most {
		c.Fail(fmt.Errorf("%d bytes where %d is the most", len(text), most))
	} else if c.Loading() {
		*bytes = []byte(text)
	}
}

func serializeSpans(c *state.Codec, spans *[]span, most int) {
	state.Len(c, spans, most)
	for i := range *spans {
		c.Int64(&(*spans)[i].first, &(*spans)[i].last)
	}
}
