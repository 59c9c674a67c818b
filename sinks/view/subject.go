package view

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"loadcast/internal/lookahead"
	"loadcast/pipeline"
)

// subject is one series that a request looks ahead for, copied out of the view.
type subject struct {
	AsOf time.Time `json:"as_of"`
	identity
	freshness
	// HistoryTime is that of the newest sample that the look-ahead knows.
	HistoryTime time.Time `json:"history_time"`
	Unit        string    `json:"unit,omitempty"`
	Capacity    float64   `json:"capacity,omitempty"`

	// silent says that the series itself is stale, and not only its look-ahead.
	silent bool
	// next is when the next sample is due. Forecasts start there.
	next    int64
	bounds  pipeline.Bounds
	history *lookahead.History
	zone    *time.Location
}

// subject finds the series that the parameters name. It is called after the route has read all others.
func (q *query) subject(v *View) (*subject, error) {
	q.require("host")
	name, device := q.text("host"), q.text("device")
	var wanted filter
	if q.text("kind") != "" {
		wanted.kinds = q.kinds()
	}
	if measure := q.text("measure"); measure != "" {
		wanted.measures = []string{measure}
	}
	var found *subject
	var packed []byte
	var refusal error
	err := q.read(v, func(c *cluster) {
		h := c.host(name)
		if h == nil {
			refusal = fail(http.StatusNotFound, "no host or group %q is known; /api/v1/groups lists the groups, which begin a few samples after their hosts", name)
			return
		}
		var s *series
		if s, refusal = h.choose(&wanted, device); refusal != nil {
			return
		}
		if s.ahead == nil {
			refusal = fail(http.StatusServiceUnavailable, "the look-ahead of %s on %q has not arrived yet; it comes with the sixth sample, and then every few minutes", s.selector(), name)
			return
		}
		packed, found = s.ahead.History, &subject{
			AsOf: utc(c.asOf), identity: identity(s.Series), freshness: c.freshness(h, s), HistoryTime: utc(s.ahead.Time),
			Unit: s.Unit, Capacity: h.fullScale(s), next: s.Time + int64(min(s.Step, lookahead.MaxAhead)), bounds: s.Bounds,
		}
		found.silent, found.Stale = found.Stale, found.Stale || s.outdated
	})
	if err = cmp.Or(err, refusal); err != nil {
		return nil, err
	}
	if found.history, found.zone, err = lookahead.Unpack(packed); err != nil {
		return nil, fail(http.StatusServiceUnavailable, "%v; is this server of the same release as the workers?", err)
	}
	found.next = max(found.next, found.history.Next())
	return found, nil
}

// choose returns the one sampled series that is wanted. Of several it takes the host's load, or else the only one that
// has no device.
func (h *host) choose(wanted *filter, device string) (*series, error) {
	var all, matching, whole []*series
	for i := range h.series {
		s := &h.series[i]
		if pipeline.Describe(s.Kind, s.Measure).Family != pipeline.Sampled {
			continue
		}
		if all = append(all, s); wanted.allows(s.Series) && (device == "" || device == s.Device) {
			if matching = append(matching, s); s.Device == "" {
				whole = append(whole, s)
			}
		}
	}
	switch {
	case len(matching) == 1:
		return matching[0], nil
	case slices.Contains(matching, h.load.series):
		return h.load.series, nil
	case len(whole) == 1:
		return whole[0], nil
	case len(all) == 0:
		return nil, fail(http.StatusNotFound, "%q has no sampled series; requests and idle periods have no curves", h.name)
	case len(matching) == 0:
		return nil, fail(http.StatusNotFound, "%q has no such sampled series; it has %s", h.name, selectors(all))
	}
	return nil, fail(http.StatusBadRequest, "%q has %d such series; choose among %s", h.name, len(matching), selectors(matching))
}

// selector spells the parameters that choose the series on its host.
func (s *series) selector() string {
	text := "kind=" + s.Kind.String()
	if s.Measure != "" {
		text += "&measure=" + s.Measure
	}
	if s.Device != "" {
		text += "&device=" + s.Device
	}
	return text
}

func selectors(all []*series) string {
	const most = 10
	var texts []string
	for _, s := range all[:min(len(all), most)] {
		texts = append(texts, s.selector())
	}
	if len(all) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(all)-most))
	}
	return strings.Join(texts, ", ")
}
