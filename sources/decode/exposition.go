package decode

import (
	"bytes"
	"strings"

	"loadcast/pipeline"
	"loadcast/sources/internal/parse"
)

var metricNameBytes = byteSet("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:")

// metricName cuts a Prometheus metric or label name, and the blanks after it, from the start of text.
func metricName(text []byte) (name, rest []byte) {
	n := 0
	for n < len(text) && metricNameBytes[text[n]] {
		n++
	}
	return text[:n], skipBlanks(text[n:])
}

func skipBlanks(text []byte) []byte { return text[skipSpace(text, 0):] }

// nextWord cuts the text up to the next blank, and the blanks after it.
func nextWord(text []byte) (word, rest []byte) {
	n := indexEither(text, 0, ' ', '\t')
	return bytes.TrimSpace(text[:n]), skipBlanks(text[n:])
}

func isSampleValue(word []byte) bool {
	_, ok := parse.Number(word, parse.Unit{})
	return ok || len(word) >= 3 && parse.Missing(word)
}

// isExposition tells a sample of the Prometheus text format, name{label="x"} 1 or name 1, from line protocol.
func isExposition(line []byte) bool {
	name, rest := metricName(line)
	if len(name) == 0 || name[0]-'0' <= 9 || len(rest) == 0 || rest[0] == ',' {
		return false
	}
	value, _ := nextWord(rest)
	return rest[0] == '{' || len(name)+len(rest) < len(line) && isSampleValue(value)
}

// exposition decodes one sample. The parser of expfmt would lose a whole scrape to one bad line, and refuses
// OpenMetrics' fractional timestamps and exemplars, and lines that end in CR LF.
func (d *Decoder) exposition(line []byte) {
	name, rest := metricName(line)
	d.begin(name).Sender = d.record.Key // an exporter does not name its own host
	ok := true
	if rest[0] == '{' {
		rest, ok = d.labels(skipBlanks(rest[1:]))
	}
	value, rest := nextWord(rest)
	if !ok || !isSampleValue(value) {
		d.broken++
		d.refuse(pipeline.Refuse(pipeline.Malformed, `Prometheus sample %.60q is not name{label="text"} number`, line))
		return
	}
	if !d.wanted(name) {
		return
	}
	d.endTags()
	d.add(valueField, value)
	time, _ := nextWord(rest)
	unit := parse.Milliseconds
	if len(time) > 0 && time[0] == '#' { // an exemplar
		time = nil
	} else if len(time) <= 10 || bytes.IndexByte(time, '.') >= 0 { // OpenMetrics
		unit = parse.Seconds
	}
	d.emit(time, unit)
}

// labels adds the labels to the point, and returns what follows the closing brace.
func (d *Decoder) labels(text []byte) (rest []byte, ok bool) {
	for len(text) > 0 && text[0] != '}' {
		var name, value []byte
		if name, text = metricName(text); len(name) == 0 || len(text) == 0 || text[0] != '=' {
			return nil, false
		}
		if value, text, ok = labelValue(skipBlanks(text[1:])); !ok {
			return nil, false
		}
		d.add(name, value)
		if text = skipBlanks(text); len(text) > 0 && text[0] == ',' {
			text = skipBlanks(text[1:])
		}
	}
	if len(text) == 0 {
		return nil, false
	}
	return skipBlanks(text[1:]), true
}

var labelEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\`, "")

// labelValue reads a quoted value.
func labelValue(text []byte) (value, rest []byte, ok bool) {
	if len(text) == 0 || text[0] != '"' {
		return nil, nil, false
	}
	end, escaped := closingQuote(text, 1)
	if value = text[1:end]; escaped {
		value = []byte(labelEscapes.Replace(string(value)))
	}
	return value, text[min(end+1, len(text)):], end < len(text)
}
