package lookahead

import (
	_ "embed" // the weights
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"loadcast/pipeline"
)

// There are three networks of one shape. The young one forecasts series with less than youngHours of history. For the
// others, the near one forecasts the windows that end within nearReach hours, where the newest samples matter most, and
// the far one the rest. Each is a residual stack of gated layers. For a window's features x,
//
//	h = Input x
//	h = h + Down (relu(a) * b),   where a, b = Up norm(h),   once for each block
//	o = Output norm(h)
//
// and norm divides by the root mean square. For each statistic, o holds a logit for each candidate, and a step, a pull
// and a margin for each level. Softmax blends the candidates into a middle, a lower tail and an upper tail. Then
//
//	median   = middle + its step / 10
//	quantile = median ± S + P/(1 + P) (tail - median),   but no further than M outside the range of the past
//
// where S, P and M add up the exponentials of the steps, pulls and margins outwards from the median, so quantiles cannot
// cross. A tail on the wrong side of the median counts as the median.
// train/train.py has the same network, and writes its layers in this order, each as its weights by input and then its bias.
const (
	youngHours  = 4 * dayHours
	nearReach   = 1.5
	width       = 96
	gates       = 64
	blocks      = 2
	levels      = len(pipeline.Distribution{})
	logits      = candidates + 2*tailCandidates
	headOutputs = logits + 3*levels
	medianLevel = levels / 2
)

var (
	//go:embed young.bin
	youngWeights []byte
	//go:embed near.bin
	nearWeights []byte
	//go:embed far.bin
	farWeights []byte

	young = sync.OnceValue(func() *network { return readNetwork(youngWeights) })
	near  = sync.OnceValue(func() *network { return readNetwork(nearWeights) })
	far   = sync.OnceValue(func() *network { return readNetwork(farWeights) })
)

// layer is an affine map.
type layer struct {
	weights []float32 // a row for each input
	bias    []float32
}

type network struct {
	input, output layer
	up, down      [blocks]layer
}

// networkFor returns the network for a window that ends at the given place on the past's axis.
func networkFor(p *past, end float64) *network {
	switch {
	case p.now < youngHours:
		return young()
	case end <= p.now+nearReach+edge:
		return near()
	}
	return far()
}

func readNetwork(file []byte) *network {
	numbers := make([]float32, len(file)/4)
	for i := range numbers {
		numbers[i] = math.Float32frombits(binary.LittleEndian.Uint32(file[4*i:]))
	}
	next := func(inputs, outputs int) layer {
		l := layer{numbers[:inputs*outputs], numbers[inputs*outputs:][:outputs]}
		numbers = numbers[(inputs+1)*outputs:]
		return l
	}
	n := &network{input: next(Features, width)}
	for i := range blocks {
		n.up[i], n.down[i] = next(width, 2*gates), next(gates, width)
	}
	n.output = next(width, statistics*headOutputs)
	return n
}

func vector(data []float32) blas32.Vector { return blas32.Vector{N: len(data), Inc: 1, Data: data} }

// apply sets y to the layer's output for the input x.
func (l *layer) apply(y, x []float32) {
	l.weigh(y, 0, x)
	add(y, l.bias)
}

// weigh sets y to what the inputs from the given one on, whose values are x, contribute to the layer's output.
func (l *layer) weigh(y []float32, first int, x []float32) {
	rows := blas32.General{Rows: len(x), Cols: len(y), Stride: len(y), Data: l.weights[first*len(y):][:len(x)*len(y)]}
	blas32.Gemv(blas.Trans, 1, rows, vector(x), 0, vector(y))
}

func add(y, x []float32) { blas32.Axpy(1, vector(x), vector(y)) }

// activations holds one pass through the network.
type activations struct {
	features       []float32
	hidden, normal [width]float32
	up             [2 * gates]float32
	outputs        [statistics * headOutputs]float32
}

// run passes a window's features through a network. Many windows share a record, so it keeps its part of the input layer's output.
func (a *activations) run(n *network, features []float32, records [statistics]*record) {
	a.features, a.hidden = features, [width]float32(n.input.bias)
	addInputs := func(first int, x []float32) {
		n.input.weigh(a.normal[:], first, x)
		add(a.hidden[:], a.normal[:])
	}
	for s, r := range records {
		first, shared := s*blockFeatures, (s+1)*blockFeatures-recordFeatures
		if r.network != n {
			r.network = n
			n.input.weigh(r.hidden[:], shared, r.features)
		}
		add(a.hidden[:], r.hidden[:])
		addInputs(first, features[first:shared])
	}
	addInputs(statistics*blockFeatures, features[statistics*blockFeatures:])
	for i := range blocks {
		n.up[i].apply(a.up[:], a.normalized())
		down, hidden := &n.down[i], vector(a.hidden[:])
		add(a.hidden[:], down.bias)
		for j, gate := range a.up[:gates] {
			if gate > 0 { // most are shut
				blas32.Axpy(gate*a.up[gates+j], vector(down.weights[j*width:][:width]), hidden)
			}
		}
	}
	n.output.apply(a.outputs[:], a.normalized())
}

func (a *activations) normalized() []float32 {
	var squares float32 // blas32.Dot rounds differently at another alignment, and equal histories must give equal forecasts
	for _, h := range a.hidden {
		squares += h * h
	}
	clear(a.normal[:])
	blas32.Axpy(float32(1/math.Sqrt(float64(squares)/width+1e-6)), vector(a.hidden[:]), vector(a.normal[:]))
	return a.normal[:]
}

// distribution reads the quantiles of one statistic from the last pass.
func (a *activations) distribution(s int, frame Frame) pipeline.Distribution {
	const lower, upper = candidates, candidates + tailCandidates
	block, head := a.features[s*blockFeatures:], a.outputs[s*headOutputs:]
	steps, pulls, margins := head[logits:], head[logits+levels:], head[logits+2*levels:]
	median := softmaxBlend(block[:lower], head[:lower]) + float64(steps[medianLevel])/10
	below := max(0, median-softmaxBlend(block[lower:upper], head[lower:upper]))
	above := max(0, softmaxBlend(block[upper:logits], head[upper:logits])-median)
	distance, pull, margin := outwardSums(steps, -1.5, 2), outwardSums(pulls, -2, 2), outwardSums(margins, -1.5, 1)
	var d pipeline.Distribution
	for i := range d {
		tail := above
		if i < medianLevel {
			tail = below
		}
		floor, ceiling := float64(block[lower])+margin[min(i, medianLevel-1)], float64(block[upper])+margin[max(i, medianLevel+1)]
		d[i] = frame.value(max(floor, min(median+distance[i]+pull[i]/(1+math.Abs(pull[i]))*tail, ceiling)))
	}
	return d
}

func softmaxBlend(values, logits []float32) float64 {
	var sum, weights float64
	top := slices.Max(logits)
	for i, logit := range logits {
		weight := math.Exp(float64(logit - top))
		sum, weights = sum+weight*float64(values[i]), weights+weight
	}
	return sum / weights
}

// outwardSums adds up exp(min(log + shift, most)) from the median to each level, downwards with a minus sign.
func outwardSums(logs []float32, shift, most float64) (sums [levels]float64) {
	for i := 1; i <= medianLevel; i++ {
		up, down := medianLevel+i, medianLevel-i
		sums[up] = sums[up-1] + math.Exp(min(float64(logs[up])+shift, most))
		sums[down] = sums[down+1] - math.Exp(min(float64(logs[down])+shift, most))
	}
	return sums
}
