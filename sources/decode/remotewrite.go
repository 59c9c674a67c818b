package decode

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"loadcast/pipeline"
	"loadcast/sources/internal/parse"
)

// The fields of Prometheus remote write 1.0:
//
//	timeseries[] { labels[] { name, value }, samples[] { value, timestamp } }
//
// They are read with protowire. Their generated types come only with the module of the whole Prometheus server.
const (
	writeTimeSeries             protowire.Number = 1
	seriesLabels, seriesSamples protowire.Number = 1, 2
	labelName, labelText        protowire.Number = 1, 2
	sampleValue, sampleTime     protowire.Number = 1, 2
)

// staleMarker is the NaN with which Prometheus ends a series.
const staleMarker = 0x7ff0000000000002

var (
	errStale  = pipeline.Refuse(pipeline.Ignored, "a stale marker")
	errNoName = pipeline.Refuse(pipeline.MissingField, "a series has no __name__")
)

// remoteWrite decodes a WriteRequest. It passes over metadata, exemplars and native histograms.
func (d *Decoder) remoteWrite(request []byte) {
	several := false
	for series := range d.protobufEach(request, writeTimeSeries) {
		before := len(d.events)
		d.timeSeries(series.bytes)
		several = several || len(d.events) > before+1
	}
	if several { // series by series, but the engine joins the readings of one time
		slices.SortStableFunc(d.events[d.first:], func(a, b pipeline.Event) int { return cmp.Compare(a.Time, b.Time) })
	}
}

func (d *Decoder) timeSeries(series []byte) {
	p := d.begin(nil)
	for label := range d.protobufEach(series, seriesLabels) {
		name, text := d.protobufScalar(label.bytes, labelName).bytes, d.protobufScalar(label.bytes, labelText).bytes
		if string(name) != "__name__" {
			d.add(name, text)
		} else if p.Metric = text; !d.wanted(text) {
			return
		}
	}
	switch d.endTags(); {
	case len(p.Metric) == 0:
		d.refuse(errNoName)
		return
	case p.Tags > maxSharedPairs:
		d.refuse(errManySharedPairs)
		return
	}
	for sample := range d.protobufEach(series, seriesSamples) {
		bits := d.protobufScalar(sample.bytes, sampleValue).bits
		if bits == staleMarker {
			d.refuse(errStale)
			continue
		}
		d.copies = strconv.AppendFloat(d.copies[:0], math.Float64frombits(bits), 'f', -1, 64)
		value := len(d.copies)
		d.copies = strconv.AppendInt(d.copies, int64(d.protobufScalar(sample.bytes, sampleTime).bits), 10)
		p.Pairs = p.Pairs[:p.Tags]
		d.add(valueField, d.copies[:value])
		d.emit(d.copies[value:], parse.Milliseconds)
	}
}

// protobufEach iterates over the values of a message's field, and notes a damaged message.
func (d *Decoder) protobufEach(message []byte, number protowire.Number) func(yield func(otlpNode) bool) {
	return func(yield func(otlpNode) bool) {
		if !eachProtobuf(message, number, yield) {
			d.damaged = true
		}
	}
}

// protobufScalar returns the value of a field, which is zero if the message leaves it out.
func (d *Decoder) protobufScalar(message []byte, number protowire.Number) otlpNode {
	for value := range d.protobufEach(message, number) {
		return value
	}
	return otlpNode{}
}
