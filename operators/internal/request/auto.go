package request

import (
	"math"

	"loadcast/internal/state"
	"loadcast/operators/internal/memory"
	"loadcast/operators/internal/stats"
)

// auto is the default method: a mixture of experts, much as the PAQ compressors mix contexts.
//
//  1. Each [context] looks up the requests that resembled this one, and its [cell] predicts two log durations.
//  2. The [mixer] weighs those components into a distribution, and takes its trimmed mean.
//  3. The [correction] shifts that, and sets the width of the interval.
//
// Nothing is trained beforehand. A context that has not seen its key predicts nothing, so a new model relies on
// the broad contexts. The cost per request is constant, and memory grows with the keys seen, up to maxCells each.
type auto struct {
	tracker    featureTracker
	cells      [contextCount]table[cell]
	mixer      mixer
	correction correction
	// recentErrors holds each member's recent error. Where it predicted nothing, the baseline's error counts.
	recentErrors [memberCount]float32
	// meanError is the recent error of the forecasts.
	meanError float32
	// newest is the level of the last completed request.
	newest float32
	count  int64
	frozen bool

	features features // scratch space, which would escape from the stack
}

// forwardPass carries what Learn needs from Forecast.
type forwardPass struct {
	keys                    [contextCount]uint32
	references              [contextCount]float32
	components              componentSet
	inputs                  inputs
	middle, scale, forecast float32
	// concurrency is the number of requests that were in flight.
	concurrency int32
}

// minWidth is the least distance from the forecast to either end of its interval, in units of the mixture's scale.
const minWidth = 0.1

// With this many requests in flight, only one in sixteen more keeps its forward pass and is learned, which saves memory.
const maxLearnedInFlight = 1024

func newAuto(*Settings) method {
	a := &auto{tracker: newFeatureTracker(), mixer: newMixer(), meanError: 1, newest: firstLevel}
	for i := range a.cells {
		a.cells[i].limit = maxCells
	}
	return a
}

func (a *auto) Forecast(q *query) float64 {
	if q.pass == nil {
		q.pass = new(forwardPass)
	}
	n, s := q.pass, &a.features
	if q.queue.total() >= maxLearnedInFlight && hash(1, q.time)>>28 != 0 {
		q.pass = nil
	}
	a.tracker.start(q, s)
	a.predict(s, n)
	x := a.mixer.mix(&n.components, q.op)
	a.correction.describe(&n.inputs, s, &x, a.meanError)
	z := a.correction.apply(&n.inputs)

	n.middle, n.scale, n.concurrency = x.middle, x.scale, int32(q.queue.total())
	n.forecast = clamp(x.middle+x.scale*z.median, 0, maxLevel)
	// A young model has seen the quick requests of a burst and not yet the slow ones, so its interval is widened.
	unseen := float64(n.concurrency) / float64(int64(n.concurrency)+a.count+1)
	q.below = float64(x.scale*clamp(z.median-z.lower, minWidth, 20)) + unseen
	q.above = float64(x.scale*clamp(z.upper-z.median, minWidth, 20)) + unseen
	return stats.DurationFloor * math.Exp(float64(n.forecast))
}

func (a *auto) predict(s *features, n *forwardPass) {
	b := &n.components
	b.count = 0
	for i := range contexts {
		n.keys[i], n.references[i] = contexts[i].of(s)
	}
	a.prefetchCells(n)
	for i, reference := range &n.references {
		if c, age := a.cells[i].findAged(n.keys[i]); c != nil {
			a.mixer.add(b, s, 2*i, reference+c.median(), c.errors[0], age)
			a.mixer.add(b, s, 2*i+1, reference+c.location, c.errors[1], age)
		}
	}
	for i, level := range [...]float32{s.last, a.newest} {
		id := 2*contextCount + i
		a.mixer.add(b, s, id, level, a.mixer.experts[id].opError[s.op], 0)
	}
}

// prefetchCells asks for all of a request's cells at once. Without it, a worker with the requests of 1,000 hosts takes
// about 24% more CPU time; docs/internals/models-tuning.md has the method.
func (a *auto) prefetchCells(n *forwardPass) {
	for i, key := range &n.keys {
		memory.Fetch(a.cells[i].bucket(key))
	}
}

func (a *auto) Learn(q *query, actual float64) {
	y := float32(math.Log(max(actual/stats.DurationFloor, 1)))
	a.tracker.complete(q, actual, y)
	a.newest = y
	n := q.pass
	if n == nil { // too many were in flight, or it was forecast by a release with other members
		return
	}
	a.prefetchCells(n)
	a.count++
	share := 1 / float32(a.count+1)
	if !a.frozen {
		// Requests that overlap have correlated durations, so each counts for less. They are counted at the start:
		// counted at completion, the slow requests would be discounted most.
		importance := 1 / (1 + float32(n.concurrency)/4)
		a.mixer.fit(&n.components, q.op, y, sqrt(importance))
		annealing := 1 / sqrt(1+float32(min(a.count, 1e5))/1e4)
		a.correction.fit(&n.inputs, (y-n.middle)/n.scale, importance*annealing)
	}
	a.mixer.score(&n.components, q.op, y, share)
	a.correction.follow(q, y-n.middle)
	for i := range a.cells {
		c, _ := a.cells[i].touch(n.keys[i])
		c.learn(y-n.references[i], a.meanError)
	}
	a.meanError += clamp(share, 0.05, 1) * (clamp(abs(y-n.forecast), 0.01, 3) - a.meanError)
	a.rank(&n.components, y, share)
}

// rank updates the errors by which the leader is named. A member is judged by its first component.
func (a *auto) rank(b *componentSet, y, share float32) {
	var errors [expertCount]float32
	for i := range b.all[:b.count] {
		errors[b.all[i].id] = abs(b.all[i].level-y) + tiny
	}
	rate := clamp(share, 0.02, 1)
	for i := range a.recentErrors {
		err := errors[2*i]
		if err == 0 {
			err = errors[2*contextCount]
		}
		a.recentErrors[i] += rate * (err - a.recentErrors[i])
	}
}

func memberName(i int) string {
	if i < contextCount {
		return contexts[i].name
	}
	return "last"
}

func (a *auto) Leader() string {
	best := memberCount - 1
	for i, err := range a.recentErrors {
		if err < a.recentErrors[best] {
			best = i
		}
	}
	return memberName(best)
}

// Freeze fixes the weights of the mixer and the correction. Cells are running medians, and keep running.
func (a *auto) Freeze() { a.frozen = true }

func (a *auto) Serialize(c *state.Codec) {
	parts := make([]state.Part, 0, memberCount+3)
	parts = append(parts,
		state.Part{Name: "surroundings", Version: 1, Serialize: a.tracker.serialize},
		state.Part{Name: "correction", Version: 1, Serialize: a.correction.serialize},
		state.Part{Name: "mixer", Version: 1, Serialize: func(c *state.Codec) {
			a.mixer.serialize(c)
			serialize32(c, &a.meanError, &a.newest)
			state.Index(c, &a.count, math.MaxInt)
		}},
	)
	for i := range memberCount {
		parts = append(parts, state.Part{Name: memberName(i), Version: 1, Serialize: func(c *state.Codec) { a.serializeMember(c, i) }})
	}
	c.Parts(parts...)
}

func (a *auto) serializeMember(c *state.Codec, i int) {
	a.mixer.experts[2*i].serialize(c)
	a.mixer.experts[2*i+1].serialize(c)
	serialize32(c, &a.recentErrors[i])
	if i < contextCount {
		a.cells[i].serialize(c, (*cell).serialize)
	}
}

// serializePass saves or restores a query's forward pass, if it has one. That refers to members by position, so its
// part takes a new name whenever the members change, and one under an old name is skipped.
func serializePass(c *state.Codec, n **forwardPass) {
	if *n == nil && !c.Loading() {
		c.Parts()
		return
	}
	c.Parts(state.Part{Name: "notes-1", Version: 1, Serialize: func(c *state.Codec) {
		if *n == nil {
			*n = new(forwardPass)
		}
		(*n).serialize(c)
	}})
}

func (n *forwardPass) serialize(c *state.Codec) {
	state.Ints(c, n.keys[:])
	c.Floats32(n.references[:])
	n.components.serialize(c)
	c.Floats32(n.inputs[:])
	serialize32(c, &n.middle, &n.scale, &n.forecast)
	state.Index(c, &n.concurrency, math.MaxInt32)
}
