package view

import (
	"maps"
	"slices"
	"time"

	"loadcast/pipeline"
)

// calibration gives the share of scored steps beyond each quantile: ideally 0.1, 0.1 and 0.05.
type calibration struct {
	LeadSeconds float64 `json:"lead_seconds"`
	Count       int64   `json:"count"`
	Below       float64 `json:"below_q10"`
	Above       float64 `json:"above_q90"`
	PeakAbove   float64 `json:"peak_above_q95"`
}

// leadAccuracy scores a series' curves at one range of lead time. Losses are mean pinball losses, in the series' unit.
type leadAccuracy struct {
	calibration
	Loss         float64  `json:"loss"`
	Baseline     float64  `json:"baseline_loss"`
	Skill        *float64 `json:"skill,omitempty"`
	PeakLoss     float64  `json:"peak_loss"`
	PeakBaseline float64  `json:"peak_baseline_loss"`
	PeakSkill    *float64 `json:"peak_skill,omitempty"`
}

// pooledLead sums up many series at one range of lead time.
type pooledLead struct {
	calibration
	Series    int      `json:"series"`
	Skill     *float64 `json:"median_skill,omitempty"`
	PeakSkill *float64 `json:"median_peak_skill,omitempty"`
}

// leadScores returns those that have a scored step.
func (s *series) leadScores() []pipeline.LeadScore {
	if s.ahead == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.ahead.Scores), func(l pipeline.LeadScore) bool { return l.Count <= 0 })
}

func calibrationOf(l *pipeline.LeadScore) calibration {
	share := func(n int64) float64 { return round(float64(n) / float64(l.Count)) }
	return calibration{l.Lead.Seconds(), l.Count, share(l.Below), share(l.Above), share(l.PeakAbove)}
}

// leadErrors returns the losses of the mean and of the peak, for one step and one quantile.
func leadErrors(l *pipeline.LeadScore) (mean, peak pipeline.Accuracy) {
	n := float64(l.Count)
	return pipeline.Accuracy{Count: l.Count, Error: l.Loss / (3 * n), Baseline: l.Baseline / (3 * n)},
		pipeline.Accuracy{Count: l.Count, Error: l.PeakLoss / n, Baseline: l.PeakBaseline / n}
}

func (s *series) leads() (rows []leadAccuracy) {
	for _, l := range s.leadScores() {
		mean, peak := leadErrors(&l)
		rows = append(rows, leadAccuracy{
			calibrationOf(&l), round(mean.Error), round(mean.Baseline), scoreOf(&mean).Skill,
			round(peak.Error), round(peak.Baseline), scoreOf(&peak).Skill,
		})
	}
	return rows
}

// leadPools gathers the scores of many series, by lead.
type leadPools map[time.Duration]*leadPool

type leadPool struct {
	// counts has no losses, since series differ in unit.
	counts     pipeline.LeadScore
	mean, peak pool
}

func (pools leadPools) add(s *series) {
	for _, l := range s.leadScores() {
		p := pools[l.Lead]
		if p == nil {
			p = &leadPool{counts: pipeline.LeadScore{Lead: l.Lead}}
			pools[l.Lead] = p
		}
		p.counts.Count += l.Count
		p.counts.Below += l.Below
		p.counts.Above += l.Above
		p.counts.PeakAbove += l.PeakAbove
		mean, peak := leadErrors(&l)
		p.mean.add(&mean)
		p.peak.add(&peak)
	}
}

func (pools leadPools) summary() (rows []pooledLead) {
	for _, lead := range slices.Sorted(maps.Keys(pools)) {
		p := pools[lead]
		rows = append(rows, pooledLead{calibrationOf(&p.counts), p.mean.series, p.mean.score().Skill, p.peak.score().Skill})
	}
	return rows
}
