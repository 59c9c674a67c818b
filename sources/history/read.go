// Package history reads past samples from Prometheus' query API or from InfluxDB, as events in time order.
//
// It asks the database which metrics it has, and reads those that a mapping of package decode takes, one sample of each
// series per step. Every sample is one that was measured: a gap stays a gap.
//
//	names.go       which stored names the mappings take, and which of their series
//	prometheus.go  the queries, and likewise influxdb.go
//	pages.go       the period, cut into pages that fit the server's limits and ours
//	client.go      credentials, retries and the errors of HTTP
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"loadcast/internal/secure"
	"loadcast/pipeline"
	"loadcast/sources/decode"
	"loadcast/sources/internal/fields"
)

// Query says what to read.
type Query struct {
	// Prometheus and InfluxDB are addresses, of which exactly one is set.
	Prometheus, InfluxDB string
	// Database is InfluxDB's database or bucket. In 1.8 it may be database/retention-policy.
	Database string
	// The period runs from From up to To. Each series gives at most one sample per Step, which is whole seconds.
	From, To time.Time
	Step     time.Duration
	// Where holds the values that labels or tags must have, in each of which * stands for any text.
	Where map[string]string
	// Kind, if set, is the only kind of event to read: cpu, gpu, disk or metric.
	Kind string
}

// Check returns what is wrong with the query, if anything. It quotes no address, since one may hold a password.
func (q *Query) Check() error {
	if (q.Prometheus == "") == (q.InfluxDB == "") {
		return errors.New("give the address of either Prometheus or InfluxDB")
	}
	if _, err := secure.ParseURL(q.Prometheus + q.InfluxDB); err != nil {
		return fmt.Errorf("the database's address %w", err)
	}
	switch {
	case q.Step < time.Second || q.Step > 24*time.Hour || q.Step%time.Second != 0:
		return fmt.Errorf("the resolution is %v; use whole seconds, from 1s to 1d", q.Step)
	case !q.From.Before(q.To) || q.From.Unix() <= 0 || q.To.Year() >= 2200:
		return fmt.Errorf("%s is no period within the years 1970 to 2199", q.period())
	case q.Kind == pipeline.IOEvent.String():
		return errors.New("a database gives samples, and I/O requests are none; read those from a file")
	}
	for name, value := range q.Where {
		if name == "" || strings.ContainsFunc(name+value, unicode.IsControl) {
			return fmt.Errorf("the condition %q=%q is not name=value", name, value)
		}
	}
	return nil
}

func (q *Query) period() string {
	return "from " + q.From.UTC().Format(time.RFC3339) + " to " + q.To.UTC().Format(time.RFC3339)
}

// Options says how to read.
type Options struct {
	Settings
	// Input holds the mappings, and the tags that events are to carry.
	Input decode.Settings
	// Log, if set, is told what is read, of retries, and of the first sample of each metric that is refused.
	Log *slog.Logger
	// Progress, if set, is called after each page.
	Progress func(stage string, done, total int64)
}

// Counts says what became of the samples. A row is all fields of one metric at one time.
type Counts struct {
	Rows, Used int64
	Skipped    map[pipeline.Reason]int64
}

// request reads one stored metric.
type request struct {
	name string
	// fetch returns the series between two multiples of the step, in Unix nanoseconds. Calls may be concurrent.
	fetch func(ctx context.Context, from, to int64) ([]series, error)
}

// series is one field of one metric with one set of tags, under the names that the mappings know.
type series struct {
	metric, field string
	tags          map[string]string
	samples       []sample
}

type sample struct {
	time  int64
	value float64
}

// reading is one call of Read.
type reading struct {
	Query
	Options
	client  *client
	builder *fields.Builder
	counts  Counts
	// refusal is the first that is an error, and warned holds the metrics and reasons that have been logged.
	refusal error
	warned  map[[2]string]bool
	point   fields.Point
	events  []pipeline.Event
}

// Read calls yield with every event of the period, by time. The event is valid only during the call, and an error of
// yield is returned as it is. A bad sample is counted and skipped. A period with no usable sample is an error, which says
// what was looked for.
func Read(ctx context.Context, q Query, o Options, yield func(*pipeline.Event) error) (Counts, error) {
	if err := q.Check(); err != nil {
		return Counts{}, err
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	n, err := newNames(o.Input, &q)
	if err != nil {
		return Counts{}, err
	}
	c, err := newClient(&q, &o)
	if err != nil {
		return Counts{}, err
	}
	defer c.http.CloseIdleConnections()
	// find returns the requests for every stored metric that the mappings take, and the names of the others.
	find := prometheus{c}.find
	if q.InfluxDB != "" {
		find = influxDB{c}.find
	}
	requests, others, err := find(ctx, &q, n)
	if err != nil {
		return Counts{}, err
	}
	if len(requests)+len(others) == 0 {
		return Counts{}, fmt.Errorf("%s has no metric at all %s; check --from and --to against what it retains", c.name, q.period())
	}
	if len(requests) == 0 {
		return Counts{}, fmt.Errorf("%s has no metric %s that a mapping takes; it has %s; loadcast looked for %s; "+
			"add a mapping for yours under input.mappings", c.name, q.period(), some(others, 10), strings.Join(n.known(), ", "))
	}
	var found []string
	for _, request := range requests {
		found = append(found, request.name)
	}
	found = slices.Compact(found)
	o.Log.Info("reading "+c.name+" "+q.period(), "resolution", q.Step, "metrics", some(found, 30))

	r := &reading{Query: q, Options: o, client: c, builder: n.builder, warned: map[[2]string]bool{}}
	r.counts.Skipped = map[pipeline.Reason]int64{}
	err = r.eachPage(ctx, requests, func(page []series) error { return r.yieldPage(page, yield) })
	switch {
	case err != nil || r.counts.Used > 0:
	case r.refusal != nil:
		err = fmt.Errorf("%s has no usable sample %s; the first fault: %w", c.name, q.period(), r.refusal)
	default:
		err = fmt.Errorf("%s has no sample of %s%s %s", c.name, some(found, 30), q.conditions(), q.period())
	}
	return r.counts, err
}

func (q *Query) conditions() (text string) {
	for _, name := range slices.Sorted(maps.Keys(q.Where)) {
		text += fmt.Sprintf(" where %s=%q", name, q.Where[name])
	}
	return text
}

// some lists the first names.
func some(names []string, most int) string {
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", some(names[:most], most), len(names)-most)
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, strings.Join(names, ", "))
}

// yieldPage yields a page's events by time, and then by name. The fields of one metric, set of tags and time make one
// point, so that a value is read together with its capacity.
func (r *reading) yieldPage(page []series, yield func(*pipeline.Event) error) error {
	type column struct {
		*series
		identity string
		tags     []fields.Pair
	}
	type cell struct {
		sample
		column int
	}
	columns, count := make([]column, len(page)), 0
	for i := range page {
		c := column{series: &page[i], identity: page[i].metric + identity(page[i].tags)}
		for _, name := range slices.Sorted(maps.Keys(c.series.tags)) {
			c.tags = append(c.tags, fields.Pair{Name: []byte(name), Text: []byte(c.series.tags[name])})
		}
		columns[i], count = c, count+len(c.samples)
	}
	slices.SortStableFunc(columns, func(a, b column) int { return strings.Compare(a.identity, b.identity) })
	cells, from, to := make([]cell, 0, count), r.From.UnixNano(), r.To.UnixNano()
	for i := range columns {
		for _, s := range columns[i].samples {
			if from <= s.time && s.time < to {
				cells = append(cells, cell{s, i})
			}
		}
	}
	slices.SortFunc(cells, func(a, b cell) int { return cmp.Or(cmp.Compare(a.time, b.time), a.column-b.column) })

	for len(cells) > 0 {
		first, p := &columns[cells[0].column], &r.point
		*p = fields.Point{
			Metric: append(p.Metric[:0], first.metric...), Pairs: append(p.Pairs[:0], first.tags...), Tags: len(first.tags),
			Time: cells[0].time, Timed: true,
		}
		for ; len(cells) > 0 && cells[0].time == p.Time && columns[cells[0].column].identity == first.identity; cells = cells[1:] {
			p.Add([]byte(columns[cells[0].column].field), strconv.AppendFloat(nil, cells[0].value, 'g', -1, 64))
		}
		if err := r.yieldPoint(yield); err != nil {
			return err
		}
	}
	return nil
}

// identity returns a text that only equal sets of tags share.
func identity(tags map[string]string) string { return fmt.Sprintf("%q", tags) }

func (r *reading) yieldPoint(yield func(*pipeline.Event) error) error {
	events, matched, err := r.builder.Map(r.events[:0], &r.point)
	r.events, r.counts.Rows, r.counts.Used = events, r.counts.Rows+1, r.counts.Used+int64(len(events))
	if !matched {
		r.counts.Skipped[pipeline.Ignored]++
	}
	if refusal, refused := errors.AsType[*pipeline.Refusal](err); refused {
		r.counts.Skipped[refusal.Reason]++
		if key := [2]string{string(r.point.Metric), string(refusal.Reason)}; !refusal.Reason.Expected() && !r.warned[key] {
			r.warned[key], r.refusal = true, cmp.Or(r.refusal, err)
			r.Log.Warn("sample skipped; others like it are only counted", "reason", refusal.Reason, "detail", refusal.Detail,
				"at", time.Unix(0, r.point.Time).UTC().Format(time.RFC3339))
		}
	}
	for i := range events {
		if err := yield(&events[i]); err != nil {
			return err
		}
	}
	return nil
}
