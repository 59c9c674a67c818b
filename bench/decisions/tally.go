package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// blocks is the number of consecutive stretches into which the decisions are cut for a standard error.
const blocks = 20

// tally holds one policy's outcome of each decision, in time order.
type tally []float64

func (t tally) mean() float64 { return stat.Mean(t, nil) }

// minus returns the difference of the means, and its standard error. Decisions that follow one another are correlated,
// so the error comes from the sums d_b of the differences over the n_b decisions of each of B blocks:
//
//	m = Σ d_b / Σ n_b     error = sqrt(B/(B-1) Σ (d_b - m n_b)²) / Σ n_b
func (t tally) minus(other tally) (difference, standardError float64) {
	difference = t.mean() - other.mean()
	var deviations [blocks]float64
	for i := range t {
		deviations[i*blocks/len(t)] += t[i] - other[i] - difference
	}
	return difference, floats.Norm(deviations[:], 2) * math.Sqrt(blocks/(blocks-1.0)) / float64(len(t))
}

// points writes a difference of shares in percentage points.
func points(difference, standardError float64) string {
	return fmt.Sprintf("%+.2f ± %.2f", 100*difference, 100*standardError)
}
