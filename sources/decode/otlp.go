package decode

import (
	"bytes"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"loadcast/pipeline"
	"loadcast/sources/internal/parse"
)

// OTLP metrics have the same shape in JSON and in protobuf, and one walk reads both:
//
//	resourceMetrics[] { resource.attributes[], scopeMetrics[] { metrics[] { name, gauge|sum { dataPoints[] } } } }
//
// Each data point becomes a metric whose tags are the resource's attributes and its own.
//
// The generated types of go.opentelemetry.io/proto/otlp build every metric, wanted or not. With them a worker takes
// 72% more CPU time per event of host metrics (in one pair of runs). They also allocate 69 MiB for 1 MiB of
// empty messages.

// otlpField is a field of opentelemetry/proto/metrics/v1/metrics.proto or common/v1/common.proto.
type otlpField struct {
	number       protowire.Number
	camel, snake string // JSON may use either name
}

var (
	otlpResourceMetrics    = &otlpField{1, "resourceMetrics", "resource_metrics"}
	otlpResource           = &otlpField{1, "resource", "resource"}
	otlpResourceAttributes = &otlpField{1, "attributes", "attributes"}
	otlpScopeMetrics       = &otlpField{2, "scopeMetrics", "scope_metrics"}
	otlpMetrics            = &otlpField{2, "metrics", "metrics"}
	otlpName               = &otlpField{1, "name", "name"}
	otlpGauge              = &otlpField{5, "gauge", "gauge"}
	otlpSum                = &otlpField{7, "sum", "sum"}
	otlpDataPoints         = &otlpField{1, "dataPoints", "data_points"}
	otlpTemporality        = &otlpField{2, "aggregationTemporality", "aggregation_temporality"}
	otlpTime               = &otlpField{3, "timeUnixNano", "time_unix_nano"}
	otlpAsDouble           = &otlpField{4, "asDouble", "as_double"}
	otlpAsInt              = &otlpField{6, "asInt", "as_int"}
	otlpPointAttributes    = &otlpField{7, "attributes", "attributes"}
	otlpFlags              = &otlpField{8, "flags", "flags"}
	otlpKey                = &otlpField{1, "key", "key"}
	otlpValue              = &otlpField{2, "value", "value"}
	otlpString             = &otlpField{1, "stringValue", "string_value"}
	otlpBool               = &otlpField{2, "boolValue", "bool_value"}
	otlpInt                = &otlpField{3, "intValue", "int_value"}
	otlpDouble             = &otlpField{4, "doubleValue", "double_value"}
)

// otlpNode is a message or a scalar: a node of the JSON document, or else protobuf bytes or the bits of a number.
type otlpNode struct {
	json  int // counted from 1, so that the zero node is an empty message
	bytes []byte
	bits  uint64
}

// isProtobuf reports whether a record is binary OTLP. That starts with the tag of field 1, which is also a
// newline; the tag of field 2, which no text holds, settles it.
func isProtobuf(data []byte) bool {
	return len(data) > 0 && data[0] == 0x0a && bytes.IndexByte(data, 0x12) >= 0
}

func (d *Decoder) otlp(message otlpNode) {
	for resource := range d.otlpEach(message, otlpResourceMetrics) {
		p := d.begin(nil)
		for description := range d.otlpEach(resource, otlpResource) {
			d.otlpAttributes(description, otlpResourceAttributes)
		}
		shared := len(p.Pairs)
		if shared > maxSharedPairs {
			d.refuse(errManySharedPairs)
			continue
		}
		for scope := range d.otlpEach(resource, otlpScopeMetrics) {
			for metric := range d.otlpEach(scope, otlpMetrics) {
				d.otlpMetric(metric, shared)
			}
		}
	}
}

// otlpMetric decodes a metric, given a point whose first pairs are the resource's attributes.
func (d *Decoder) otlpMetric(metric otlpNode, shared int) {
	p, kept := &d.point, len(d.copies)
	if p.Metric = d.otlpText(metric, otlpName); !d.wanted(p.Metric) {
		return
	}
	for _, shape := range [...]*otlpField{otlpGauge, otlpSum} {
		for data := range d.otlpEach(metric, shape) {
			temporality := d.otlpText(data, otlpTemporality)
			p.Delta = string(temporality) == "1" || string(temporality) == "AGGREGATION_TEMPORALITY_DELTA"
			for point := range d.otlpEach(data, otlpDataPoints) {
				p.Pairs, p.Time, p.Timed = p.Pairs[:shared], d.record.Time, false
				d.otlpPoint(point)
				d.copies = d.copies[:kept]
			}
		}
	}
}

var noValue = []byte("null")

func (d *Decoder) otlpPoint(point otlpNode) {
	const noRecordedValue = 1
	d.otlpAttributes(point, otlpPointAttributes)
	value := d.otlpText(point, otlpAsInt, otlpAsDouble)
	if flags, _ := parse.Count(d.otlpText(point, otlpFlags), parse.Bytes); flags&noRecordedValue != 0 || value == nil {
		value = noValue
	}
	d.endTags()
	d.add(valueField, value)
	time := d.otlpText(point, otlpTime)
	if string(time) == "0" { // unset
		time = nil
	}
	d.emit(time, parse.Nanoseconds)
}

// otlpAttributes adds a message's attributes to the point. One that is not a scalar is empty.
func (d *Decoder) otlpAttributes(message otlpNode, attributes *otlpField) {
	for attribute := range d.otlpEach(message, attributes) {
		key := d.otlpText(attribute, otlpKey)
		for value := range d.otlpEach(attribute, otlpValue) {
			d.add(key, d.otlpText(value, otlpString, otlpInt, otlpDouble, otlpBool))
		}
	}
}

// otlpText returns the first of the scalar fields that a message has, as JSON spells it, or nil.
func (d *Decoder) otlpText(message otlpNode, choices ...*otlpField) []byte {
	for _, f := range choices {
		for scalar := range d.otlpEach(message, f) {
			start := len(d.copies)
			switch {
			case scalar.json > 0:
				return d.json.text(scalar.json - 1)
			case scalar.bytes != nil:
				return scalar.bytes
			case f == otlpAsDouble || f == otlpDouble:
				d.copies = strconv.AppendFloat(d.copies, math.Float64frombits(scalar.bits), 'g', -1, 64)
			case f == otlpBool:
				d.copies = strconv.AppendBool(d.copies, scalar.bits != 0)
			default:
				d.copies = strconv.AppendInt(d.copies, int64(scalar.bits), 10)
			}
			return d.copies[start:]
		}
	}
	return nil
}

var errBadProtobuf = pipeline.Refuse(pipeline.Malformed, "OTLP protobuf is cut off or damaged")

// otlpEach iterates over the values of a message's field: none, one, or those of a repeated field.
func (d *Decoder) otlpEach(message otlpNode, f *otlpField) func(yield func(otlpNode) bool) {
	return func(yield func(otlpNode) bool) {
		if message.json > 0 {
			d.otlpEachJSON(message.json-1, f, yield)
		} else if !eachProtobuf(message.bytes, f.number, yield) {
			d.damaged = true
			d.refuse(errBadProtobuf)
		}
	}
}

func (d *Decoder) otlpEachJSON(object int, f *otlpField, yield func(otlpNode) bool) {
	doc := &d.json
	member := doc.member(object, f.camel)
	if member == absent && f.snake != f.camel {
		member = doc.member(object, f.snake)
	}
	if member != absent && !doc.is(member, arrayNode) {
		yield(otlpNode{json: member + 1})
		return
	}
	for element := range doc.children(member) {
		if !yield(otlpNode{json: element + 1}) {
			return
		}
	}
}

// eachProtobuf yields the fields that have the wanted number, and reports whether what it read was well formed.
func eachProtobuf(message []byte, wanted protowire.Number, yield func(otlpNode) bool) bool {
	for len(message) > 0 {
		number, wireType, length := protowire.ConsumeTag(message)
		if length < 0 {
			return false
		}
		var value otlpNode
		switch message, length = message[length:], -1; wireType {
		case protowire.BytesType:
			value.bytes, length = protowire.ConsumeBytes(message)
		case protowire.VarintType:
			value.bits, length = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			value.bits, length = protowire.ConsumeFixed64(message)
		case protowire.Fixed32Type:
			_, length = protowire.ConsumeFixed32(message)
		}
		if length < 0 {
			return false
		}
		if message = message[length:]; number == wanted && !yield(value) {
			break
		}
	}
	return true
}
