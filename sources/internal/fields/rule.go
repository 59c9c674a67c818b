package fields

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadcast/pipeline"
	"loadcast/sources/internal/parse"
)

// The fields that hold the value and the device of each kind.
var (
	quantities = [...]Field{
		pipeline.CPUEvent: Load, pipeline.IOEvent: Duration, pipeline.GPUEvent: Utilization, pipeline.DiskEvent: Latency,
		pipeline.MetricEvent: Value,
	}
	devices = [...]Field{
		pipeline.CPUEvent: CPU, pipeline.IOEvent: File, pipeline.GPUEvent: GPU, pipeline.DiskEvent: Device,
		pipeline.MetricEvent: Device,
	}
)

// rule is a mapping compiled for one field name or pattern.
type rule struct {
	*Mapping
	metric, field pattern
	where         [][2]string
	kind          pipeline.EventKind
	value         Name
	measure       []string // the text around each * of the measure
	counter       []byte
	bindings      []binding
	implicit      set // fields taken from whatever has their native name
	ignored       []pattern
	valid         pipeline.Bounds // in the base unit
}

// binding says where a native field comes from.
type binding struct {
	name Name
	from string
}

// rules holds the compiled mappings. Each list is in the order to try them.
type rules struct {
	byMetric map[string][]*rule // includes those of plain
	plain    []*rule            // those that name no metric
	families []*rule            // those with a pattern, which take what the others leave
}

// ScrapeMeasurements are those under which Telegraf files a scraped or remotely written metric as a field.
var ScrapeMeasurements = []string{"prometheus", "prometheus_remote_write"}

func compile(mappings []Mapping) rules {
	all := rules{byMetric: map[string][]*rule{}}
	for _, m := range mappings {
		if m.Field != "" {
			all.add(newRule(&m, m.Metric, m.Field))
			continue
		}
		// Telegraf names a scraped value after its type, or files it under a measurement for all.
		for _, field := range []string{"value", "gauge", "counter"} {
			all.add(newRule(&m, m.Metric, field))
		}
		for _, measurement := range ScrapeMeasurements {
			all.add(newRule(&m, measurement, m.Metric))
		}
	}
	return all
}

func (all *rules) add(r *rule) {
	switch metric := r.metric.prefix; {
	case r.metric.wild || r.field.wild:
		all.families = append(all.families, r)
	case metric == "":
		all.plain = append(all.plain, r)
		for name, list := range all.byMetric {
			all.byMetric[name] = append(list, r)
		}
	case all.byMetric[metric] == nil:
		all.byMetric[metric] = append(slices.Clone(all.plain), r)
	default:
		all.byMetric[metric] = append(all.byMetric[metric], r)
	}
}

// exact returns the rules without a pattern that may apply to a metric.
func (all *rules) exact(metric []byte) []*rule {
	if named := all.byMetric[string(metric)]; named != nil {
		return named
	}
	return all.plain
}

// coversMetric reports whether a family's rule may apply to a metric. One that names no metric is only for plain
// JSON and columns, since its pattern would otherwise take fields from every collector.
func (r *rule) coversMetric(metric []byte) bool {
	return (len(metric) == 0) == (r.Metric == "") && r.metric.matches(metric)
}

func newRule(m *Mapping, metric, field string) *rule {
	kind, _ := lookupKind([]byte(m.Kind))
	unit, _ := parse.LookupUnit([]byte(m.Unit))
	r := &rule{
		Mapping: m, metric: pattern{prefix: metric}, field: pattern{prefix: field}, measure: []string{m.Measure},
		kind: kind, value: Name{Field: quantities[kind], unit: unit}, counter: []byte(m.Counter),
		valid: m.bounds(), implicit: 1<<Time | 1<<Date,
	}
	r.valid.Min, _ = parse.Number(fmt.Append(nil, m.Min), unit)
	r.valid.Max, _ = parse.Number(fmt.Append(nil, m.Max), unit)
	if kind == pipeline.MetricEvent {
		r.metric, r.field = newPattern(metric), newPattern(field)
		r.measure = strings.Split(cmp.Or(m.Measure, m.defaultMeasure()), "*")
	}
	for _, device := range m.IgnoreDevices {
		r.ignored = append(r.ignored, newPattern(device))
	}
	for _, tag := range slices.Sorted(maps.Keys(m.Where)) {
		r.where = append(r.where, [2]string{tag, m.Where[tag]})
	}
	if m.Counter != "" {
		r.value.Field = Value
	}
	if len(m.Host) == 0 {
		r.implicit |= 1 << Host
	}
	if kind == pipeline.IOEvent {
		r.implicit |= 1<<Op | 1<<Size | 1<<Offset
	}
	for f, from := range [...]string{Time: m.Time, CPUs: m.CPUs, Op: m.Op, Size: m.Size, Offset: m.Offset, Capacity: m.Capacity} {
		if from == "" {
			continue
		}
		name := Name{Field: Field(f)}
		if name.Field == Capacity {
			name.unit = unit
		}
		r.bindings = append(r.bindings, binding{name, from})
		r.implicit &^= 1 << f
	}
	return r
}

func (m *Mapping) defaultMeasure() string {
	if m.Metric == "" || m.Field == "" {
		return m.Metric + m.Field
	}
	return m.Metric + "_" + m.Field
}

// accepts reports whether the point's tags meet the rule's conditions.
func (r *rule) accepts(p *Point) bool {
	for _, condition := range r.where {
		text, _ := p.tag(condition[0])
		if want := condition[1]; string(text) != want && (want != "*" || len(text) == 0) {
			return false
		}
	}
	return true
}

// ignores reports whether a device makes no series.
func (r *rule) ignores(device []byte) bool {
	for i := range r.ignored {
		if r.ignored[i].matches(device) {
			return true
		}
	}
	return false
}

// identifies reports whether a field or column says when or where a sample was taken, so that no pattern takes
// it for a metric.
func (r *rule) identifies(key []byte) bool {
	if name, ok := Lookup(key); ok && r.implicit.has(name.Field) {
		return true
	}
	_, isCondition := r.Where[string(key)]
	name := string(key)
	return isCondition || name == r.Time || name == r.Capacity || slices.Contains(r.Host, name) || slices.Contains(r.Device, name)
}

// appendMeasure appends the rule's measure, with each * replaced by the text that it matched.
func (r *rule) appendMeasure(dst, metric, field []byte) []byte {
	dst = append(dst, r.measure[0]...)
	if r.metric.wild {
		dst = append(append(dst, r.metric.capture(metric)...), r.measure[1]...)
	}
	if r.field.wild {
		dst = append(append(dst, r.field.capture(field)...), r.measure[len(r.measure)-1]...)
	}
	return dst
}
