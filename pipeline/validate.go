package pipeline

import (
	"math"
	"unicode/utf8"
)

// Limits on a single event.
const (
	// MaxNameBytes bounds a host, device, measure or key.
	MaxNameBytes = 256
	// MaxFileBytes bounds the file name of a request.
	MaxFileBytes = 4096
	// MaxLoad is the largest load or latency. Collectors use larger numbers to mean "no data".
	MaxLoad = 1e12
	// MaxDuration is the longest request, in seconds.
	MaxDuration = 7 * 86400

	maxTime = 7258118400e9 // the year 2200, which leaves room for arithmetic on nanoseconds
)

// Validate returns a *[Refusal] if no model may learn from the event. Decoders and file readers call it on every
// event.
func (e *Event) Validate() error {
	if !e.knownKind() {
		return Refuse(Malformed, "no event has kind %d, op %d, transition %d and counter %d", e.Kind, e.Op, e.Transition, e.Counter)
	}
	if e.Host == "" {
		return Refuse(MissingField, "no host")
	}
	if e.Time < 0 || e.Time >= maxTime {
		return Refuse(BadTime, "time is outside the years 1970 to 2199")
	}
	if err := e.validateNames(); err != nil {
		return err
	}
	if e.Hours != "" {
		return e.validateHours()
	}
	if e.Kind == MetricEvent {
		return e.validateMetric()
	}
	name, most := e.quantity()
	if !(e.Value >= 0 && e.Value <= most) {
		return Refuse(OutOfRange, "%s %g is outside 0 to %g", name, e.Value, most)
	}
	if !(e.Capacity >= 0 && e.Capacity <= MaxLoad) {
		return Refuse(OutOfRange, "cpus %g is outside 0 to %g", e.Capacity, MaxLoad)
	}
	if e.Size < 0 || e.Offset < NoOffset || max(e.Size, e.Offset) >= 1<<62 {
		return Refuse(OutOfRange, "size %d or offset %d is outside 0 to 2^62", e.Size, e.Offset)
	}
	return nil
}

// knownKind reports whether the event's enumerations hold known values that go together.
func (e *Event) knownKind() bool {
	transition := e.Transition == NoTransition || e.Kind == GPUEvent && e.Transition <= ToBusy
	counter := e.Counter == NoCounter || e.Kind == DiskEvent && e.Counter <= WriteSeconds || e.Kind == MetricEvent && e.Counter == Cumulative
	return e.Kind <= MetricEvent && e.Op <= Write && transition && counter
}

func (e *Event) validateMetric() error {
	lowest, highest := e.Bounds.Range()
	switch {
	case e.Measure == "":
		return Refuse(MissingField, "no metric name")
	case !finite(e.Value):
		return Refuse(OutOfRange, "%s is %g, not a finite number", e.Measure, e.Value)
	case !finite(e.Bounds.Min) || !finite(e.Bounds.Max) || lowest > highest:
		return Refuse(OutOfRange, "%s has the bounds %g to %g", e.Measure, lowest, highest)
	case !finite(e.Capacity) || e.Capacity < 0:
		return Refuse(OutOfRange, "%s has the capacity %g", e.Measure, e.Capacity)
	case e.Counter == Cumulative && e.Value < 0:
		return Refuse(OutOfRange, "the counter %s is negative: %g", e.Measure, e.Value)
	case e.Counter == NoCounter && !e.Bounds.Contains(e.Value):
		return Refuse(OutOfRange, "%s %g is outside %g to %g", e.Measure, e.Value, lowest, highest)
	}
	return nil
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func (e *Event) quantity() (name string, most float64) {
	switch {
	case e.Kind == IOEvent:
		return "duration", MaxDuration
	case e.Kind == GPUEvent:
		return "utilization", 100
	case e.Counter != NoCounter:
		return "counter", 1 << 64
	case e.Kind == DiskEvent:
		return "latency", MaxLoad
	}
	return "load", MaxLoad
}

func (e *Event) validateNames() error {
	if plain(e.Host) && plain(e.Measure) && plain(e.Key) && plain(e.Device) {
		return nil
	}
	if err := validateTag("host", e.Host); err != nil {
		return err
	}
	if err := validateTag("measure", e.Measure); err != nil {
		return err
	}
	if err := validateTag("key", e.Key); err != nil {
		return err
	}
	if e.Kind != IOEvent {
		return validateTag("device", e.Device)
	}
	if len(e.Device) > MaxFileBytes {
		return Refuse(BadName, "file has %d bytes; the limit is %d", len(e.Device), MaxFileBytes)
	}
	if !utf8.ValidString(e.Device) {
		return Refuse(BadName, "file %q is not UTF-8", e.Device)
	}
	return nil
}

// plain reports whether a name is short printable ASCII without a backslash, as nearly all are.
func plain(name string) bool {
	for i := range len(name) {
		if name[i]-' ' > '~'-' ' || name[i] == '\\' {
			return false
		}
	}
	return len(name) <= MaxNameBytes
}

// validateTag refuses the names that InfluxDB cannot store as a tag value.
func validateTag(field, name string) error {
	if len(name) > MaxNameBytes {
		return Refuse(BadName, "%s has %d bytes; the limit is %d", field, len(name), MaxNameBytes)
	}
	for i := range len(name) {
		if name[i] < ' ' || name[i] == 0x7f {
			return Refuse(BadName, "%s %q holds a control character", field, name)
		}
	}
	if !utf8.ValidString(name) {
		return Refuse(BadName, "%s %q is not UTF-8", field, name)
	}
	if name != "" && name[len(name)-1] == '\\' {
		return Refuse(BadName, "%s %q ends in a backslash", field, name)
	}
	return nil
}
