package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"loadcast/internal/ranking"
)

// Steerer keeps a cluster's weights in step with the forecasts. It is not safe for concurrent use.
type Steerer struct {
	Cluster Cluster
	// Rank returns the forecasts of all hosts. If there are none, its error says why, and the answer is nil only if the
	// server gave none. Restore and PlanRestore do not call it.
	Rank func(context.Context) (*ranking.Answer, error)
	Log  *slog.Logger

	known forecasts
	// trouble is why the last round got no forecasts, so that a lasting cause is logged once.
	trouble error
}

// Run steers at once and then at each interval. When the context ends, it restores the site's weights. It gives up only
// if the first round fails at Slurm, as it does without scontrol or the right to use it.
func (s *Steerer) Run(ctx context.Context, interval time.Duration) error {
	if err := s.round(ctx, time.Now()); err != nil {
		if again := s.Restore(); again != nil && again.Error() != err.Error() {
			return errors.Join(err, again)
		}
		return err
	}
	for {
		select {
		case <-ctx.Done():
			if err := s.Restore(); err != nil {
				return fmt.Errorf("%w; run `loadcast slurm restore` to bring back the site's weights", err)
			}
			return nil
		case now := <-time.After(interval):
			if err := s.round(ctx, now); err != nil {
				s.Log.Error("weights were not updated; trying again", "in", interval, "error", err)
			}
		}
	}
}

// round reads the live weights each time, and last, so that it builds on whatever anyone else has set.
func (s *Steerer) round(ctx context.Context, now time.Time) error {
	answer, trouble := s.Rank(ctx)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // a stop has cut the request short
	}
	if answer != nil {
		s.known = newForecasts(answer, now)
	}
	s.known.expire(now) // an earlier answer bridges a short outage
	nodes, err := s.Cluster.Nodes()
	if err != nil {
		return err
	}
	targets, unsteerable := plan(nodes, s.known)
	if trouble == nil && unsteerable == nil && countKnown(targets) == 0 {
		trouble = errNoMatch
	}
	s.report(trouble)
	return errors.Join(unsteerable, s.apply(targets))
}

var errNoMatch = errors.New("no host with a fresh forecast has the NodeName or NodeHostName of a node")

func (s *Steerer) report(trouble error) {
	switch {
	case fmt.Sprint(trouble) == fmt.Sprint(s.trouble):
	case trouble == nil:
		s.Log.Info("forecasts are back")
	default:
		s.Log.Warn("no new forecasts; without fresh ones, nodes have the site's weights", "cause", trouble)
	}
	s.trouble = trouble
}

// apply sets the nodes that must change, one weight at a time. Steering raises the heaviest first and restoring lowers
// the lightest first, so that the site's order also holds between two updates, and if the rest never happen.
func (s *Steerer) apply(targets []Target) error {
	nodes, changed := map[uint32][]string{}, 0
	for _, t := range targets {
		if t.Want != t.Weight {
			nodes[t.Want] = append(nodes[t.Want], t.Name)
			changed++
		}
	}
	weights, known := slices.Sorted(maps.Keys(nodes)), countKnown(targets)
	if known > 0 {
		slices.Reverse(weights)
	}
	for _, weight := range weights {
		if err := s.Cluster.SetWeight(nodes[weight], weight); err != nil {
			return err
		}
	}
	switch {
	case changed == 0:
	case known == 0:
		s.Log.Info("restored the site's weights", "changed", changed)
	default:
		s.Log.Info("steered weights", "changed", changed, "nodes", len(targets), "unknown", len(targets)-known)
	}
	return nil
}

// Restore gives every steered node the site's weight, whichever process steered it.
func (s *Steerer) Restore() error {
	targets, err := s.PlanRestore()
	if err != nil {
		return err
	}
	return s.apply(targets)
}

// PlanRestore returns what Restore would do.
func (s *Steerer) PlanRestore() ([]Target, error) {
	nodes, err := s.Cluster.Nodes()
	return siteTargets(nodes), err
}

// Plan returns what a round would do, or why it would not steer.
func (s *Steerer) Plan(ctx context.Context) ([]Target, error) {
	answer, err := s.Rank(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := s.Cluster.Nodes()
	if err != nil {
		return nil, err
	}
	targets, err := plan(nodes, newForecasts(answer, time.Time{}))
	if err == nil && countKnown(targets) == 0 {
		err = errNoMatch
	}
	return targets, err
}

// WriteTable prints a plan, with a dash for an unknown forecast and for a weight that stays.
func WriteTable(w io.Writer, targets []Target) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tOF CAPACITY\tSITE'S WEIGHT\tWEIGHT\tNEW WEIGHT")
	for _, t := range targets {
		share, want := "-", "-"
		if t.Share != nil {
			share = fmt.Sprintf("%.0f%%", 100**t.Share)
		}
		if t.Want != t.Weight {
			want = fmt.Sprint(t.Want)
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\n", t.Name, share, t.Site, t.Weight, want)
	}
	return table.Flush()
}
