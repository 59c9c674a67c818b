package feed

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math"
	"time"

	"github.com/go-json-experiment/json"

	"loadcast/pipeline"
)

// Version 1 of the format is JSON, with the keys and the five kinds of the first release, and gains no more. A publisher
// that writes it for older readers puts the whole version 2 message under a first key of its own, which they skip.

const wrapperStart = `{"v":1,"binary":"`

// jsonHost is a [pipeline.Summary]. Times are Unix microseconds, and durations are seconds.
type jsonHost struct {
	Version  int          `json:"v"`
	Host     string       `json:"host"`
	Time     int64        `json:"time"`
	Epoch    int64        `json:"epoch"`
	Capacity float64      `json:"capacity"`
	Alerts   []jsonAlert  `json:"alerts"`
	Series   []jsonSeries `json:"series"`
}

type jsonAlert struct {
	Kind    string  `json:"kind"`
	Device  string  `json:"device"`
	Measure string  `json:"measure"`
	Rule    string  `json:"rule"`
	Start   int64   `json:"start"`
	End     int64   `json:"end"`
	Value   float64 `json:"value"`
	Limit   float64 `json:"limit"`
}

type jsonSeries struct {
	Kind      string       `json:"kind"`
	Device    string       `json:"device"`
	Measure   string       `json:"measure"`
	Model     string       `json:"model"`
	Leader    string       `json:"leader"`
	Time      int64        `json:"time"`
	Step      float64      `json:"step"`
	Warm      bool         `json:"warm"`
	Last      float64      `json:"last"`
	Next      [3]float64   `json:"next"`      // value, lower, upper
	Accuracy  [4]float64   `json:"accuracy"`  // count, error, baseline, coverage
	Idle      *jsonIdle    `json:"idle"`      // set during an idle period
	Horizons  [][4]float64 `json:"horizons"`  // span, value, lower, upper
	Estimates [][6]any     `json:"estimates"` // op, size, count, value, lower, upper
	Outlooks  [][5]any     `json:"outlooks"`  // name, count, error, baseline, coverage
	Recent    [][5]float64 `json:"recent"`    // microseconds since Time, actual, value, lower, upper
}

type jsonIdle struct {
	Since    int64             `json:"since"`
	Survival pipeline.Survival `json:"survival"`
}

// unwrapJSON returns the message that a JSON one wraps, which is valid until the next call, or else the text itself.
func (r *reader) unwrapJSON(text []byte) (message []byte, found bool, err error) {
	encoded, found := bytes.CutPrefix(text, []byte(wrapperStart))
	if !found {
		return text, false, nil
	}
	encoded, _, _ = bytes.Cut(encoded, []byte(`"`))
	if r.unwrapped, err = base64.StdEncoding.AppendDecode(r.unwrapped[:0], encoded); err != nil || len(r.unwrapped) == 0 {
		return nil, false, errors.New(`"binary" is not a message in base64`)
	}
	return r.unwrapped, true, nil
}

// decodeJSON reads a message into summary. It skips the keys, kinds and operations that it does not know.
func decodeJSON(text []byte, summary *pipeline.Summary) (header, error) {
	var m jsonHost
	err := json.Unmarshal(text, &m)
	switch {
	case m.Version > 1: // its other keys may have changed type, so this goes first
		return header{}, unknownVersion(m.Version)
	case err != nil:
		return header{}, err
	case m.Version != 1 || m.Host == "":
		return header{}, errors.New(`no "v" or no "host"`)
	}
	d := jsonDecoder{host: m.Host}
	*summary = pipeline.Summary{Host: d.name(m.Host), Time: d.time(m.Time), Epoch: m.Epoch, Capacity: bounded(m.Capacity)}
	for i := range m.Series {
		s := &m.Series[i]
		if id, known := d.identity(s.Kind, s.Device, s.Measure); known {
			summary.Series = append(summary.Series, d.series(id, s))
		}
	}
	for _, a := range m.Alerts {
		if id, known := d.identity(a.Kind, a.Device, a.Measure); known {
			summary.Alerts = append(summary.Alerts, pipeline.Alert{
				Series: id, Rule: pipeline.Rule(d.name(a.Rule)),
				Start: d.time(a.Start), End: d.time(a.End), Value: bounded(a.Value), Limit: bounded(a.Limit),
			})
		}
	}
	return header{host: m.Host, time: summary.Time, epoch: m.Epoch, origin: origin{partition: unknownPartition}}, d.err
}

// jsonDecoder converts the parts of one message, and remembers a value that was out of range.
type jsonDecoder struct {
	host string
	err  error
}

func (d *jsonDecoder) identity(kind, device, measure string) (id pipeline.Series, known bool) {
	id = pipeline.Series{Host: d.host, Device: d.name(device), Measure: d.name(measure)}
	known = id.Kind.UnmarshalText([]byte(kind)) == nil
	return id, known
}

func (d *jsonDecoder) series(id pipeline.Series, m *jsonSeries) pipeline.SeriesSummary {
	s := pipeline.SeriesSummary{
		Series: id, Model: d.name(m.Model), Leader: d.name(m.Leader), Time: d.time(m.Time), Step: seconds(m.Step),
		Warm: m.Warm, Last: bounded(m.Last), Next: bandOf(m.Next[:]), Accuracy: accuracyOf(m.Accuracy[:]),
	}
	if m.Idle != nil {
		s.Idle = pipeline.Idle{Active: true, Since: d.time(m.Idle.Since), Survival: m.Idle.Survival}
		repairSurvival(&s.Idle.Survival)
	}
	for _, h := range m.Horizons {
		s.Horizons = append(s.Horizons, pipeline.Horizon{Span: seconds(h[0]), Band: bandOf(h[1:])})
	}
	for _, row := range m.Estimates {
		name, n := d.namedRow(row[:])
		for _, op := range [...]pipeline.Op{pipeline.Read, pipeline.Write} {
			if name == op.String() {
				s.Estimates = append(s.Estimates, pipeline.Estimate{Op: op, Size: int64(n[0]), Count: int64(n[1]), Band: bandOf(n[2:])})
			}
		}
	}
	for _, row := range m.Outlooks {
		name, n := d.namedRow(row[:])
		s.Outlooks = append(s.Outlooks, pipeline.Outlook{Name: name, Accuracy: accuracyOf(n)})
	}
	for _, p := range m.Recent {
		s.Recent = append(s.Recent, pipeline.Point{Time: d.time(m.Time + int64(p[0])), Actual: bounded(p[1]), Forecast: bandOf(p[2:])})
	}
	return s
}

// namedRow splits an array of a name and then numbers.
func (d *jsonDecoder) namedRow(row []any) (name string, numbers []float64) {
	name, valid := row[0].(string)
	for _, value := range row[1:] {
		number, isNumber := value.(float64)
		numbers, valid = append(numbers, number), valid && isNumber
	}
	if !valid {
		d.err = errors.New("an estimate or outlook is not a name followed by numbers")
	}
	return d.name(name), numbers
}

func (d *jsonDecoder) name(text string) string {
	if len(text) > pipeline.MaxNameBytes {
		d.err = longName(text)
	}
	return text
}

// time converts microseconds to nanoseconds.
func (d *jsonDecoder) time(micros int64) int64 {
	if micros > math.MaxInt64/1000 || micros < math.MinInt64/1000 {
		d.err = errors.New("time out of range")
	}
	return micros * 1e3
}

func seconds(x float64) time.Duration {
	return time.Duration(math.Round(min(max(x, 0), century.Seconds()) * 1e9))
}

func bounded(x float64) float64 { return min(max(x, -maxNumber), maxNumber) }

func bandOf(n []float64) pipeline.Band {
	return pipeline.Band{Value: bounded(n[0]), Lower: bounded(n[1]), Upper: bounded(n[2])}
}

func accuracyOf(n []float64) pipeline.Accuracy {
	return pipeline.Accuracy{Count: int64(n[0]), Error: bounded(n[1]), Baseline: bounded(n[2]), Coverage: bounded(n[3])}
}
