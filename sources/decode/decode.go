// Package decode turns records into events. It recognises each record's format by itself: native JSON, line
// protocol, and the output of Telegraf, Prometheus exporters, prometheus-kafka-adapter, OpenTelemetry, collectd
// and the Darshan connector.
//
// Each format only takes its records apart into metrics with tags and fields. Which of those become events is
// one table of [Mapping] rows, to which the settings can add.
//
// Where a comment compares a parser with a library, the figure is the median of three pairs of workers with ema,
// each pair running at the same time on one Kafka backlog of 10,000 simulated hosts, on a busy two-core machine.
package decode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"loadcast/pipeline"
	"loadcast/sources/internal/fields"
	"loadcast/sources/internal/parse"
)

// Decoder is a [pipeline.Decoder] for every known format. One goroutine calls it.
type Decoder struct {
	builder  *fields.Builder
	maxBytes int
	survey   *Survey // may be nil
	// plainKeys says that a record's key is not the key of its native events.
	plainKeys bool

	// The record being decoded.
	record   pipeline.Record
	events   []pipeline.Event
	first    int    // the index of its first event
	tally    *Tally // of a request, and otherwise nil
	damaged  bool   // it is broken protobuf
	refusal  error  // the first that is an error
	expected error  // the first that is not
	broken   int    // lines with a syntax error

	// Buffers, kept from record to record.
	json   document
	lines  lineReader
	point  fields.Point
	copies []byte
}

// New returns a decoder. A limit of 0 takes its default.
func New(s Settings) (*Decoder, error) {
	times, err := parse.NewTimes(s.Timezone, s.TimeUnit, s.DateOrder)
	if err != nil {
		return nil, err
	}
	mappings, err := Mappings(s)
	if err != nil {
		return nil, err
	}
	d := &Decoder{builder: fields.NewBuilder(times, mappings), maxBytes: cmp.Or(s.MaxRecordBytes, Defaults().MaxRecordBytes)}
	d.builder.WantTags(s.Tags)
	d.json.maxDepth = cmp.Or(s.MaxDepth, Defaults().MaxDepth)
	return d, nil
}

// Mappings returns those of the settings and then the built-in ones, in the order in which they are tried.
func Mappings(s Settings) ([]Mapping, error) {
	for i := range s.Mappings {
		wrong := s.Mappings[i].Check()
		if keys := slices.Sorted(maps.Keys(wrong)); len(keys) > 0 {
			return nil, fmt.Errorf("mapping %d: %s: %s", i+1, keys[0], wrong[keys[0]])
		}
	}
	return slices.Concat(s.Mappings, builtin(&s)), nil
}

// OnNotice sets the function that is told, once each, of what the decoder assumes: that a time without a zone is
// UTC, for instance.
func (d *Decoder) OnNotice(notify func(notice string)) { d.builder.Times.Notify = notify }

// OnRepeatedTime has a local time that came twice, when clocks went back, read as the earlier one instead of refused.
// The function is told how far apart the two are.
func (d *Decoder) OnRepeatedTime(repeated func(gap time.Duration)) {
	d.builder.Times.Repeated = repeated
}

// Assume supplies the host and the kind (cpu, io, gpu, disk or metric) of events that name none. Either may be empty.
func (d *Decoder) Assume(host, kind string) error { return d.builder.Assume(host, kind) }

// IgnoreGroupingKeys stops a record's key from saying which hosts are modelled together. It is for input that is re-keyed.
func (d *Decoder) IgnoreGroupingKeys() { d.plainKeys = true }

// groupingKey returns the key that the native events of a record take.
func (d *Decoder) groupingKey(record *pipeline.Record) []byte {
	if d.plainKeys {
		return nil
	}
	return record.Key
}

// Decode implements [pipeline.Decoder]. A record is an OTLP protobuf message, or text that holds any number of
// JSON values and lines of metrics. Of several refusals it returns the first that is an error; metrics that no
// mapping names are reported only if the record gave no event.
func (d *Decoder) Decode(events []pipeline.Event, record pipeline.Record) ([]pipeline.Event, error) {
	data := record.Value
	if len(data) > d.maxBytes {
		return events, pipeline.Refuse(pipeline.TooLarge,
			"record has %d bytes; the limit is %d (input.max_record_bytes)", len(data), d.maxBytes)
	}
	if bytes.HasPrefix(data, []byte(hoursPrefix)) {
		return decodeHours(events, data)
	}
	if len(data) > 0 && data[0] == '{' && !d.builder.Customised() {
		events = append(events, pipeline.Event{})
		e := &events[len(events)-1]
		if d.fastJSON(data, e) && e.Validate() == nil {
			d.builder.TakeKey(e, d.groupingKey(&record))
			d.survey.use(events[len(events)-1:])
			return events, nil
		}
		events = events[:len(events)-1]
	}
	return d.decodeAny(events, record)
}

func (d *Decoder) decodeAny(events []pipeline.Event, record pipeline.Record) ([]pipeline.Event, error) {
	data := record.Value
	d.start(events, record)
	if isProtobuf(data) {
		d.otlp(otlpNode{bytes: data})
	} else {
		d.text(data)
	}
	switch events = d.finish(); {
	case d.refusal != nil || len(events) > d.first:
		return events, d.refusal
	case d.expected != nil:
		return events, d.expected
	}
	return events, errEmpty
}

// start begins a record or a request.
func (d *Decoder) start(events []pipeline.Event, record pipeline.Record) {
	d.record, d.events, d.first, d.damaged, d.refusal, d.expected = record, events, len(events), false, nil, nil
}

// finish returns the events, and lets go of the caller's memory.
func (d *Decoder) finish() (events []pipeline.Event) {
	events, d.events, d.record = d.events, nil, pipeline.Record{}
	d.survey.use(events[d.first:])
	return events
}

// Refusals that healthy input gives all the time, made once.
var (
	errEmpty    = pipeline.Refuse(pipeline.Ignored, "the record holds no metric")
	errUnmapped = pipeline.Refuse(pipeline.Ignored, "a metric that no mapping names")
	errWholeGPU = pipeline.Refuse(pipeline.Ignored, "%s is used only for MIG instances; for whole GPUs, export "+
		"DCGM_FI_DEV_GPU_UTIL or add a mapping with kind gpu, unit ratio and device gpu", engineActive)
)

// maxBrokenLines bounds the work spent on a large record that is in no known format.
const maxBrokenLines = 100

func (d *Decoder) text(data []byte) {
	d.broken = 0
	for i := 0; i < len(data); {
		if d.broken == maxBrokenLines {
			d.refusal = pipeline.Refuse(pipeline.Malformed,
				"gave up on the record after %d unreadable lines; the first fault: %v", maxBrokenLines, d.refusal)
			return
		}
		switch c := data[i]; {
		case c == '{' || c == '[':
			i = d.jsonText(data, i)
		case c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == 0: // the Darshan connector ends with a NUL
			i++
		case c == ',' && i > 0: // after a line of a JSON array
			i++
		case c == '#':
			i = endOfLine(data, i)
		case bytes.HasPrefix(data[i:], []byte("\ufeff")):
			i += 3
		default:
			if line := data[i:endOfLine(data, i)]; isExposition(line) {
				d.exposition(line)
				i += len(line)
			} else {
				i += d.lineProtocol(data[i:], len(line))
			}
		}
	}
}

// refuse notes why a part of the record gave no event. A nil error is fine.
func (d *Decoder) refuse(err error) {
	if err == nil {
		return
	}
	refusal, _ := errors.AsType[*pipeline.Refusal](err)
	if d.tally != nil {
		d.tally.count(refusal)
	}
	if d.survey.running() && !errors.Is(err, errUnmapped) {
		d.survey.refuse(err)
	}
	if refusal.Reason.Expected() {
		d.expected = cmp.Or(d.expected, err)
	} else {
		d.refusal = cmp.Or(d.refusal, err)
	}
}

// maxPairs bounds the tags and fields of one metric, and maxSharedPairs those that many metrics inherit.
const (
	maxPairs       = 10000
	maxSharedPairs = 256
)

var (
	errManyPairs       = pipeline.Refuse(pipeline.TooLarge, "a metric has more than %d tags and fields", maxPairs)
	errManySharedPairs = pipeline.Refuse(pipeline.TooLarge, "metrics share more than %d attributes", maxSharedPairs)
)

// begin starts a point that has the record's time.
func (d *Decoder) begin(metric []byte) *fields.Point {
	d.point = fields.Point{Metric: metric, Pairs: d.point.Pairs[:0], Time: d.record.Time}
	d.copies = d.copies[:0]
	return &d.point
}

// endTags marks the pairs so far as tags.
func (d *Decoder) endTags() { d.point.Tags = len(d.point.Pairs) }

// add gives the point a tag or field. One too many marks it for refusal.
func (d *Decoder) add(name, text []byte) {
	if len(d.point.Pairs) <= maxPairs {
		d.point.Add(name, text)
	}
}

// keep copies text for as long as the point lasts.
func (d *Decoder) keep(text []byte) []byte {
	start := len(d.copies)
	d.copies = append(d.copies, text...)
	return d.copies[start:]
}

// setTime gives the point its own time, if there is any text, and reports whether the point can be used.
func (d *Decoder) setTime(text []byte, unit parse.Unit) bool {
	if len(text) == 0 {
		return true
	}
	if parse.Missing(text) {
		d.refuse(pipeline.Refuse(pipeline.MissingValue, "time is %.60q, which means no data", text))
		return false
	}
	var err error
	d.point.Time, err = d.builder.Times.Parse(text, unit)
	d.point.Timed = true
	d.refuse(err)
	return err == nil
}

// wanted reports whether a mapping may name the metric, and notes it as ignored if not.
func (d *Decoder) wanted(metric []byte) bool {
	if !d.builder.Maps(metric) {
		d.passOver(metric)
		return false
	}
	return true
}

// applyMappings turns the point into events, and reports whether any mapping took it.
func (d *Decoder) applyMappings() bool {
	if len(d.point.Pairs) > maxPairs {
		d.refuse(errManyPairs)
		return true
	}
	if d.full() {
		return true
	}
	events, matched, err := d.builder.Map(d.events, &d.point)
	d.events = events
	d.refuse(err)
	return matched
}

// emit turns the point into events, or notes it as ignored. Its time is as for setTime.
func (d *Decoder) emit(timestamp []byte, unit parse.Unit) {
	if d.setTime(timestamp, unit) && !d.applyMappings() {
		d.refuseUnmapped()
	}
}

// refuseUnmapped notes that no mapping took the point.
func (d *Decoder) refuseUnmapped() {
	p := &d.point
	if string(p.Metric) == engineActive {
		d.expected = errWholeGPU // says more than any other reason to ignore the record
	}
	if slices.Contains(fields.ScrapeMeasurements, parse.View(p.Metric)) && len(p.Pairs) > p.Tags {
		d.passOver(p.Pairs[p.Tags].Name)
	} else {
		d.passOver(p.Metric)
	}
}

// passOver notes a metric that no mapping names.
func (d *Decoder) passOver(metric []byte) {
	if d.survey.running() {
		d.survey.passOver(metric)
	}
	d.refuse(errUnmapped)
}
