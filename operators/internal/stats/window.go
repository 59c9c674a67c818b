// Package stats holds the small statistics that the families of models share.
package stats

import (
	"slices"

	"loadcast/internal/state"
	"loadcast/operators/internal/memory"
)

// Window holds the last values of a sequence, in arrival order and sorted. Add costs O(size) in the worst case,
// Mean O(size) and Quantile O(1). Values must not be NaN.
type Window struct {
	ring, sorted []float64
	oldest       int
}

// NewWindow returns an empty window of a positive size.
func NewWindow(size int) Window {
	both := make([]float64, 2*size)
	return Window{ring: both[:0:size], sorted: both[size:size]}
}

// Prefetch asks for the values to be brought into the processor's cache.
func (w *Window) Prefetch() {
	memory.FetchSlice(w.sorted)
	memory.FetchNext(w.ring[:w.oldest])
}

// Len returns the number of values held.
func (w *Window) Len() int { return len(w.ring) }

// Add appends x, and forgets the oldest value if the window is full.
func (w *Window) Add(x float64) {
	x += 0 // turns -0 into 0, so that equal values have equal bits and the sorted order is unique
	hole := len(w.ring)
	if hole < cap(w.ring) {
		w.ring, w.sorted = append(w.ring, x), append(w.sorted, x)
	} else {
		hole, _ = slices.BinarySearch(w.sorted, w.ring[w.oldest])
		w.ring[w.oldest] = x
		if w.oldest++; w.oldest == len(w.ring) {
			w.oldest = 0
		}
	}
	s := w.sorted
	for ; hole > 0 && s[hole-1] > x; hole-- {
		s[hole] = s[hole-1]
	}
	for ; hole+1 < len(s) && s[hole+1] < x; hole++ {
		s[hole] = s[hole+1]
	}
	s[hole] = x
}

// Mean returns the mean, or 0 if the window is empty. It sums afresh, so a huge value leaves no trace once gone.
func (w *Window) Mean() float64 { return Mean(w.sorted) }

// Median returns the median, or 0 if the window is empty.
func (w *Window) Median() float64 { return Quantile(w.sorted, 0.5) }

// Quantile returns the p quantile, or 0 if the window is empty.
func (w *Window) Quantile(p float64) float64 { return Quantile(w.sorted, p) }

// Serialize saves or restores the window.
func (w *Window) Serialize(c *state.Codec) {
	state.Len(c, &w.ring, cap(w.ring))
	c.Floats(w.ring)
	state.Index(c, &w.oldest, max(len(w.ring), 1))
	if c.Loading() {
		w.sorted = append(w.sorted[:0], w.ring...)
		slices.Sort(w.sorted)
	}
}

// Mean is 0 for no values. It adds in order, where gonum's sum depends on the alignment of the slice.
func Mean(values []float64) float64 {
	var sum float64
	for _, x := range values {
		sum += x
	}
	return sum / float64(max(len(values), 1))
}

// Quantile interpolates linearly between the order statistics around position p(n-1). It is 0 for no values.
// This is the usual definition, type 7 of Hyndman and Fan, which gonum does not have.
func Quantile(sorted []float64, p float64) float64 {
	if len(sorted) == 0 {
		return 0
	}
	at := p * float64(len(sorted)-1)
	i := int(at)
	if i+1 >= len(sorted) {
		return sorted[len(sorted)-1]
	}
	return sorted[i] + (at-float64(i))*(sorted[i+1]-sorted[i])
}
