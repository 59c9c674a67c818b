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
	// weights has a row for each output, padded with zeros. gonum multiplies by those a third faster than by a row for each input.
	weights blas32.General
	bias    []float32
}

// network has its input layer in parts: one for the features of each statistic's record, and one for the rest.
type network struct {
	records        [statistics]layer
	window, output layer
	up             [blocks]layer
	down           [blocks]sparseLayer
}

// sparseLayer has a row of weights for each input, since most of those are 0.
type sparseLayer struct{ weights, bias []float32 }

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
	next := func(count int) (taken []float32) {
		taken, numbers = numbers[:count], numbers[count:]
		return taken
	}
	n, window := new(network), []float32{}
	for s := range n.records {
		window = append(window, next((blockFeatures-recordFeatures)*width)...)
		n.records[s] = newLayer(next(recordFeatures*width), make([]float32, width))
	}
	n.window = newLayer(append(window, next((Features-statistics*blockFeatures)*width)...), next(width))
	for i := range blocks {
		n.up[i] = newLayer(next(width*2*gates), next(2*gates))
		n.down[i] = sparseLayer{next(gates * width), next(width)}
	}
	n.output = newLayer(next(width*statistics*headOutputs), next(statistics*headOutputs))
	return n
}

// newLayer takes a row of weights for each input.
func newLayer(byInput, bias []float32) layer {
	outputs := len(bias)
	padded := (len(byInput)/outputs + 15) / 16 * 16
	weights := blas32.General{Rows: outputs, Cols: padded, Stride: padded, Data: make([]float32, outputs*padded)}
	for i, weight := range byInput {
		weights.Data[i%outputs*padded+i/outputs] = weight
	}
	return layer{weights, bias}
}

func vector(data []float32) blas32.Vector { return blas32.Vector{N: len(data), Inc: 1, Data: data} }

func add(y, x []float32) { blas32.Axpy(1, vector(x), vector(y)) }

// activations holds one pass through the network.
type activations struct {
	features       []float32
	hidden, normal [width]float32
	up             [2 * gates]float32
	outputs        [statistics * headOutputs]float32
	// inputs is a layer's, in an allocation of their own, which starts at a multiple of 16 bytes. gonum rounds differently
	// at another alignment, and equal histories must give equal forecasts.
	inputs []float32
}

// apply sets y to the layer's output for the inputs, which come in any number of pieces.
func (a *activations) apply(l *layer, y []float32, inputs ...[]float32) {
	if a.inputs == nil {
		a.inputs = make([]float32, 1024)
	}
	x, n := a.inputs[:l.weights.Cols], 0
	for _, piece := range inputs {
		n += copy(x[n:], piece)
	}
	clear(x[n:])
	copy(y, l.bias)
	blas32.Gemv(blas.NoTrans, 1, l.weights, vector(x), 1, vector(y))
}

// run passes a window's features through a network. Many windows share a record, so it keeps its part of the input layer's output.
func (a *activations) run(n *network, features []float32, records [statistics]*record) {
	const own = blockFeatures - recordFeatures
	a.features = features
	a.apply(&n.window, a.hidden[:], features[mean*blockFeatures:][:own], features[peak*blockFeatures:][:own], features[statistics*blockFeatures:])
	for s, r := range records {
		if r.network != n {
			r.network = n
			a.apply(&n.records[s], r.hidden[:], r.features)
		}
		add(a.hidden[:], r.hidden[:])
	}
	for i := range blocks {
		a.apply(&n.up[i], a.up[:], a.normalized())
		down, hidden := &n.down[i], vector(a.hidden[:])
		add(a.hidden[:], down.bias)
		for j, gate := range a.up[:gates] {
			if gate > 0 {
				blas32.Axpy(gate*a.up[gates+j], vector(down.weights[j*width:][:width]), hidden)
			}
		}
	}
	a.apply(&n.output, a.outputs[:], a.normalized())
}

func (a *activations) normalized() []float32 {
	var squares float32
	for _, h := range a.hidden {
		squares += h * h
	}
	scale := float32(1 / math.Sqrt(float64(squares)/width+1e-6))
	for i, h := range a.hidden {
		a.normal[i] = scale * h
	}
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
