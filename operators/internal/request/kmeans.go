package request

import (
	"slices"
	"sort"

	"loadcast/operators/internal/stats"
)

// kMeans returns up to k rising centres for the values, by Lloyd's algorithm. It is deterministic: it starts from the
// mean, and adds each further centre by splitting, at its mean, the class with the greatest sum of squares.
func kMeans(values []float64, k int) []float64 {
	sorted := slices.Sorted(slices.Values(values))
	classes := [][]float64{sorted}
	for len(classes) < k {
		widest, most := -1, 0.0
		for i, class := range classes {
			if squares := sumOfSquares(class); squares > most && class[0] < class[len(class)-1] {
				widest, most = i, squares
			}
		}
		if widest < 0 {
			break
		}
		class := classes[widest]
		cut := min(max(sort.SearchFloat64s(class, stats.Mean(class)), 1), len(class)-1)
		before := len(classes)
		classes = lloyd(sorted, slices.Replace(classes, widest, widest+1, class[:cut], class[cut:]))
		if len(classes) <= before {
			break
		}
	}
	return centres(classes)
}

// lloyd gives each value to the nearest centre, and moves the centres to their classes' means, until nothing changes.
func lloyd(sorted []float64, classes [][]float64) [][]float64 {
	for range 100 {
		means, rest := centres(classes), sorted
		var next [][]float64
		for i := range means {
			n := sort.Search(len(rest), func(j int) bool { return nearest(means, rest[j]) > i })
			if n > 0 {
				next, rest = append(next, rest[:n]), rest[n:]
			}
		}
		if slices.EqualFunc(classes, next, func(a, b []float64) bool { return len(a) == len(b) }) {
			break
		}
		classes = next
	}
	return classes
}

func centres(classes [][]float64) []float64 {
	means := make([]float64, len(classes))
	for i, class := range classes {
		means[i] = stats.Mean(class)
	}
	return means
}

func sumOfSquares(values []float64) float64 {
	var sum float64
	mean := stats.Mean(values)
	for _, v := range values {
		sum += (v - mean) * (v - mean)
	}
	return sum
}

// nearest returns the index of the closest of the rising centres.
func nearest(centres []float64, value float64) int {
	return sort.Search(len(centres)-1, func(i int) bool { return value <= (centres[i]+centres[i+1])/2 })
}
