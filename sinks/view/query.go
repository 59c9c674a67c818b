package view

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"loadcast/internal/lookahead"
	"loadcast/pipeline"
)

// defaultDuration is the length of a job that does not state one.
const defaultDuration = 5 * time.Minute

// query reads a request's parameters, and collects what is wrong with them.
type query struct {
	request  *http.Request
	values   url.Values
	known    []string
	problems []string
}

func newQuery(r *http.Request) *query {
	q := &query{request: r, values: url.Values{}}
	// ParseQuery refuses over 10,000 parameters at once, which is fewer than a large cluster has hosts. The limit
	// on a request's headers bounds them here.
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		values, err := url.ParseQuery(pair)
		if err != nil {
			q.problems = append(q.problems, err.Error())
			break
		}
		for name, value := range values {
			q.values[name] = append(q.values[name], value...)
		}
	}
	return q
}

// done reports every mistake, among them any parameter that nothing has asked for: a misspelt filter must not
// pass for no filter.
func (q *query) done() error {
	for _, name := range slices.Sorted(maps.Keys(q.values)) {
		if !slices.Contains(q.known, name) {
			q.problems = append(q.problems, "unknown parameter "+strconv.Quote(name)+"; use "+strings.Join(slices.Compact(q.known), ", "))
			break
		}
	}
	if len(q.problems) > 0 {
		return fail(http.StatusBadRequest, "%s", strings.Join(q.problems, ". "))
	}
	return nil
}

func (q *query) refuse(name, text, allowed string) {
	q.problems = append(q.problems, name+" is "+strconv.Quote(text)+"; use "+allowed)
}

func (q *query) note(problem error) {
	if problem != nil {
		q.problems = append(q.problems, problem.Error())
	}
}

func (q *query) require(names ...string) {
	for _, name := range names {
		if q.values.Get(name) == "" {
			q.problems = append(q.problems, name+" is required")
		}
	}
}

// list returns a parameter that may be repeated.
func (q *query) list(name string) []string {
	q.known = append(q.known, name)
	return q.values[name]
}

func (q *query) text(name string) string {
	if len(q.list(name)) > 1 {
		q.problems = append(q.problems, name+" is given more than once")
	}
	return q.values.Get(name)
}

// choice returns one of the choices, the first by default.
func (q *query) choice(name string, choices ...string) string {
	text := q.text(name)
	if slices.Contains(choices, text) {
		return text
	}
	if text != "" {
		q.refuse(name, text, strings.Join(choices, " or "))
	}
	return choices[0]
}

func (q *query) integer(name string, fallback, least, most int64) int64 {
	text := q.text(name)
	n, err := strconv.ParseInt(text, 10, 64)
	if err == nil && least <= n && n <= most {
		return n
	}
	if text != "" {
		q.refuse(name, text, "a whole number from "+strconv.FormatInt(least, 10)+" to "+strconv.FormatInt(most, 10))
	}
	return fallback
}

func (q *query) limit(fallback int64) int { return int(q.integer("limit", fallback, 1, 100_000)) }

func (q *query) duration() time.Duration {
	text := q.text("duration")
	duration, ok := parseDuration(text)
	if !ok && text != "" {
		q.refuse("duration", text, "seconds or a length such as 90s or 2h, up to a year")
	}
	return duration
}

// withinLookAhead refuses a duration for which there is no peak.
func (q *query) withinLookAhead(duration time.Duration) {
	if duration > lookahead.MaxAhead {
		q.refuse("duration", q.values.Get("duration"), "at most 168h, since peaks are forecast for seven days")
	}
}

// chance reads a probability from least to most.
func (q *query) chance(name string, fallback, least, most float64) float64 {
	text := q.text(name)
	if x, err := strconv.ParseFloat(text, 64); err == nil && least <= x && x <= most {
		return x
	}
	if text != "" {
		q.refuse(name, text, fmt.Sprintf("a number from %g to %g, such as %g", least, most, fallback))
	}
	return fallback
}

func (q *query) risk() float64 { return q.chance("risk", defaultRisk, 0.001, 0.5) }

// parseDuration reads a job's length, and returns defaultDuration if it cannot.
func parseDuration(text string) (time.Duration, bool) {
	duration, err := time.ParseDuration(text)
	if _, bare := strconv.ParseFloat(text, 64); bare == nil {
		duration, err = time.ParseDuration(text + "s")
	}
	if err != nil || duration <= 0 || duration > 366*24*time.Hour {
		return defaultDuration, false
	}
	return duration, true
}

// length reads a time that must lie within the look-ahead.
func (q *query) length(name string, fallback time.Duration) time.Duration {
	length, err := lookahead.ParseDuration(name, cmp.Or(q.text(name), fallback.String()))
	q.note(err)
	return cmp.Or(length, fallback)
}

func (q *query) quantiles() []float64 {
	levels, err := lookahead.ParseQuantiles(q.text("quantiles"))
	q.note(err)
	return levels
}

// kinds returns the kinds asked for; none means all.
func (q *query) kinds() (kinds []pipeline.Kind) {
	for _, name := range q.list("kind") {
		var kind pipeline.Kind
		q.note(kind.UnmarshalText([]byte(name)))
		kinds = append(kinds, kind)
	}
	return kinds
}

// read checks the parameters that the route has asked for, with the as_of that they all share, and then reads the
// cluster.
func (q *query) read(v *View, look func(*cluster)) error {
	rewind := q.choice("as_of", "now", "newest") == "newest"
	if err := q.done(); err != nil {
		return err
	}
	v.config.Refresh(q.list("host"))
	v.read(func(c *cluster) {
		if rewind {
			c.rewind()
		}
		look(c)
	})
	return nil
}
