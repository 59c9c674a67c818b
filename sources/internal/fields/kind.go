package fields

import (
	"bytes"
	"math/bits"

	"loadcast/pipeline"
	"loadcast/sources/internal/parse"
)

// kinds is a set of event kinds.
type kinds uint8

func (k kinds) first() pipeline.EventKind { return pipeline.EventKind(bits.TrailingZeros8(uint8(k))) }

// kinds returns the kinds of event that the fields describe.
func (s set) kinds() (k kinds) {
	request := s&(1<<Op|1<<Size) == 1<<Op|1<<Size
	if s.has(Load) {
		k |= 1 << pipeline.CPUEvent
	}
	if s.has(Duration) && s&(1<<Op|1<<Size) != 0 || s.has(Latency) && request {
		k |= 1 << pipeline.IOEvent
	}
	if s.has(GPU) && s&(1<<Utilization|1<<State) != 0 {
		k |= 1 << pipeline.GPUEvent
	}
	if s.has(Device) && (s.has(Latency) && !request || s.has(Counter) && s.has(Value)) {
		k |= 1 << pipeline.DiskEvent
	}
	if k == 0 && s.has(Metric) && s.has(Value) {
		k = 1 << pipeline.MetricEvent
	}
	return k
}

// kindNames lists the kinds for messages.
const kindNames = "cpu, io, gpu, disk or metric"

// Recognised reports whether the row has a kind or the fields of one, with or without values.
func (b *Builder) Recognised() bool {
	if b.present.has(Kind) {
		if _, ok := lookupKind(b.text[Kind]); ok {
			return true
		}
	}
	return b.hasKind || b.named.kinds() != 0
}

// Misspelt reports whether the row has a host and lacks a quantity whose name is one typo away from key.
// A key such as load5 or latency2 is another quantity, not a typo.
func (b *Builder) Misspelt(key []byte) (Field, bool) {
	if !b.named.has(Host) && b.host == "" || bytes.ContainsAny(key, "0123456789") {
		return 0, false
	}
	lower := string(word(new([16]byte), key))
	for _, f := range [...]Field{Load, Duration, Utilization, Latency, Value} {
		if !b.named.has(f) && (f != Value || b.named.has(Metric)) && oneTypo(lower, f.String()) {
			return f, true
		}
	}
	return 0, false
}

// oneTypo reports whether two words differ by a letter that is changed, added or dropped, or by two that are swapped.
func oneTypo(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) == 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}

// Fits reports whether the row has the fields of the named kind, with or without values.
func (b *Builder) Fits(kind []byte) bool {
	k, ok := lookupKind(kind)
	if k == pipeline.MetricEvent {
		return b.named&(1<<Metric|1<<Measure) != 0 && b.named.has(Value)
	}
	return ok && b.named.kinds()&(1<<k) != 0
}

func (b *Builder) rowKind() (pipeline.EventKind, error) {
	if b.present.has(Kind) {
		kind, ok := lookupKind(b.text[Kind])
		if !ok {
			return 0, pipeline.Refuse(pipeline.OutOfRange, "kind %.60q is not %s", b.text[Kind], kindNames)
		}
		return kind, nil
	}
	if b.hasKind {
		return b.kind, nil
	}
	present := b.present
	if present.has(Metric) && present.has(Counter) && lookupDiskCounter(b.text[Counter]) == pipeline.NoCounter {
		present &^= 1 << Counter // beside a device and a value it would suggest a disk
	}
	k := present.kinds()
	if k&(k-1) != 0 {
		return 0, pipeline.Refuse(pipeline.Malformed, "the fields fit both %s and %s events; a kind must say which",
			k.first(), (k & (k - 1)).first())
	}
	if k == 0 && b.named.has(Metric) && b.named.has(Value) {
		k = (b.named &^ (1 << Counter)).kinds()
	} else if k == 0 {
		k = b.named.kinds() // reading the row as one of these will name the value that it lacks
	}
	switch {
	case k != 0:
		return k.first(), nil
	case b.named&(1<<GPU|1<<Utilization) != 0:
		if b.named.has(GPU) {
			return 0, b.missing(Utilization)
		}
		return 0, pipeline.Refuse(pipeline.MissingField, "utilization, but no gpu and no kind")
	case b.named.has(Duration) || b.named.has(Op) && b.named.has(Size):
		return pipeline.IOEvent, nil
	case b.named.has(Latency):
		return pipeline.DiskEvent, nil
	case b.named.has(Value):
		return 0, pipeline.Refuse(pipeline.MissingField, "a value, but no metric name and no kind (%s)", kindNames)
	}
	return 0, pipeline.Refuse(pipeline.MissingField, "no load, duration, utilization, state or latency, and no metric and value")
}

// word returns short text in lower case, in the buffer, and nil for longer text.
func word(buffer *[16]byte, text []byte) []byte {
	if len(text) > len(buffer) {
		return nil
	}
	return parse.Fold(buffer[:0], text)
}

func lookupKind(text []byte) (pipeline.EventKind, bool) {
	switch string(word(new([16]byte), text)) {
	case "cpu":
		return pipeline.CPUEvent, true
	case "io":
		return pipeline.IOEvent, true
	case "gpu":
		return pipeline.GPUEvent, true
	case "disk":
		return pipeline.DiskEvent, true
	case "metric":
		return pipeline.MetricEvent, true
	}
	return 0, false
}

func lookupOp(text []byte) (pipeline.Op, bool) {
	switch string(word(new([16]byte), text)) {
	case "read", "r", "pread", "pread64":
		return pipeline.Read, true
	case "write", "w", "pwrite", "pwrite64":
		return pipeline.Write, true
	}
	return 0, false
}

func lookupState(text []byte) pipeline.Transition {
	switch string(word(new([16]byte), text)) {
	case "idle":
		return pipeline.ToIdle
	case "busy", "active":
		return pipeline.ToBusy
	}
	return pipeline.NoTransition
}

// CounterNames holds the native name of each disk counter.
var CounterNames = [...]string{
	pipeline.Reads: "reads", pipeline.Writes: "writes",
	pipeline.ReadSeconds: "read_seconds", pipeline.WriteSeconds: "write_seconds",
}

// lookupMetricCounter reads whether a metric is a counter.
func lookupMetricCounter(text []byte) (_ pipeline.Counter, ok bool) {
	switch string(word(new([16]byte), text)) {
	case "true", "yes", "1", "1.0":
		return pipeline.Cumulative, true
	case "false", "no", "0", "0.0":
		return pipeline.NoCounter, true
	}
	return pipeline.NoCounter, len(text) == 0
}

func lookupDiskCounter(text []byte) pipeline.Counter {
	lower := word(new([16]byte), text)
	for counter, name := range CounterNames {
		if name == string(lower) {
			return pipeline.Counter(counter)
		}
	}
	return pipeline.NoCounter
}
