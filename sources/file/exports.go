package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"loadcast/pipeline"
	"loadcast/sources/internal/parse"
)

// useMappings reports whether the export of a metrics database is to be read as its collector's records, through the
// mappings. If that gives no event, the file is read again as plain values, of the kind that --kind gives.
func (p *pass) useMappings() bool {
	use := !p.in.plainValues && p.Kind != "metric" && p.onlyRelabels()
	p.triedMappings = p.triedMappings || use
	return use
}

// influxProfile reads the CSV of InfluxDB 2, pivoted or not, and of InfluxDB 1, whose tags may share one column.
func influxProfile(p *pass, header []string, first [][]byte) (profile, bool) {
	column := func(heading string) int { return slices.Index(header, heading) }
	measurement, at, field, value := column("_measurement"), column("_time"), column("_field"), column("_value")
	if column("name") == 0 && (column("time") == 1 || column("tags") == 1 && column("time") == 2) {
		measurement, at = 0, column("time")
	}
	known := profile{header: slices.Clone(header)}
	// A query may have left the measurement out. The field usage_idle, which must not pass for a load, is that of cpu.
	isCPU := measurement < 0 && len(p.Input.Mappings) == 0 && (field >= 0 || column("usage_idle") >= 0 && !isTable(p, header))
	if isCPU {
		at = slices.IndexFunc(header, isTime)
	}
	switch {
	case measurement < 0 && !isCPU || at < 0:
		return known, false
	case p.useMappings():
	case isCPU && field < 0:
		return known, false
	case field < 0:
		return influxFields(p, header, first, at), true
	default:
		if p.Kind == "metric" {
			known.header[field] = "metric"
		}
		return known, true
	}
	known.time = at
	known.record = func(cells [][]byte) ([]byte, error) {
		tags, values := map[string]string{}, map[string]string{}
		for i, heading := range header {
			_, isNumber := parse.Number(cells[i], parse.Unit{})
			switch cell := string(cells[i]); {
			case i == value && field >= 0:
				values[string(cells[field])] = cell
			case cell == "" || i == measurement || i == at || i == field:
			case isNumber && field < 0:
				values[heading] = cell
			default:
				eachTag(heading, cell, func(key, value string) { tags[key] = value })
			}
		}
		telegraf := map[string]any{"name": "cpu", "timestamp": string(cells[at]), "tags": tags, "fields": values}
		if !isCPU {
			telegraf["name"] = string(cells[measurement])
		}
		return json.Marshal(telegraf, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
	return known, true
}

func isTable(p *pass, header []string) bool {
	_, err := p.builder.Table(header)
	return err == nil
}

// influxFields reads each field that has a column as a series of its own. The tags other than the host name its device.
func influxFields(p *pass, header []string, first [][]byte, at int) profile {
	switch _, err := p.builder.Table(header); {
	case err == nil:
		return profile{header: header}
	case p.Kind == "":
		return profile{err: fmt.Errorf("%w; or, to forecast each field of this InfluxDB export, give --kind metric", err)}
	}
	known := profile{header: []string{"time", "host", "value", p.metricHeading(), "device"}, time: at, host: len(header), device: len(header) + 1}
	var tags []int
	for i, heading := range header {
		isText := false
		if i < len(first) {
			_, isNumber := parse.Number(first[i], parse.Unit{})
			isText = !isNumber && !parse.Missing(first[i])
		}
		switch {
		case i == 0 || i == at || slices.Contains([]string{"", "-", "result", "table", "_start", "_stop"}, heading):
		case isText || heading == "tags" || heading == "host" || heading == "device" || p.builder.WantsTag([]byte(heading)):
			tags = append(tags, i)
		default:
			known.wide = append(known.wide, wideColumn{i, seriesName{metric: heading}})
		}
	}
	switch {
	case len(known.wide) == 0:
		known.err = errors.New("this InfluxDB export has no column of numbers")
	case len(known.wide) > 1 && p.Kind != "metric":
		known.header[3] = "measure"
	}
	known.convert = func(cells [][]byte) ([][]byte, error) {
		host, device := p.host, []string(nil)
		for _, i := range tags {
			eachTag(header[i], string(cells[i]), func(key, value string) {
				if key == "host" {
					host = value
				} else if key != "_measurement" && value != "" {
					device = append(device, value)
				}
			})
		}
		return append(cells[:len(header)], []byte(host), []byte(strings.Join(device, "/"))), nil
	}
	return known
}

// eachTag visits the tag in a cell, or those that InfluxDB 1 has joined in the column named tags.
func eachTag(heading, cell string, visit func(key, value string)) {
	if heading != "tags" {
		visit(heading, cell)
		return
	}
	for tag := range strings.SplitSeq(cell, ",") {
		key, value, _ := strings.Cut(tag, "=")
		visit(key, value)
	}
}

// isQueryResult reports whether a record has the keys of an answer of Prometheus' query API.
func isQueryResult(record []byte) bool {
	return bytes.Contains(record, []byte(`"resultType"`)) && bytes.Contains(record, []byte(`"data"`))
}

// querySample is a time in seconds and a value in quotes.
type querySample [2]jsontext.Value

// readQueryResult reads an answer to query_range or query.
func (p *pass) readQueryResult(record []byte) error {
	var answer struct {
		Data struct {
			Result []struct {
				Metric map[string]string `json:"metric"`
				Values []querySample     `json:"values"`
				Value  *querySample      `json:"value"`
			} `json:"result"`
		} `json:"data"`
	}
	if err := json.Unmarshal(record, &answer); err != nil {
		return p.refuse(pipeline.Malformed, "this answer of Prometheus holds no readable series: %v", err)
	}
	legends := newLegends(p, false)
	for _, series := range answer.Data.Result {
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(series.Metric)) {
			if key != "__name__" {
				labels = append(labels, fmt.Sprintf("%s=%q", key, series.Metric[key]))
			}
		}
		legend := series.Metric["__name__"] + "{" + strings.Join(labels, ",") + "}"
		if series.Value != nil {
			series.Values = append(series.Values, *series.Value)
		}
		for _, sample := range series.Values {
			if err := p.querySample(legends, legend, sample[0], bytes.Trim(sample[1], `"`)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) querySample(legends *legends, legend string, seconds, value []byte) error {
	switch {
	case p.useMappings():
		at, err := strconv.ParseFloat(string(seconds), 64)
		if err != nil {
			return p.refuse(pipeline.BadTime, "time %.60q is not a number", seconds)
		}
		return p.decode(fmt.Appendf(nil, "%s %s %.0f", legend, value, math.Round(at*1000)))
	case p.Kind == "":
		return p.refuse(pipeline.MissingField, "no mapping names the Prometheus series %.200s; give --kind metric, "+
			"or cpu if it is a load", legend)
	}
	name, err := legends.name(legend)
	if err != nil {
		return err
	}
	record, err := json.Marshal(struct {
		Time   string `json:"time"`
		Value  string `json:"value"`
		Host   string `json:"host,omitempty"`
		Metric string `json:"metric,omitempty"`
		Device string `json:"device,omitempty"`
	}{string(seconds), string(value), cmp.Or(name.host, p.host), name.metric, name.device})
	if err != nil {
		return err
	}
	return p.decode(record)
}
