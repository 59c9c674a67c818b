package view

import (
	"cmp"
	"slices"

	"loadcast/pipeline"
)

// accuracyPage lists the fresh series that have been scored, the worst forecast first.
type accuracyPage struct {
	status
	listing[scoreRow]
	// Kinds sums up what the search finds, whichever kind is listed.
	Kinds []kindAccuracy `json:"kinds"`
}

type scoreRow struct {
	identity
	freshness
	score
	Unit       string    `json:"unit"`
	Leader     string    `json:"leader"`
	CurveSkill *float64  `json:"curve_skill"`
	Spark      []float64 `json:"spark"`
}

// seriesOrders gives the key of each sortable column.
var seriesOrders = map[string]func(*series) (key float64, known bool){
	"skill":    func(s *series) (float64, bool) { return skill(&s.Accuracy) },
	"coverage": func(s *series) (float64, bool) { return s.Accuracy.Coverage, true },
	"error":    func(s *series) (float64, bool) { return s.Accuracy.Error, true },
	"curves":   curveSkill,
}

// curveSkill is the skill of the hourly means of a series' curves, over all leads.
func curveSkill(s *series) (float64, bool) {
	var all pipeline.Accuracy
	for _, l := range s.leadScores() {
		all.Count, all.Error, all.Baseline = all.Count+l.Count, all.Error+l.Loss, all.Baseline+l.Baseline
	}
	return skill(&all)
}

func (v *View) accuracyPage(q *query) (any, error) {
	p := new(accuracyPage)
	wanted, kinds, offset := q.search(), q.kinds(), q.offset()
	key, descending := seriesOrders[q.choice("sort", "skill", "coverage", "error", "curves")], q.choice("order", "up", "down") == "down"
	pools := kindPools{}
	err := v.readPage(q, &p.status, func(c *cluster) {
		var found []*series
		for _, h := range c.machines(wanted.within) {
			for i := range h.series {
				s := &h.series[i]
				if s.Accuracy.Count == 0 || c.stale(h, s) || !wanted.matches(c, h, s.Kind.String(), s.Measure, s.Device) {
					continue
				}
				if pools.add(s); len(kinds) == 0 || slices.Contains(kinds, s.Kind) {
					found = append(found, s)
				}
			}
		}
		sortBy(found, key, descending)
		p.listing = listPage(found, offset, func(s *series) scoreRow {
			row := scoreRow{identity(s.Series), c.freshness(c.byName[s.Host], s), scoreOf(&s.Accuracy), s.Unit, cmp.Or(s.Leader, s.Model), nil, spark(s)}
			if skill, known := curveSkill(s); known {
				row.CurveSkill = new(round(skill))
			}
			return row
		})
	})
	p.Kinds = pools.summary()
	return p, err
}
