package fields

import (
	"bytes"
	"math"
	"strings"

	"loadcast/pipeline"
	"loadcast/sources/internal/parse"
)

// fill reads the row into an event whose kind is set, and whose time is the fallback.
func (b *Builder) fill(e *pipeline.Event) (err error) {
	for f := Field(0); b.conflicts>>f != 0; f++ {
		if b.conflicts.has(f) && (!f.OnlyOfMetrics() || e.Kind == pipeline.MetricEvent) {
			return pipeline.Refuse(pipeline.Malformed, "%s is given twice, with different values", f)
		}
	}
	if err = b.fillTime(e); err != nil {
		return err
	}
	switch {
	case b.present.has(Host):
		e.Host = string(b.text[Host])
	case b.host == "" || b.named.has(Host):
		return b.missing(Host)
	default:
		e.Host = b.host
	}
	switch e.Kind {
	case pipeline.CPUEvent:
		return b.fillCPU(e)
	case pipeline.IOEvent:
		return b.fillIO(e)
	case pipeline.GPUEvent:
		return b.fillGPU(e)
	case pipeline.MetricEvent:
		return b.fillMetric(e)
	}
	return b.fillDisk(e)
}

func (b *Builder) fillTime(e *pipeline.Event) (err error) {
	f := b.first(Time, Date)
	if !b.present.has(f) {
		if b.named.has(f) || e.Time <= 0 {
			return b.missing(f)
		}
		return nil
	}
	text, unit := b.text[f], b.spelled[f].unit
	switch {
	case f != Time || !b.present.has(Date):
	case len(text) > 2 && (text[1] == ':' || text[2] == ':'):
		b.scratch = append(append(append(b.scratch[:0], b.text[Date]...), ' '), text...)
		text = b.scratch
	case len(text) <= len("084000"):
		return pipeline.Refuse(pipeline.BadTime, "time %q beside a date may be a time of day or a count; write it as in 08:40:00", text)
	}
	e.Time, err = b.Times.Parse(text, unit)
	return err
}

func (b *Builder) fillCPU(e *pipeline.Event) (err error) {
	f := b.first(Load, Value, Utilization)
	if e.Value, err = b.loadOrLatency(f); err != nil {
		return err
	}
	if e.Device = b.index(b.orDevice(CPU)); strings.Contains(e.Device, ".") {
		if _, isNumber := parse.Number([]byte(e.Device), parse.Percent); isNumber {
			return pipeline.Refuse(pipeline.BadName, "cpu %.60q is a quantity, but must name a processor", e.Device)
		}
	}
	if e.Measure = b.name(Measure); e.Measure == "" {
		e.Measure = "load"
		if text := b.text[f]; f == Utilization || b.spelled[f].unit.Dimension == parse.Share || text[len(text)-1] == '%' {
			e.Measure = "percent"
		}
	}
	if e.Value < 0 && e.Measure == "percent" { // one above 100 may be a sum over processors
		e.Value = snap(e.Value, percentRange)
	}
	if b.present.has(CPUs) {
		if e.Capacity, err = b.number(CPUs, parse.Unit{}); e.Capacity == -1 || e.Capacity > pipeline.MaxLoad {
			e.Capacity = 0
		}
	}
	return err
}

func (b *Builder) fillIO(e *pipeline.Event) (err error) {
	if !b.present.has(Op) {
		return b.missing(Op)
	}
	var ok bool
	if e.Op, ok = lookupOp(b.text[Op]); !ok {
		return pipeline.Refuse(pipeline.OutOfRange, "op %.60q is not read or write", b.text[Op])
	}
	if e.Value, err = b.number(b.first(Duration, Latency, Value), parse.Seconds); err != nil {
		return err
	}
	if e.Size, err = b.count(Size); err != nil {
		return err
	}
	if e.Size == -1 || e.Size == math.MaxInt64 { // -1, signed or not
		return b.missing(Size)
	}
	e.Device, e.Offset = b.name(b.first(File, Device)), pipeline.NoOffset
	if b.present.has(Offset) {
		if e.Offset, err = b.count(Offset); e.Offset == math.MaxInt64 { // an unsigned -1
			e.Offset = pipeline.NoOffset
		}
	}
	return err
}

func (b *Builder) fillGPU(e *pipeline.Event) (err error) {
	e.Measure = b.name(Measure)
	if f := b.orDevice(GPU); b.present.has(f) {
		e.Device = b.index(f)
	} else if b.hasKind && !b.named.has(f) {
		e.Device = "0" // a file of one GPU
	} else {
		return b.missing(f)
	}
	if b.present.has(State) && !b.present.has(Utilization) {
		if e.Transition = lookupState(b.text[State]); e.Transition != pipeline.NoTransition {
			return nil
		}
		if b.named&(1<<Utilization|1<<Value|1<<Load) == 0 {
			return pipeline.Refuse(pipeline.OutOfRange, "state %.60q is not idle or busy", b.text[State])
		}
	}
	f := b.first(Utilization, Value, Load)
	if !b.named.has(f) && b.named.has(State) {
		return b.missing(State)
	}
	e.Value, err = b.number(f, parse.Percent)
	e.Value = snap(e.Value, percentRange)
	return err
}

func (b *Builder) fillDisk(e *pipeline.Event) (err error) {
	if !b.present.has(Device) {
		return b.missing(Device)
	}
	e.Device, e.Measure = b.name(Device), b.name(Measure)
	if !b.present.has(Counter) || b.present.has(Latency) {
		e.Value, err = b.loadOrLatency(b.first(Latency, Value, Duration))
		return err
	}
	if e.Counter = lookupDiskCounter(b.text[Counter]); e.Counter == pipeline.NoCounter {
		return pipeline.Refuse(pipeline.OutOfRange,
			"counter %.60q is not reads, writes, read_seconds or write_seconds", b.text[Counter])
	}
	e.Value, err = b.number(Value, parse.Unit{})
	return err
}

func (b *Builder) fillMetric(e *pipeline.Event) (err error) {
	name := b.first(Metric, Measure)
	if !b.present.has(name) {
		return b.missing(name)
	}
	e.Measure, e.Device = b.name(name), b.index(b.first(Device, GPU))
	if b.present.has(Counter) {
		var ok bool
		if e.Counter, ok = lookupMetricCounter(b.text[Counter]); !ok {
			return pipeline.Refuse(pipeline.OutOfRange, "counter %.60q is not true or false", b.text[Counter])
		}
	}
	e.Bounds.HasMin, e.Bounds.HasMax = b.present.has(Min), b.present.has(Max)
	for _, n := range [...]struct {
		field Field
		value *float64
	}{{Value, &e.Value}, {Min, &e.Bounds.Min}, {Max, &e.Bounds.Max}, {Capacity, &e.Capacity}} {
		if n.field != Value && !b.present.has(n.field) {
			continue
		}
		if *n.value, err = b.number(n.field, parse.Percent); err != nil { // which changes no number, and allows "41 %"
			return err
		}
	}
	if e.Counter == pipeline.NoCounter {
		e.Value = snap(e.Value, e.Bounds)
	}
	return nil
}

// first returns the first of the fields that the row names, or fields[0] if it names none. A field that holds a
// no-data marker counts as named, so a later one does not replace it.
func (b *Builder) first(fields ...Field) Field {
	for _, f := range fields {
		if b.named.has(f) {
			return f
		}
	}
	return fields[0]
}

// orDevice returns the field that names the row's processor or GPU. A device stands in for it, unless it is
// called disk: beside a load, that is another reading of the host.
func (b *Builder) orDevice(f Field) Field {
	if b.named.has(f) || !b.named.has(Device) || b.spelled[Device].rank/2 == diskRank {
		return f
	}
	return Device
}

var diskRank = names["disk"].rank / 2

// index returns the name of a processor or GPU. A data frame turns whole numbers into 2.0 once a cell is empty.
func (b *Builder) index(f Field) string {
	if text := b.text[f]; b.present.has(f) && len(text) <= 6 && bytes.HasSuffix(text, []byte(".0")) &&
		text[0]-'0' <= 9 && bytes.IndexByte(text, '.') == len(text)-2 {
		return string(text[:len(text)-2])
	}
	return b.name(f)
}

func (b *Builder) name(f Field) string {
	if !b.present.has(f) {
		return ""
	}
	return string(b.text[f])
}

// number reads a field in the unit that its name gives, or else in base.
func (b *Builder) number(f Field, base parse.Unit) (float64, error) {
	if !b.present.has(f) {
		return 0, b.missing(f)
	}
	if unit := b.spelled[f].unit; unit.Dimension != parse.Plain {
		base = unit
	}
	v, ok := parse.Number(b.text[f], base)
	if !ok {
		return 0, pipeline.Refuse(pipeline.Malformed, "%s %.60q is not a number", f, b.text[f])
	}
	return v, nil
}

// loadOrLatency reads a load or a latency, for which collectors write a huge number when they have none.
func (b *Builder) loadOrLatency(f Field) (float64, error) {
	base := f.base()
	if f == Load || f == Value {
		base = parse.Percent // which changes no number, and allows "41 %"
	}
	v, err := b.number(f, base)
	if v > pipeline.MaxLoad {
		return 0, b.missing(f)
	}
	return v, err
}

func (b *Builder) count(f Field) (int64, error) {
	if !b.present.has(f) {
		return 0, b.missing(f)
	}
	unit := b.spelled[f].unit
	if unit.Dimension == parse.Plain {
		unit = parse.Bytes
	}
	v, ok := parse.Count(b.text[f], unit)
	if !ok {
		return 0, pipeline.Refuse(pipeline.Malformed, "%s %.60q is not a whole number of bytes", f, b.text[f])
	}
	return v, nil
}

// missing explains why a required field has no value.
func (b *Builder) missing(f Field) error {
	switch {
	case !b.named.has(f):
		return pipeline.Refuse(pipeline.MissingField, "no %s", f)
	case len(b.text[f]) == 0:
		return pipeline.Refuse(pipeline.MissingValue, "%s is empty", f)
	}
	return pipeline.Refuse(pipeline.MissingValue, "%s is %.60q, which means no data", f, b.text[f])
}
