package feed

import (
	"encoding/base64"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"loadcast/internal/decimal"
	"loadcast/pipeline"
)

// appendJSON spells a summary in version 1, and wraps the message that it was read from. To an older reader a group
// looks like an expired host. A host that does not fit loses its last series.
//
// With the JSON library's Marshal in its place, a live worker takes 13 to 17% more CPU time.
func appendJSON(b []byte, s *pipeline.Summary, binary []byte) []byte {
	alerts, series := s.Alerts, s.Series
	if s.Group {
		alerts, series = nil, nil
	}
	for {
		w := jsonWriter(append(base64.StdEncoding.AppendEncode(append(b, wrapperStart...), binary), `",`...))
		w.text(`"host":`, s.Host)
		w.integer(`"time":`, s.Time/1e3)
		if s.Epoch != 0 {
			w.integer(`"epoch":`, s.Epoch)
		}
		w.optionalNumber(`"capacity":`, s.Capacity)
		w.optionalList(`"alerts":[`, len(alerts), func(i int) { w.alert(&alerts[i]) })
		w.open(`"series":[`)
		for i := range series {
			w.series(&series[i])
		}
		w.close(']')
		if w.close('}'); len(w)-len(b) <= maxMessageBytes || len(series)+len(alerts) == 0 {
			return w[:len(w)-1]
		}
		alerts, series = alerts[:len(alerts)*3/4], series[:len(series)*3/4]
	}
}

// jsonWriter is JSON text in which every value is followed by a comma. A key is given with its quotes and colon.
type jsonWriter []byte

func (w *jsonWriter) alert(a *pipeline.Alert) {
	if a.Kind == pipeline.Metric {
		return
	}
	w.identity(&a.Series)
	w.text(`"rule":`, string(a.Rule))
	w.integer(`"start":`, a.Start/1e3)
	if a.End/1e3 != 0 {
		w.integer(`"end":`, a.End/1e3)
	}
	w.numbers(`"value":`, a.Value)
	w.numbers(`"limit":`, a.Limit)
	w.close('}')
}

func (w *jsonWriter) series(s *pipeline.SeriesSummary) {
	if s.Kind == pipeline.Metric {
		return
	}
	w.identity(&s.Series)
	w.text(`"model":`, s.Model)
	w.optionalText(`"leader":`, s.Leader)
	w.integer(`"time":`, s.Time/1e3)
	w.optionalNumber(`"step":`, s.Step.Seconds())
	if s.Warm {
		w.open(`"warm":true,`)
	}
	w.numbers(`"last":`, s.Last)
	if s.Next != (pipeline.Band{}) {
		w.open(`"next":[`)
		w.endWithBand(s.Next)
	}
	if s.Accuracy != (pipeline.Accuracy{}) {
		w.open(`"accuracy":[`)
		w.endWithAccuracy(&s.Accuracy)
	}
	if s.Idle.Active {
		w.integer(`"idle":{"since":`, s.Idle.Since/1e3)
		w.numbers(`"survival":[`, s.Idle.Survival[:]...)
		w.close(']')
		w.close('}')
	}
	w.optionalList(`"horizons":[`, len(s.Horizons), func(i int) {
		w.numbers("[", s.Horizons[i].Span.Seconds())
		w.endWithBand(s.Horizons[i].Band)
	})
	w.optionalList(`"estimates":[`, len(s.Estimates), func(i int) {
		e := &s.Estimates[i]
		w.text("[", e.Op.String())
		w.integer("", e.Size)
		w.integer("", e.Count)
		w.endWithBand(e.Band)
	})
	w.optionalList(`"outlooks":[`, len(s.Outlooks), func(i int) {
		w.text("[", s.Outlooks[i].Name)
		w.endWithAccuracy(&s.Outlooks[i].Accuracy)
	})
	w.optionalList(`"recent":[`, len(s.Recent), func(i int) {
		p := &s.Recent[i]
		w.integer("[", p.Time/1e3-s.Time/1e3)
		w.numbers("", p.Actual)
		w.endWithBand(p.Forecast)
	})
	w.close('}')
}

// identity begins the object of a series or an alert.
func (w *jsonWriter) identity(id *pipeline.Series) {
	w.text(`{"kind":`, id.Kind.String())
	w.optionalText(`"device":`, id.Device)
	w.optionalText(`"measure":`, id.Measure)
}

func (w *jsonWriter) endWithBand(b pipeline.Band) {
	w.numbers("", b.Value, b.Lower, b.Upper)
	w.close(']')
}

func (w *jsonWriter) endWithAccuracy(a *pipeline.Accuracy) {
	w.integer("", a.Count)
	w.numbers("", a.Error, a.Baseline, a.Coverage)
	w.close(']')
}

func (w *jsonWriter) open(text string) { *w = append(*w, text...) }

func (w *jsonWriter) close(bracket byte) {
	if last := len(*w) - 1; (*w)[last] == ',' {
		*w = (*w)[:last]
	}
	*w = append(*w, bracket, ',')
}

func (w *jsonWriter) text(key, text string) {
	quoted, _ := jsontext.AppendQuote(append(*w, key...), text) // it replaces what is not UTF-8
	*w = append(quoted, ',')
}

func (w *jsonWriter) integer(key string, n int64) {
	*w = append(strconv.AppendInt(append(*w, key...), n, 10), ',')
}

func (w *jsonWriter) numbers(key string, numbers ...float64) {
	w.open(key)
	for _, x := range numbers {
		*w = append(decimal.Append(*w, round(x)), ',')
	}
}

func (w *jsonWriter) optionalText(key, text string) {
	if text != "" {
		w.text(key, text)
	}
}

func (w *jsonWriter) optionalNumber(key string, x float64) {
	if x != 0 {
		w.numbers(key, x)
	}
}

func (w *jsonWriter) optionalList(key string, length int, element func(i int)) {
	if length > 0 {
		w.open(key)
		for i := range length {
			element(i)
		}
		w.close(']')
	}
}

// round keeps six significant digits, or the nearest whole number if that has more. The size of x is at most maxNumber.
func round(x float64) float64 {
	if !(math.Abs(x) >= 1/maxNumber) {
		return 0
	}
	scale := 1.0
	for math.Abs(x)*scale < 1e5 {
		scale *= 10
	}
	return math.Round(x*scale) / scale
}
