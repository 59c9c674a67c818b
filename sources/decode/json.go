package decode

import (
	"bytes"
	"strconv"

	"loadcast/pipeline"
	"loadcast/sources/internal/fields"
	"loadcast/sources/internal/parse"
)

// jsonText decodes the JSON value that starts at data[start], and returns where to go on.
func (d *Decoder) jsonText(data []byte, start int) int {
	end, err := d.json.scan(data, start)
	if err == nil {
		d.jsonValue(0)
		return end
	}
	if isDarshanOpen(data[start:endOfLine(data, start)]) {
		err = errUnmapped
	} else {
		d.broken++
	}
	d.refuse(err)
	// In JSON Lines, a broken line does not affect the next.
	if next := bytes.Index(data[start:], []byte("\n{")); next >= 0 && !d.json.overLimit {
		return start + next
	}
	return len(data)
}

func (d *Decoder) jsonValue(i int) {
	switch doc := &d.json; doc.nodes[i].kind {
	case objectNode:
		if doc.nodes[i].flat || !d.collectorJSON(i) {
			d.plainJSON(i)
		}
	case arrayNode:
		for element := range doc.children(i) {
			d.jsonValue(element)
		}
	default:
		if d.refusal == nil || d.tally != nil && d.tally.Fault == nil {
			d.refuse(pipeline.Refuse(pipeline.Malformed, "JSON array holds %.40q, where an object should be", doc.text(i)))
		}
	}
}

// collectorJSON decodes an object that has the shape of a collector's, and reports whether it has.
func (d *Decoder) collectorJSON(object int) bool {
	doc := &d.json
	for i := range doc.children(object) {
		switch key, kind := doc.key(i), doc.nodes[i].kind; {
		case kind == objectNode && string(key) == "fields" && doc.is(doc.member(object, "name"), scalarNode):
			d.telegrafJSON(object, i)
		case kind == objectNode && string(key) == "labels" && d.adapterName(object, i) != nil:
			d.adapterJSON(object, i)
		case kind != arrayNode:
			continue
		case string(key) == "metrics" && doc.nodes[object].next == doc.nodes[i].next && i == object+1:
			d.jsonValue(i) // Telegraf's batch
		case string(key) == "dsnames":
			d.collectdJSON(object, i)
		case string(key) == "seg" && doc.member(object, "ProducerName") != absent:
			d.darshanJSON(object, i)
		case string(key) == "resourceMetrics" || string(key) == "resource_metrics":
			d.otlp(otlpNode{json: object + 1})
		default:
			continue
		}
		return true
	}
	return false
}

// plainJSON decodes an object by the mappings that name no metric, or else as a native event.
func (d *Decoder) plainJSON(object int) {
	if d.full() {
		return
	}
	if d.builder.MapsPlain() && !d.isEncodedEvent(object) {
		d.begin(nil)
		if d.flatten(nil, object); d.applyMappings() {
			return
		}
	}
	unknownKeys := d.setNative(object)
	events, err := d.builder.Native(d.events, d.record.Time, d.groupingKey(&d.record))
	if d.events = events; err != nil && unknownKeys && !d.builder.Recognised() {
		err = d.explainNoEvent(object, err)
	}
	d.refuse(err)
}

// explainNoEvent distinguishes an event with a misspelt quantity, which is an error, from unrelated JSON, which a
// shared topic may well hold. Whoever pushes such JSON is told.
func (d *Decoder) explainNoEvent(object int, missing error) error {
	doc, unrelated := &d.json, pipeline.Ignored
	if d.tally != nil {
		unrelated = pipeline.MissingField
	}
	for i := range doc.children(object) {
		if doc.is(i, scalarNode) {
			if f, ok := d.builder.Misspelt(doc.key(i)); ok {
				return pipeline.Refuse(pipeline.MissingField, "no %s; is %q a misspelling of it?", f, doc.key(i))
			}
		} else if doc.is(i, arrayNode) && int(doc.nodes[i].next) > i+1 && doc.is(i+1, objectNode) {
			return pipeline.Refuse(unrelated, "JSON that is no event and that no mapping names; "+
				"if %.40q holds events, give that array without the object around it", doc.key(i))
		}
	}
	return pipeline.Refuse(unrelated, "JSON that is no event and that no mapping names: %v", missing)
}

// setNative gives the builder an object's members, and reports whether any has a name that is not native.
func (d *Decoder) setNative(object int) (unknownKeys bool) {
	doc := &d.json
	d.builder.Reset()
	for i, end := object+1, int(doc.nodes[object].next); i < end; {
		n := &doc.nodes[i]
		if name, ok := fields.Lookup(doc.bytes(n.key)); !ok {
			unknownKeys = true
		} else if unknownKeys = unknownKeys || name.Field.OnlyOfMetrics(); n.kind == scalarNode {
			d.builder.Set(name, doc.bytes(n.text))
		}
		d.setTags(i)
		i = int(n.next)
	}
	return unknownKeys
}

// setTags gives the builder the tag that a member of a native event is, or those in its object of tags or labels.
func (d *Decoder) setTags(member int) {
	switch doc := &d.json; {
	case doc.is(member, scalarNode):
		d.builder.SetNativeTag(doc.key(member), doc.text(member))
	case doc.is(member, objectNode) && (string(doc.key(member)) == "tags" || string(doc.key(member)) == "labels"):
		for i := range doc.children(member) {
			if doc.is(i, scalarNode) {
				d.builder.SetTag(doc.key(i), doc.text(i))
			}
		}
	}
}

// isEncodedEvent reports whether the record is, byte for byte, what [AppendJSON] writes. Such an event has been through
// the mappings once, and a mapping of duration in milliseconds must not scale it again.
func (d *Decoder) isEncodedEvent(object int) bool {
	doc := &d.json
	if object != 0 || string(doc.key(len(doc.nodes)-1)) != "kind" {
		return false
	}
	d.setNative(object)
	events, err := d.builder.Native(d.events, 0, nil)
	if err != nil {
		return false
	}
	d.events = events[:len(events)-1]
	d.copies = AppendJSON(d.copies[:0], &events[len(events)-1])
	return bytes.HasPrefix(doc.data[doc.start:], d.copies)
}

// flatten adds the scalars under a node to the point, named by paths such as stats.load.0.
func (d *Decoder) flatten(path []byte, parent int) {
	const maxPathBytes = 256
	doc, index := &d.json, int64(0)
	for i := range doc.children(parent) {
		if len(d.point.Pairs) > maxPairs {
			return
		}
		name, mark := doc.key(i), len(d.copies)
		if path != nil {
			d.copies = append(append(append(d.copies, path...), '.'), name...)
			if doc.is(parent, arrayNode) {
				d.copies = strconv.AppendInt(d.copies, index, 10)
			}
			name = d.copies[mark:]
		}
		index++
		before := len(d.point.Pairs)
		if doc.is(i, scalarNode) {
			d.add(name, doc.text(i))
		} else if len(name) > 0 && len(name) < maxPathBytes {
			d.flatten(name, i)
		}
		if len(d.point.Pairs) == before {
			d.copies = d.copies[:mark]
		}
	}
}

// addScalars adds an object's own scalars to the point.
func (d *Decoder) addScalars(object int) {
	doc := &d.json
	for i := range doc.children(object) {
		if doc.is(i, scalarNode) {
			d.add(doc.key(i), doc.text(i))
		}
	}
}

func (d *Decoder) telegrafJSON(object, values int) {
	doc := &d.json
	name := doc.text(doc.member(object, "name"))
	if !d.wanted(name) {
		return
	}
	d.begin(name)
	d.addScalars(doc.member(object, "tags"))
	d.endTags()
	d.addScalars(values)
	d.emit(doc.text(doc.member(object, "timestamp")), parse.Unit{})
}

// adapterName returns the name of a sample of prometheus-kafka-adapter, or nil if the object is none.
func (d *Decoder) adapterName(object, labels int) []byte {
	doc := &d.json
	if doc.member(object, "value") == absent {
		return nil
	}
	if name := doc.member(labels, "__name__"); name != absent {
		return doc.text(name)
	}
	return doc.text(doc.member(object, "name"))
}

var (
	valueField    = []byte("value")
	darshanMetric = []byte("darshan")
)

func (d *Decoder) adapterJSON(object, labels int) {
	doc := &d.json
	name := d.adapterName(object, labels)
	if !d.wanted(name) {
		return
	}
	d.begin(name)
	d.addScalars(labels)
	d.endTags()
	d.add(valueField, doc.text(doc.member(object, "value")))
	d.emit(doc.text(doc.member(object, "timestamp")), parse.Unit{})
}

// collectdJSON decodes one value list, whose values are named by dsnames.
func (d *Decoder) collectdJSON(object, names int) {
	doc := &d.json
	plugin, values := doc.text(doc.member(object, "plugin")), doc.member(object, "values")
	if !doc.is(values, arrayNode) || !doc.nodes[values].flat || !doc.nodes[names].flat ||
		int(doc.nodes[values].next)-values != int(doc.nodes[names].next)-names {
		d.refuse(pipeline.Refuse(pipeline.Malformed, "collectd plugin %.60q: values and dsnames do not pair up", plugin))
		return
	}
	if !d.wanted(plugin) {
		return
	}
	d.begin(plugin)
	d.addScalars(object)
	d.endTags()
	for name := range doc.children(names) {
		d.add(doc.text(name), doc.text(values+name-names))
	}
	d.emit(doc.text(doc.member(object, "time")), parse.Seconds)
}

// darshanJSON decodes each segment of a message as a metric that also has the message's own members.
func (d *Decoder) darshanJSON(object, segments int) {
	doc := &d.json
	p := d.begin(darshanMetric)
	d.addScalars(object)
	shared := len(p.Pairs)
	if shared > maxSharedPairs {
		d.refuse(errManySharedPairs)
		return
	}
	for segment := range doc.children(segments) {
		p.Pairs, p.Time, p.Timed = p.Pairs[:shared], d.record.Time, false
		d.endTags()
		d.addScalars(segment)
		d.emit(doc.text(doc.member(segment, "timestamp")), parse.Seconds)
	}
}

// isDarshanOpen recognises the connector's message for an opened file. It holds paths that are not escaped, so it
// may not be JSON, and it is of no use either way.
func isDarshanOpen(line []byte) bool {
	return bytes.Contains(line, []byte(`"type":"MET"`)) && bytes.Contains(line, []byte(`"ProducerName":`))
}
