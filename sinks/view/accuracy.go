package view

import (
	"maps"
	"slices"

	"loadcast/pipeline"
)

type accuracyList struct {
	envelope
	Kinds  []kindAccuracy   `json:"kinds"`
	Series []seriesAccuracy `json:"series"`
}

// score has only its count until a forecast has been scored.
type score struct {
	Count    int64    `json:"count"`
	Error    *float64 `json:"error,omitempty"`
	Baseline *float64 `json:"baseline_error,omitempty"`
	Skill    *float64 `json:"skill,omitempty"`
	Coverage *float64 `json:"coverage,omitempty"`
}

type seriesAccuracy struct {
	identity
	freshness
	Model    string           `json:"model"`
	Leader   string           `json:"leader,omitempty"`
	Accuracy score            `json:"accuracy"`
	Outlooks map[string]score `json:"outlooks,omitempty"`
	Leads    []leadAccuracy   `json:"leads,omitempty"`
}

// kindAccuracy sums up the fresh series of one kind.
type kindAccuracy struct {
	Kind pipeline.Kind `json:"kind"`
	pooledScore
	Leaders  map[string]int         `json:"leaders"`
	Outlooks map[string]pooledScore `json:"outlooks"`
	Leads    []pooledLead           `json:"leads,omitempty"`
}

// pooledScore takes the median skill, since series differ in unit and one flat series can have any ratio.
type pooledScore struct {
	Series   int      `json:"series"`
	Skill    *float64 `json:"median_skill,omitempty"`
	Coverage *float64 `json:"mean_coverage,omitempty"`
}

// chanceOutlook scores a probability, which has no interval to cover anything.
const chanceOutlook = "idle_chance"

func scoreOf(a *pipeline.Accuracy) score {
	if a.Count == 0 {
		return score{}
	}
	scored := score{Count: a.Count, Error: new(a.Error), Baseline: new(a.Baseline), Coverage: new(a.Coverage)}
	if skill, known := skill(a); known {
		scored.Skill = new(round(skill))
	}
	return scored
}

func (v *View) accuracy(q *query) (any, error) {
	selected := q.selection()
	list := &accuracyList{envelope: envelope{Complete: v.config.Loaded()}, Series: []seriesAccuracy{}}
	pools := kindPools{}
	err := q.read(v, func(c *cluster) {
		list.AsOf = utc(c.asOf)
		for h, s := range selected.all(c) {
			if !c.stale(h, s) {
				pools.add(s)
				pools[s.Kind].leads.add(s)
			}
		}
		list.NextCursor = selected.page(c, func(h *host, s *series) {
			row := seriesAccuracy{identity(s.Series), c.freshness(h, s), s.Model, s.Leader, scoreOf(&s.Accuracy), map[string]score{}, s.leads()}
			for _, outlook := range s.Outlooks {
				scored := scoreOf(&outlook.Accuracy)
				if outlook.Name == chanceOutlook {
					scored.Coverage = nil
				}
				row.Outlooks[outlook.Name] = scored
			}
			list.Series = append(list.Series, row)
		})
	})
	list.Kinds = pools.summary()
	return list, err
}

type kindPools map[pipeline.Kind]*kindPool

type kindPool struct {
	oneStep  pool
	leaders  map[string]int
	outlooks map[string]*pool
	// leads is empty unless the caller adds to it.
	leads leadPools
}

type pool struct {
	series   int
	skills   []float64
	coverage float64
}

func (pools kindPools) add(s *series) {
	kind := pools[s.Kind]
	if kind == nil {
		kind = &kindPool{leaders: map[string]int{}, outlooks: map[string]*pool{}, leads: leadPools{}}
		pools[s.Kind] = kind
	}
	kind.oneStep.add(&s.Accuracy)
	if s.Leader != "" {
		kind.leaders[s.Leader]++
	}
	for i := range s.Outlooks {
		outlook := &s.Outlooks[i]
		if kind.outlooks[outlook.Name] == nil {
			kind.outlooks[outlook.Name] = new(pool)
		}
		kind.outlooks[outlook.Name].add(&outlook.Accuracy)
	}
}

func (pools kindPools) summary() []kindAccuracy {
	kinds := []kindAccuracy{}
	for _, kind := range slices.Sorted(maps.Keys(pools)) {
		row := kindAccuracy{kind, pools[kind].oneStep.score(), pools[kind].leaders, map[string]pooledScore{}, pools[kind].leads.summary()}
		for name, outlook := range pools[kind].outlooks {
			pooled := outlook.score()
			if name == chanceOutlook {
				pooled.Coverage = nil
			}
			row.Outlooks[name] = pooled
		}
		kinds = append(kinds, row)
	}
	return kinds
}

func (p *pool) add(a *pipeline.Accuracy) {
	if a.Count == 0 {
		return
	}
	p.series++
	p.coverage += a.Coverage
	if skill, known := skill(a); known {
		p.skills = append(p.skills, skill)
	}
}

func (p *pool) score() pooledScore {
	pooled := pooledScore{Series: p.series}
	if p.series > 0 {
		pooled.Coverage = new(round(p.coverage / float64(p.series)))
	}
	if n := len(p.skills); n > 0 {
		slices.Sort(p.skills)
		pooled.Skill = new(round((p.skills[(n-1)/2] + p.skills[n/2]) / 2))
	}
	return pooled
}

// skill is 1 - error/baseline: 0 is no better than the baseline, and 1 is perfect. It is unknown until the
// baseline has erred.
func skill(a *pipeline.Accuracy) (skill float64, known bool) {
	if a.Count == 0 || a.Baseline <= a.Error/1e100 {
		return 0, false
	}
	return 1 - a.Error/a.Baseline, true
}
