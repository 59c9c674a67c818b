package fields

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"loadcast/pipeline"
	"loadcast/sources/internal/parse"
)

// Table reads the rows under one header. If a mapping names one of the columns, the mappings are used; otherwise
// the native names are.
type Table struct {
	builder *Builder
	native  []column
	tags    []int // the columns that hosts are grouped by
	mapped  []match
	point   Point
}

type column struct {
	index int
	name  Name
}

var errNoRowMapping = pipeline.Refuse(pipeline.Ignored, "no mapping applies to the row")

// Table resolves a header. The error says what the columns lack, and which flag supplies it.
func (b *Builder) Table(header []string) (*Table, error) {
	t := &Table{builder: b}
	for _, heading := range header {
		t.point.Add([]byte(strings.TrimSpace(heading)), nil)
	}
	t.mapped = b.mappedColumns(&t.point)
	var named set
	for i, pair := range t.point.Pairs {
		if b.WantsTag(pair.Name) {
			t.tags = append(t.tags, i)
		}
		name, ok := Lookup(pair.Name)
		if !ok {
			continue
		}
		named |= 1 << name.Field
		switch j := slices.IndexFunc(t.native, func(c column) bool { return c.name.Field == name.Field }); {
		case j < 0:
			t.native = append(t.native, column{i, name})
		case name.rank < t.native[j].name.rank:
			t.native[j] = column{i, name}
		case name.rank == t.native[j].name.rank && t.mapped == nil && !name.Field.OnlyOfMetrics():
			return nil, fmt.Errorf("columns %d (%q) and %d (%q) both give the %s; rename one with --columns",
				t.native[j].index+1, header[t.native[j].index], i+1, header[i], name.Field)
		}
	}
	if t.mapped != nil {
		return t, nil
	}
	if lack := b.lacks(named); lack != "" {
		lack += nearMiss(header, named)
		const shown = 12
		if len(header) > shown {
			return nil, fmt.Errorf("columns %.200q and %d more have %s", header[:shown], len(header)-shown, lack)
		}
		return nil, fmt.Errorf("columns %.200q have %s", header, lack)
	}
	return t, nil
}

// mappedColumns returns the columns that a mapping names or matches, whatever its conditions.
func (b *Builder) mappedColumns(header *Point) (columns []match) {
	for _, r := range slices.Concat(b.rules.plain, b.rules.families) {
		for i, column := range header.Pairs {
			if r.Metric == "" && r.field.matches(column.Name) && (!r.field.wild || !r.identifies(column.Name)) {
				columns = append(columns, match{r, i})
			}
		}
	}
	return columns
}

// nearMiss points to a heading that may be meant as what the table lacks, or returns "".
func nearMiss(header []string, named set) string {
	const quantities = 1<<Load | 1<<Duration | 1<<Utilization | 1<<State | 1<<Latency | 1<<Value
	for _, heading := range header {
		name, known := Lookup([]byte(heading))
		if known && name.Field == CPU && named&quantities == 0 {
			return fmt.Sprintf("; if %q is the load, and does not name a processor, give --columns load=%[1]s", heading)
		}
		if open := strings.IndexAny(heading, "(["); open > 0 && !known {
			name, known = Lookup([]byte(heading[:open]))
			if known && !named.has(name.Field) && (name.Field == Time || name.Field.base().Dimension != parse.Plain) {
				return fmt.Sprintf("; the unit of %.200q is not known", heading)
			}
		}
	}
	return ""
}

// lacks says what keeps rows with the named fields from being events, or returns "".
func (b *Builder) lacks(named set) string {
	var lacks []string
	need := func(fields set, what string) {
		if named&fields == 0 {
			lacks = append(lacks, "no "+what)
		}
	}
	need(1<<Time|1<<Date, "time (name it with --columns)")
	if b.host == "" {
		need(1<<Host, "host (give one with --host)")
	}
	kind, k := b.kind, named.kinds()
	switch {
	case named.has(Kind) || !b.hasKind && (k&(k-1) != 0 || named.has(Metric) && named.has(Value)): // each row decides
		return strings.Join(lacks, " and ")
	case b.hasKind:
	case k != 0:
		kind = k.first()
	case named&(1<<Value|1<<Utilization|1<<Latency) != 0:
		return strings.Join(append(lacks, "a value of unknown kind (give --kind cpu, io, gpu or disk, or a metric column)"), " and ")
	default:
		return strings.Join(append(lacks, "no load, duration, utilization, state or latency "+
			"(name the column with --columns, or add a mapping)"), " and ")
	}
	switch kind {
	case pipeline.CPUEvent:
		need(1<<Load|1<<Value|1<<Utilization, "load (name it with --columns)")
	case pipeline.IOEvent:
		need(1<<Op, "op (name it with --columns)")
		need(1<<Size, "size (name it with --columns)")
		need(1<<Duration|1<<Latency|1<<Value, "duration (name it with --columns)")
	case pipeline.GPUEvent:
		need(1<<Utilization|1<<State|1<<Value|1<<Load, "utilization or state (name it with --columns)")
	case pipeline.DiskEvent:
		need(1<<Device, "device (name it with --columns)")
		need(1<<Latency|1<<Value|1<<Duration, "latency (name it with --columns)")
	case pipeline.MetricEvent:
		need(1<<Metric|1<<Measure, "metric (name it with --columns, or add a mapping)")
		need(1<<Value, "value (name it with --columns)")
	}
	return strings.Join(lacks, " and ")
}

// Column returns the index of the column that gives a field, or -1.
func (t *Table) Column(f Field) int {
	for _, m := range t.mapped {
		for _, bound := range m.rule.bindings {
			if bound.name.Field == f {
				return slices.IndexFunc(t.point.Pairs, func(p Pair) bool { return string(p.Name) == bound.from })
			}
		}
	}
	for _, c := range t.native {
		if c.name.Field == f {
			return c.index
		}
	}
	return -1
}

// Numeric reports whether a column is read as a quantity. Its decimal mark must then be a point; that of a time
// may be a comma too.
func (t *Table) Numeric(index int) bool {
	if slices.ContainsFunc(t.mapped, func(m match) bool { return m.pair == index }) {
		return true
	}
	return slices.ContainsFunc([]Field{Load, CPUs, Offset, Size, Duration, Utilization, Latency, Value, Min, Max, Capacity},
		func(f Field) bool { return t.Column(f) == index })
}

// Row appends the events of one row, and keeps no reference to its cells. Cells that the row lacks count as
// empty. The error is a *[pipeline.Refusal]; under mappings it may come with events.
func (t *Table) Row(events []pipeline.Event, cells [][]byte) ([]pipeline.Event, error) {
	cell := func(i int) []byte {
		if i < len(cells) {
			return cells[i]
		}
		return nil
	}
	if t.mapped == nil {
		t.builder.Reset()
		for _, c := range t.native {
			t.builder.Set(c.name, cell(c.index))
		}
		for _, i := range t.tags {
			t.builder.SetTag(t.point.Pairs[i].Name, cell(i))
		}
		return t.builder.Native(events, 0, nil)
	}
	for i := range t.point.Pairs {
		t.point.Pairs[i].Text = bytes.TrimSpace(cell(i))
	}
	events, matched, err := t.builder.Map(events, &t.point)
	if !matched {
		return events, errNoRowMapping
	}
	return events, err
}
