package backtest

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"loadcast/operators/internal/idle"
	"loadcast/pipeline"
)

const (
	// groupedPeriods is how many of a GPU's first idle periods make its groups.
	groupedPeriods = 4096
	// showcases is the number of series per board that are looked at closely.
	showcases = 3
)

// hostKind names the targets that are split together.
type hostKind struct {
	host string
	kind pipeline.Kind
}

// boardKey names the series whose errors share a unit, and so a leaderboard.
type boardKey struct {
	kind    pipeline.Kind
	measure string
}

// plan is what the first pass finds out. The second only reads it.
type plan struct {
	split   float64
	targets map[hostKind]int64
	series  map[pipeline.Series]int64 // the number of targets
	groups  map[pipeline.Series]idle.Groups
	// shown holds the series with the most targets, in that order.
	shown map[boardKey][]pipeline.Series
}

// unscored returns how many of a host's targets come before the split.
func (p *plan) unscored(key hostKind) int64 { return int64(p.split * float64(p.targets[key])) }

// seriesOf returns the series of a result. A host's requests are one series, whatever their files.
func seriesOf(r *pipeline.Result) pipeline.Series {
	if r.Kind == pipeline.IO {
		return pipeline.Series{Kind: r.Kind, Host: r.Host}
	}
	return r.Series
}

// countTargets is the first pass.
func countTargets(source Source, o *Options) (*plan, error) {
	p := &plan{
		split: o.Split, targets: map[hostKind]int64{}, series: map[pipeline.Series]int64{},
		groups: map[pipeline.Series]idle.Groups{}, shown: map[boardKey][]pipeline.Series{},
	}
	idleLengths := map[pipeline.Series][]float64{}
	var mutex sync.Mutex
	count := func(out *pipeline.Output) {
		mutex.Lock()
		defer mutex.Unlock()
		for i := range out.Results {
			if r := &out.Results[i]; r.HasForecast {
				p.series[seriesOf(r)]++
				if r.Kind == pipeline.GPUIdle && len(idleLengths[r.Series]) < groupedPeriods {
					idleLengths[r.Series] = append(idleLengths[r.Series], r.Actual)
				}
			}
		}
		for i := 0; o.Dropped != nil && i < len(out.Drops); i++ {
			o.Dropped(&out.Drops[i])
		}
	}
	start := func(pipeline.EventKind) []worker {
		engine, out := o.engine(baseline, false), new(pipeline.Output)
		learn := observer(func(e *pipeline.Event) { engine.Process(e, out) }, func() { engine.Finish(out) })
		return []worker{func(events []pipeline.Event, final bool) {
			learn(events, final)
			count(out)
			out.Reset()
		}}
	}
	if err := feed(source, o.Each, start); err != nil {
		return nil, err
	}

	for id, n := range p.series {
		p.targets[hostKind{id.Host, id.Kind}] += n
	}
	for id, lengths := range idleLengths {
		p.groups[id] = idle.NewGroups(lengths)
	}
	for _, id := range slices.SortedFunc(maps.Keys(p.series), func(a, b pipeline.Series) int {
		return cmp.Or(cmp.Compare(p.series[b], p.series[a]), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Device, b.Device))
	}) {
		if key := (boardKey{id.Kind, id.Measure}); len(p.shown[key]) < showcases {
			p.shown[key] = append(p.shown[key], id)
		}
	}
	return p, nil
}
