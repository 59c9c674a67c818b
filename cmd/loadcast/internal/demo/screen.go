package demo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"loadcast/cmd/loadcast/internal/units"
	"loadcast/internal/progress"
	"loadcast/pipeline"
	"loadcast/sources/simulate"
)

// screen shows a few series live: the disturbed host's load, this machine's, and one series of each other measure.
// Below them is the cluster's coming day. It watches both the hosts and the groups.
type screen struct {
	out       io.Writer
	terminal  bool
	start     int64
	disturbed string
	learned   chan struct{} // closed once the history has been processed

	mu      sync.Mutex
	current bool // some host has reached the present
	once    sync.Once
	header  string
	hints   string
	// day describes the cluster's coming day, once its look-ahead is up to date.
	day    bytes.Buffer
	rows   map[rowName]row
	alerts map[string][]pipeline.Alert // by host, since the start; those of the severity info only for the disturbed one
}

type rowName struct {
	kind    pipeline.Kind
	measure string
	local   bool
}

type row struct {
	id       pipeline.Series
	point    pipeline.Point
	accuracy pipeline.Accuracy
}

func newScreen(out io.Writer, start time.Time, disturbed string) *screen {
	return &screen{
		out: out, terminal: progress.IsTerminal(out), start: start.UnixNano(), disturbed: disturbed,
		learned: make(chan struct{}), rows: map[rowName]row{}, alerts: map[string][]pipeline.Alert{},
	}
}

func (s *screen) Watch(summary *pipeline.Summary, _ bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.alerts[summary.Host] = slices.DeleteFunc(slices.Clone(summary.Alerts), func(a pipeline.Alert) bool {
		return a.Start < s.start || a.Rule.Severity() == pipeline.Info && a.Host != s.disturbed
	})
	if summary.Group {
		s.watchGroup(summary)
		return
	}
	s.current = s.current || summary.Time >= s.start
	for i := range summary.Series {
		series := &summary.Series[i]
		name := rowName{series.Kind, series.Measure, summary.Host == localHost}
		shown, taken := s.rows[name]
		if len(series.Recent) > 0 && (!taken || shown.id == series.Series || summary.Host == s.disturbed) {
			s.rows[name] = row{series.Series, series.Recent[len(series.Recent)-1], series.Accuracy}
		}
	}
}

func (s *screen) watchGroup(summary *pipeline.Summary) {
	const renewed = int64(10 * time.Minute) // a look-ahead is never this old, once the history has been learned
	for i := range summary.Series {
		series := &summary.Series[i]
		if series.Host == pipeline.Cluster && series.Measure == "load" && series.LookAhead != nil && series.LookAhead.Time > s.start-renewed {
			s.day.Reset()
			describeDay(&s.day, series)
		}
	}
}

func (s *screen) Sync(bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current && s.day.Len() > 0 {
		s.once.Do(func() { close(s.learned) })
	}
}

func (s *screen) Close() {}

func (s *screen) introduce(url, destination string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.header = fmt.Sprintf("loadcast demo: %d simulated hosts with %d weeks of simulated history, and this machine\n"+
		"Dashboard: %s\nPoints:    %s\n%s and four more hosts soon turn erratic, which pages about a minute later. Ctrl-C stops the demo.\n",
		hosts, weeks, url, destination, s.disturbed)
	s.hints = fmt.Sprintf("\nTry: loadcast rank --url %[1]s --by peak --duration 8h\n"+
		"     curl '%[1]s/api/v1/curve?host=@cluster&ahead=72h&step=6h'\n"+
		"     curl '%[1]s/api/v1/quietest?host=@batch&duration=3h'\n", url)
	fmt.Fprint(s.out, s.header)
}

// show draws the table until ctx ends, or for the given length after the history has been learned.
func (s *screen) show(ctx context.Context, length time.Duration) {
	select {
	case <-s.learned:
	case <-ctx.Done():
		return
	}
	if length > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, length)
		defer cancel()
	}
	pause := simulate.Step
	if s.terminal {
		pause = time.Second
	}
	for {
		_, _ = s.out.Write(s.draw()) // a closed pipe need not stop the forecasts
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (s *screen) draw() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	var page bytes.Buffer
	if s.terminal {
		page.WriteString("\x1b[H\x1b[J" + s.header) // home, then erase
	}
	table := tabwriter.NewWriter(&page, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nKIND\tSERIES\tFORECAST\tINTERVAL\tACTUAL\tRESIDUAL\tERROR*")
	for _, r := range slices.SortedFunc(maps.Values(s.rows), func(a, b row) int {
		return cmp.Or(cmp.Compare(a.id.Kind, b.id.Kind), cmp.Compare(a.id.Host, b.id.Host), cmp.Compare(a.id.Measure, b.id.Measure))
	}) {
		f, relative := r.point.Forecast, "-"
		if r.accuracy.Baseline > 0 {
			relative = fmt.Sprintf("%.2f", r.accuracy.Error/r.accuracy.Baseline)
		}
		spell := units.Format(pipeline.Describe(r.id.Kind, r.id.Measure).Unit)
		fmt.Fprintf(table, "%s\t%s %s\t%s\t%s to %s\t%s\t%s\t%s\n", r.id.Kind, r.id.Host, strings.TrimSpace(r.id.Measure+" "+r.id.Device),
			spell(f.Value), spell(f.Lower), spell(f.Upper), spell(r.point.Actual), spell(r.point.Actual-f.Value), relative)
	}
	_ = table.Flush() // a buffer takes every write
	page.WriteString("* recent error over that of repeating the last value; lower is better\n")
	page.Write(s.day.Bytes())
	page.WriteString(s.hints)
	s.drawAlerts(&page)
	return page.Bytes()
}

func (s *screen) drawAlerts(page io.Writer) {
	const shown = 5
	alerts := slices.Concat(slices.Collect(maps.Values(s.alerts))...)
	slices.SortFunc(alerts, func(a, b pipeline.Alert) int {
		return cmp.Or(cmp.Compare(a.Rule.Severity(), b.Rule.Severity()), cmp.Compare(a.Start, b.Start), cmp.Compare(a.Rule, b.Rule))
	})
	for _, a := range alerts[max(len(alerts)-shown, 0):] {
		at, state := a.Change()
		fmt.Fprintf(page, "%s %s %s: %s on %s: %s\n", time.Unix(0, at).Format(time.TimeOnly), a.Rule.Severity(), state, a.Rule, a.Host, a.Describe())
	}
}
