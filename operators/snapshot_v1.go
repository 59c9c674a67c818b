package operators

import (
	"loadcast/internal/state"
	"loadcast/pipeline"
)

// This file reads version 1 of the snapshot, which has five kinds by number and a clock for each of four kinds of
// event. It must not change, nor may the layouts that it shares with version 2 without leaving a copy here.
const (
	kindsV1, clocksV1 = 5, 4
	maxHeldV1         = 4096
	maxSpansV1        = 8
)

func (p *snapshot) partitionV1() {
	for kind := range pipeline.Kind(kindsV1) {
		p.fingerprint(kind)
	}
	p.engine.watermark.serialize(p.Codec)
	p.eachHost(p.hostV1)
}

func (p *snapshot) hostV1(h *host) {
	var silent bool
	if p.Bool(&h.active, &silent); silent {
		h.hostAlert = pipeline.HostSilent
	}
	state.Index(p.Codec, &h.absent, graceSweeps+1)
	p.Int64(&h.times.first, &h.times.last, &h.seen, &h.epoch)
	p.Float(&h.processors)
	var held []pipeline.Event
	first := int64(1 << 62)
	for kind := range pipeline.EventKind(clocksV1) {
		held = append(held, p.clockV1(h, kind, &first)...)
	}
	h.sent = h.times.last
	h.alerts.Serialize(p.Codec, h.name)
	p.eachSeries(h, func(kind *pipeline.Kind) { state.Index(p.Codec, kind, kindsV1) }, func(s *series) {
		s.clock.history.first = first
		p.seriesV1(s)
	})
	p.gpus(h)
	for i := 0; i < len(held) && p.Err() == nil; i++ {
		p.holdV1(&held[i])
	}
}

// clockV1 reads a host's clock for one kind of event. It returns the events held, and lowers first to the earliest
// time that the clock has shown.
func (p *snapshot) clockV1(h *host, kind pipeline.EventKind, first *int64) (held []pipeline.Event) {
	var started, back bool
	if p.Bool(&started); !started {
		return nil
	}
	var now, since, step int64
	var earlier []span
	p.Bool(&back)
	p.Int64(&now, &since, &step)
	serializeSpans(p.Codec, &earlier, maxSpansV1)
	h.time, *first = max(h.time, now), min(*first, append(earlier, span{since, now})[0].first)
	state.Len(p.Codec, &held, maxHeldV1)
	for i := range held {
		held[i].Host, held[i].Kind = h.name, kind
		serializeEvent(p.Codec, &held[i])
	}
	return held
}

// holdV1 gives an event that its host's clock held to its series.
func (p *snapshot) holdV1(e *pipeline.Event) {
	s, _ := p.engine.route(e)
	if s == nil {
		return
	}
	c := &s.clock
	if e.Time > c.newest {
		c.ahead = append(c.ahead, *e)
		return
	}
	if c.behind == nil {
		c.behind = &run{start: e.Time}
	}
	c.behind.held, c.behind.end = append(c.behind.held, *e), e.Time
}

func (p *snapshot) seriesV1(s *series) {
	var next pipeline.Band
	var disk *diskCounters
	p.Int64(&s.time, &s.seen)
	s.clock.step.serialize(p.Codec)
	p.Float(&s.last)
	p.Band(&next)
	s.monitor.LoadV1(p.Codec)
	s.serializeBuckets(p.Codec)
	if s.clock.newest = s.time; state.Optional(p.Codec, &disk) {
		disk.serialize(p.Codec)
		s.clock.newest = max(s.time, disk.time)
	}
	switch t := s.tracker.(type) {
	case *requests:
		t.serializeTimes(p.Codec)
		p.model(s.id.Kind, t.Serialize)
	case *gpu:
		t.step = s.clock.step.median
		p.Int64(&t.began)
		state.Index(p.Codec, &t.transition, int(pipeline.ToBusy)+1)
		p.String(&t.leader)
	case *samples:
		t.next, t.disk = next, disk
		t.takeCapacity(s, &pipeline.Event{})
		t.saturates = t.saturates && s.last <= t.capacity
		t.options.Min, t.options.Max = t.limits().Range()
		p.model(s.id.Kind, t.Serialize)
	}
}
