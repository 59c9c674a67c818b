package operators

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

// snapshotVersion is that of the outline in this file. What hosts and series hold is in named parts, each with a
// version of its own, so adding to them needs no new outline.
const snapshotVersion = 2

// snapshot is one pass over the engine's state, to save or to restore it.
type snapshot struct {
	*state.Codec
	engine *Engine
	// changes says, per kind, how the settings differ from those of the stored models. Such models are skipped.
	changes map[pipeline.Kind]string
	parts   []state.Part // reused
}

// Save appends the whole state. Equal states give equal bytes.
func (g *Engine) Save(saved []byte) []byte {
	p := &snapshot{engine: g}
	saved = p.appendHead(saved)
	for place, h := range g.hosts {
		saved = p.appendHost(saved, place, h)
	}
	return saved
}

// appendHead appends the version, and a frame with all that belongs to no host.
func (p *snapshot) appendHead(saved []byte) []byte {
	version, hosts := snapshotVersion, len(p.engine.hosts)
	p.Codec = state.Saver(saved)
	state.Int(p.Codec, &version)
	p.Frame(func(*state.Codec) {
		p.shared()
		state.Int(p.Codec, &hosts)
	})
	return p.Bytes()
}

// appendHost appends a host's frame. Frames may follow in any order, so each has its host's place in order of arrival.
func (p *snapshot) appendHost(saved []byte, place int, h *host) []byte {
	p.Codec = state.Saver(saved)
	p.Frame(func(*state.Codec) {
		state.Int(p.Codec, &place)
		p.String(&h.name)
		p.host(h)
	})
	return p.Bytes()
}

// Restore loads a saved state into an engine that has processed nothing. If settings that stored models read have
// changed it fails with [pipeline.ErrSettingsChanged], unless ResetChanged is set; the notes then say which
// models start afresh.
func (g *Engine) Restore(saved []byte) (notes []string, err error) {
	return Streamed{g}.RestoreFrom(bytes.NewReader(saved))
}

// RestoreFrom is [Engine.Restore] for a stream, which it reads to the end if it succeeds.
func (g Streamed) RestoreFrom(stream io.Reader) (notes []string, err error) {
	p := snapshot{engine: g.Engine, changes: map[pipeline.Kind]string{}}
	if err := p.load(bufio.NewReader(stream)); err != nil {
		return nil, fmt.Errorf("restore models: %w", err)
	}
	notes, changes := p.startAfresh()
	if len(changes) > 0 && !g.config.Models.ResetChanged {
		return nil, fmt.Errorf("%w: %s; put the old settings back, or set models.reset_changed to true to start those models afresh and keep the others",
			pipeline.ErrSettingsChanged, strings.Join(slices.Compact(changes), ", "))
	}
	return notes, nil
}

func (p *snapshot) load(stream *bufio.Reader) error {
	switch version, err := binary.ReadVarint(stream); {
	case err != nil:
		return fmt.Errorf("read the state's version: %w", err)
	case version == 1: // it has no frames
		whole, err := io.ReadAll(stream)
		if err != nil {
			return err
		}
		p.Codec = state.Loader(whole)
		p.partitionV1()
		return p.Finish()
	case version == snapshotVersion:
		return p.loadFrames(state.NewFrameReader(stream))
	case version > snapshotVersion:
		return fmt.Errorf("%w: state version %d, and this one reads up to %d", pipeline.ErrNewerSnapshot, version, snapshotVersion)
	default:
		return fmt.Errorf("unknown state version %d", version)
	}
}

func (p *snapshot) loadFrames(frames *state.FrameReader) error {
	g, count, byPlace := p.engine, 0, map[int]*host{}
	err := frames.Next(func(c *state.Codec) {
		p.Codec = c
		p.shared()
		state.Index(c, &count, math.MaxInt32)
	})
	for err == nil && len(byPlace) < count {
		err = frames.Next(func(c *state.Codec) {
			var place int
			var name string
			p.Codec = c
			state.Index(c, &place, count)
			if c.String(&name); byPlace[place] != nil {
				c.Fail(fmt.Errorf("two hosts have the place %d", place))
			}
			byPlace[place] = g.addHost(name)
			p.host(byPlace[place])
		})
	}
	if err != nil {
		return err
	}
	for place := range g.hosts {
		g.hosts[place] = byPlace[place]
		g.markChanged(g.hosts[place])
	}
	return frames.Finish()
}

// startAfresh resets the error norms of the series whose models were skipped, and says which those are and why.
func (p *snapshot) startAfresh() (notes, changes []string) {
	skipped := map[pipeline.Kind]int{}
	for _, h := range p.engine.hosts {
		for _, s := range h.series {
			if p.changes[s.id.Kind] != "" {
				skipped[s.id.Kind]++
				s.monitor.Relearn()
			}
		}
	}
	for _, kind := range pipeline.Kinds() {
		if n := skipped[kind]; n > 0 {
			changes = append(changes, p.changes[kind])
			notes = append(notes, fmt.Sprintf("%d %s series start afresh: %s", n, kind, p.changes[kind]))
		}
	}
	return notes, changes
}

// shared stores all that belongs to no host. A checkpoint pauses the partition for it, so it must stay small.
func (p *snapshot) shared() {
	g := p.engine
	kinds := pipeline.Kinds()
	state.Len(p.Codec, &kinds, math.MaxUint8)
	for _, kind := range kinds {
		p.kind(&kind)
		p.fingerprint(kind)
	}
	p.Parts(p.groupParts(state.Part{Name: "watermark", Version: 1, Serialize: func(c *state.Codec) {
		g.watermark.serialize(c)
		c.Int64(&g.watermark.present)
	}})...)
}

func (p *snapshot) host(h *host) {
	parts := []state.Part{
		{Name: "host", Version: 1, Serialize: h.serialize},
		{Name: "series", Version: 1, Serialize: func(*state.Codec) { p.eachSeries(h, p.kind, p.series) }},
		{Name: "gpus", Version: 1, Serialize: func(*state.Codec) { p.gpus(h) }},
	}
	if len(h.alerts.All()) > 0 || p.Loading() {
		parts = append(parts, h.alerts.Details())
	}
	if h.reporting != nil || p.Loading() {
		parts = append(parts, state.Part{Name: "processors", Version: 1, Serialize: h.serializeProcessors})
	}
	if h.group.Tagged() || p.Loading() {
		parts = append(parts, state.Part{Name: "tags", Version: 1, Serialize: h.group.Serialize})
	}
	p.Parts(parts...)
}

// kind stores a kind by its name.
func (p *snapshot) kind(kind *pipeline.Kind) {
	name := kind.String()
	if p.String(&name); p.Loading() && p.Err() == nil && kind.UnmarshalText([]byte(name)) != nil {
		p.Fail(fmt.Errorf("%w: it holds the kind %q", pipeline.ErrNewerSnapshot, name))
	}
}

// eachHost stores the number of hosts, then each one's name and whatever body does.
func (p *snapshot) eachHost(body func(*host)) {
	g := p.engine
	count := len(g.hosts)
	state.Index(p.Codec, &count, math.MaxInt32)
	for i := 0; i < count && p.Err() == nil; i++ {
		if p.Loading() {
			var name string
			p.String(&name)
			g.markChanged(g.addHost(name))
		} else {
			p.String(&g.hosts[i].name)
		}
		body(g.hosts[i])
	}
}

// eachSeries stores the number of a host's series, then each one's identity and whatever body does.
func (p *snapshot) eachSeries(h *host, kind func(*pipeline.Kind), body func(*series)) {
	count := len(h.series)
	state.Index(p.Codec, &count, maxHostSeries+1)
	for i := 0; i < count && p.Err() == nil; i++ {
		id, key := pipeline.Series{Host: h.name, Group: p.engine.config.Scope == GroupTotals}, ""
		if !p.Loading() {
			id, key = h.series[i].id, h.series[i].key
		}
		kind(&id.Kind)
		p.String(&id.Device)
		p.String(&id.Measure)
		p.String(&key)
		if p.Loading() {
			p.engine.addSeries(h, id, key)
		}
		body(h.series[i])
	}
}

func (p *snapshot) series(s *series) {
	p.parts = append(p.parts[:0],
		state.Part{Name: "clock", Version: 1, Serialize: s.serializeClock},
		s.monitor.Part(),
		state.Part{Name: "aggregates", Version: 1, Serialize: s.serializeBuckets},
	)
	p.parts = s.tracker.parts(p.parts, p.changes[s.id.Kind] == "")
	if t, sampled := s.tracker.(*samples); sampled && (t.backfill != nil || p.Loading()) {
		p.parts = append(p.parts, state.Part{Name: "backfill", Version: 1, Serialize: t.serializeBackfill})
	}
	if s.member != nil {
		p.parts = append(p.parts, state.Part{Name: "member", Version: 1, Serialize: s.member.Serialize})
	}
	p.Parts(p.parts...)
}

// gpus stores the model that a host's GPUs share.
func (p *snapshot) gpus(h *host) {
	if h.gpus != nil {
		p.model(pipeline.GPUIdle, h.gpus.Serialize)
	}
}

// model stores a model as a part named for its kind, which is skipped if the settings have changed.
func (p *snapshot) model(kind pipeline.Kind, serialize func(*state.Codec)) {
	if p.changes[kind] != "" {
		p.Parts()
		return
	}
	p.Parts(state.Part{Name: kind.String(), Version: 1, Serialize: serialize})
}
