package fields

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"

	"loadcast/pipeline"
	"loadcast/sources/internal/parse"
)

// Pair is a tag, a field or a cell.
type Pair struct{ Name, Text []byte }

// Point is a metric, a flattened JSON object or a row of a file, as mappings see it.
type Point struct {
	// Metric is empty for plain JSON and for rows.
	Metric []byte
	// Pairs holds the tags, then the fields. Of two with one name the first is the tag and the last the field.
	Pairs []Pair
	// Tags is how many of the pairs are known to be tags, which no pattern takes for fields.
	Tags int
	// Time is the metric's own timestamp in Unix nanoseconds if Timed, and otherwise the record's, or 0.
	Time  int64
	Timed bool
	// Delta marks a sum that holds only its change since the last point.
	Delta bool
	// Sender names the host if nothing else does. It may be an address.
	Sender []byte
}

// Add appends a pair.
func (p *Point) Add(name, text []byte) { p.Pairs = append(p.Pairs, Pair{name, text}) }

func (p *Point) tag(name string) (text []byte, ok bool) {
	for i := range p.Pairs {
		if string(p.Pairs[i].Name) == name {
			return p.Pairs[i].Text, true
		}
	}
	return nil, false
}

// text returns the value of a source, which is the name of a tag or a constant such as =0.
func (p *Point) text(source string) (text []byte, ok bool) {
	if constant, ok := strings.CutPrefix(source, "="); ok {
		return []byte(constant), true
	}
	return p.tag(source)
}

// MapsPlain reports whether any mapping applies to plain JSON and to columns.
func (b *Builder) MapsPlain() bool { return b.mapsPlain }

// Maps reports whether any mapping could apply to a metric of this name.
func (b *Builder) Maps(metric []byte) bool {
	return len(b.rules.exact(metric)) > 0 ||
		slices.ContainsFunc(b.rules.families, func(r *rule) bool { return r.coversMetric(metric) })
}

// match is a rule and the index of the pair that it takes.
type match struct {
	rule *rule
	pair int
}

// findMatches gives each field to the first rule that names it, or else to the first whose pattern matches it.
func (b *Builder) findMatches(p *Point) []match {
	b.matches, b.taken = b.matches[:0], append(b.taken[:0], make([]bool, len(p.Pairs))...)
	for _, r := range b.rules.exact(p.Metric) {
		i := len(p.Pairs) - 1
		for i >= 0 && string(p.Pairs[i].Name) != r.field.prefix {
			i--
		}
		if i >= 0 && !b.taken[i] && r.accepts(p) {
			b.matches, b.taken[i] = append(b.matches, match{r, i}), true
		}
	}
	for _, r := range b.rules.families {
		if !r.coversMetric(p.Metric) || !r.accepts(p) {
			continue
		}
		for i := p.Tags; i < len(p.Pairs) && len(b.matches) < maxMatches; i++ {
			if pair := &p.Pairs[i]; !b.taken[i] && r.field.matches(pair.Name) && !r.identifies(pair.Name) && !isText(pair.Text) && !b.WantsTag(pair.Name) {
				b.matches, b.taken[i] = append(b.matches, match{r, i}), true
			}
		}
	}
	return b.matches
}

// maxMatches bounds the metrics that patterns take from one point. Each searches the point for its tags, so the
// work grows with the square of their number.
const maxMatches = 1000

var errManyMatches = pipeline.Refuse(pipeline.TooLarge, "patterns match %d or more fields of one metric or row", maxMatches)

// isText reports whether text is neither a number nor a no-data marker.
func isText(text []byte) bool {
	text = bytes.TrimSpace(text)
	return !parse.Missing(text) && text[0]-'0' > 9 && text[0] != '-' && text[0] != '+' && text[0] != '.'
}

// Map appends the events that the mappings find in a point, and reports whether any applied. Each series takes
// its first value. The error is a *[pipeline.Refusal]: the first that is an error, or else the first.
func (b *Builder) Map(events []pipeline.Event, p *Point) (_ []pipeline.Event, matched bool, refusal error) {
	start, matches := len(events), b.findMatches(p)
	if len(matches) == maxMatches {
		return events, true, errManyMatches
	}
	b.native, b.lookedUp = b.native[:0], 0
	tags := b.tagsOf(p)
	for _, m := range matches {
		events = append(events, pipeline.Event{Kind: m.rule.kind, Tags: tags})
		last := len(events) - 1
		err := b.apply(m.rule, p, &p.Pairs[m.pair], &events[last])
		if err != nil || repeats(events[start:last], &events[last]) {
			events = events[:last]
		}
		if refusal == nil || err != nil && isExpected(refusal) && !isExpected(err) {
			refusal = err
		}
	}
	return events, len(matches) > 0, refusal
}

// isExpected reports whether an error is a refusal that healthy input gives too.
func isExpected(err error) bool {
	refusal, ok := errors.AsType[*pipeline.Refusal](err)
	return ok && refusal.Reason.Expected()
}

func repeats(earlier []pipeline.Event, e *pipeline.Event) bool {
	for i := range earlier {
		if o := &earlier[i]; o.Kind == e.Kind && o.Counter == e.Counter && o.Op == e.Op &&
			o.Host == e.Host && o.Device == e.Device && o.Measure == e.Measure {
			return true
		}
	}
	return false
}

var (
	errIgnoredDevice = pipeline.Refuse(pipeline.Ignored, "a device that the settings ignore")
	errIdleDisk      = pipeline.Refuse(pipeline.NoInterval, "the disk was idle, so it has no latency")
)

// apply restates one field of the point as a native row, and reads that.
func (b *Builder) apply(r *rule, p *Point, field *Pair, e *pipeline.Event) error {
	b.Reset()
	if b.setDevice(r, p); r.ignores(b.device) {
		return errIgnoredDevice
	}
	b.Set(r.value, field.Text)
	b.measure = r.appendMeasure(b.measure[:0], p.Metric, field.Name)
	b.Set(Name{Field: Measure}, b.measure)
	b.Set(Name{Field: Counter}, r.counter)
	for _, bound := range r.bindings {
		if text, ok := p.text(bound.from); ok {
			b.Set(bound.name, text)
		} else if f := bound.name.Field; f != CPUs && f != Offset && f != Capacity {
			return pipeline.Refuse(pipeline.MissingField, "no %s, which holds the %s of %.80s", bound.from, f, field.Name)
		}
	}
	b.setImplicit(r, p, field)
	if b.setHost(r, p); !b.named.has(Host) && b.host == "" && len(p.Sender) > 0 {
		b.Set(Name{Field: Host}, hostOf(p.Sender))
	}
	if len(r.Host) > 0 && !b.named.has(Host) && b.host == "" {
		return inField(pipeline.Refuse(pipeline.MissingField, "no host in any of %s", strings.Join(r.Host, ", ")), p, field)
	}
	e.Time = p.Time
	if err := b.fill(e); err != nil {
		return inField(err, p, field)
	}
	if e.Value == 0 && string(field.Name) == "usage_idle" && hasNoCPUStates(p) {
		return errNoCPUStates
	}
	if p.Delta && e.Counter != pipeline.NoCounter {
		return inField(pipeline.Refuse(pipeline.Malformed, "the sum has delta temporality, but must be cumulative"), p, field)
	}
	return inField(r.finish(e, field.Text), p, field)
}

// inField adds the metric and field to a refusal.
func inField(err error, p *Point, field *Pair) error {
	refusal, ok := errors.AsType[*pipeline.Refusal](err)
	if !ok || refusal.Reason.Expected() {
		return err
	}
	if len(p.Metric) == 0 {
		return pipeline.Refuse(refusal.Reason, "%.80s: %s", field.Name, refusal.Detail)
	}
	return pipeline.Refuse(refusal.Reason, "%.80s %.80s: %s", p.Metric, field.Name, refusal.Detail)
}

// finish applies the rule's range and arithmetic to an event, and validates it.
func (r *rule) finish(e *pipeline.Event, written []byte) error {
	bounds := r.valid
	if e.Kind != pipeline.MetricEvent && r.SubtractFrom != 0 {
		e.Value = snap(e.Value, pipeline.Bounds{Max: r.SubtractFrom, HasMin: true, HasMax: true})
	}
	if e.Counter == pipeline.NoCounter && (e.Kind == pipeline.MetricEvent || bounds == percentRange) {
		e.Value = snap(e.Value, bounds)
	}
	switch {
	case e.Counter == pipeline.Cumulative: // the range is that of its rate
	case bounds.HasMin && e.Value < bounds.Min:
		return pipeline.Refuse(pipeline.OutOfRange, "%.60s is below the valid range", written)
	case bounds.HasMax && e.Value > bounds.Max:
		return pipeline.Refuse(pipeline.OutOfRange, "%.60s is above the valid range", written)
	}
	if whole := r.SubtractFrom; whole != 0 {
		e.Value, bounds = whole-e.Value, pipeline.Bounds{}
		if r.valid.HasMax {
			bounds.Min, bounds.HasMin = whole-r.valid.Max, true
		}
		if r.valid.HasMin {
			bounds.Max, bounds.HasMax = whole-r.valid.Min, true
		}
	}
	if e.Kind == pipeline.MetricEvent {
		e.Bounds = bounds
	}
	if r.TimeIsEnd && e.Value <= pipeline.MaxDuration {
		e.Time -= int64(math.Round(e.Value * 1e9))
	}
	if e.Kind == pipeline.DiskEvent && e.Counter == pipeline.NoCounter && e.Value == 0 {
		return errIdleDisk
	}
	return e.Validate()
}

// setImplicit takes the fields for which the mapping names no source from the pairs that have their native names.
func (b *Builder) setImplicit(r *rule, p *Point, field *Pair) {
	wanted := r.implicit
	if p.Timed {
		wanted &^= 1<<Time | 1<<Date
	}
	if wanted == 1<<Host {
		if text, ok := p.tag("host"); ok {
			b.Set(Name{Field: Host}, text)
			return
		}
	}
	if wanted == 0 {
		return
	}
	for _, c := range b.nativePairs(p) {
		switch pair := &p.Pairs[c.index]; {
		case !wanted.has(c.name.Field) || bytes.Equal(pair.Name, field.Name):
		case string(pair.Name) == "instance":
			b.Set(c.name, hostOf(pair.Text))
		default:
			b.Set(c.name, pair.Text)
		}
	}
}

// nativePairs returns the pairs that have native names. They are looked up once for all events of a point.
func (b *Builder) nativePairs(p *Point) []column {
	for ; b.lookedUp < len(p.Pairs); b.lookedUp++ {
		if name, ok := Lookup(p.Pairs[b.lookedUp].Name); ok {
			b.native = append(b.native, column{b.lookedUp, name})
		}
	}
	return b.native
}

// setHost takes the first listed tag that names a host. A loopback address names one only if nothing else does.
func (b *Builder) setHost(r *rule, p *Point) {
	var fallback []byte
	found := false
	for i, source := range r.Host {
		text, ok := p.text(source)
		switch source {
		case "instance", "url", "service.instance.id":
			text = hostOf(text)
		}
		if !ok || slices.Contains(r.Host[i+1:], "node") && namesPod(p, text) {
			continue
		}
		if !parse.Missing(text) && !isLoopback(text) {
			b.Set(Name{Field: Host}, text)
			return
		}
		if !found || isLoopback(text) {
			fallback, found = text, true
		}
	}
	if found && (b.host == "" || !isLoopback(fallback)) {
		b.Set(Name{Field: Host}, fallback)
	}
}

// namesPod reports whether a host name is that of a pod, while the point also names the node.
func namesPod(p *Point, host []byte) bool {
	pod, _ := p.tag("pod")
	node, _ := p.tag("node")
	relabelled, _ := p.tag("kubernetes_node")
	return len(node)+len(relabelled) > 0 && IsPod(host, pod)
}

func isLoopback(host []byte) bool {
	return string(host) == "localhost" || string(host) == "127.0.0.1" || string(host) == "::1"
}

// hostOf returns the host of an address such as cn017:9100 or http://[fd00::1]:9400/metrics.
func hostOf(address []byte) []byte {
	if _, rest, ok := bytes.Cut(address, []byte("://")); ok {
		address, _, _ = bytes.Cut(rest, []byte("/"))
		address = address[bytes.LastIndexByte(address, '@')+1:]
	}
	if end := bytes.IndexByte(address, ']'); end > 0 && address[0] == '[' && bytes.IndexByte(address[:end], ':') >= 0 {
		return address[1:end]
	}
	if host, port, ok := bytes.Cut(address, []byte(":")); ok && bytes.IndexByte(port, ':') < 0 {
		return host
	}
	return address
}

// setDevice joins the listed tags that have values with slashes.
func (b *Builder) setDevice(r *rule, p *Point) {
	var marker []byte
	found := false
	b.device = b.device[:0]
	for _, source := range r.Device {
		text, ok := p.text(source)
		found = found || ok
		if text = bytes.TrimSpace(text); parse.Missing(text) {
			if len(text) > 0 {
				marker = text
			}
			continue
		}
		if len(b.device) > 0 {
			b.device = append(b.device, '/')
		}
		b.device = append(b.device, text...)
	}
	if len(b.device) > 0 {
		b.Set(Name{Field: devices[r.kind]}, b.device)
	} else if found {
		b.Set(Name{Field: devices[r.kind]}, marker)
	}
}
