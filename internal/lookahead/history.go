package lookahead

import (
	"errors"
	"math"
	"slices"
	"time"

	"loadcast/internal/state"
)

const (
	hour      = int64(time.Hour)
	dayHours  = 24
	weekHours = 7 * dayHours
	// glitchRatio is how many times larger than all that came before, and than the next sample, a sample must be
	// to count as a collector's fault.
	glitchRatio = 1000
)

// The resolutions at which the past is kept, finest first.
const (
	minutes = iota
	fiveMinutes
	hours
)

var resolutions = [...]struct {
	width   int64
	buckets int
}{
	minutes:     {int64(time.Minute), 16},
	fiveMinutes: {int64(5 * time.Minute), 36},
	hours:       {hour, 3*weekHours + 8},
}

// History is all that the look-ahead keeps of one series: its mean and peak by the hour for three weeks, and more
// finely for the last three hours. It grows to under 5 KiB. The zero value has seen nothing.
type History struct {
	time, step int64
	count      int64
	latest     [3]float64 // newest first
	largest    float64    // the largest magnitude so far
	// suspect is the newest sample, if it is so large that the next must confirm it.
	suspect     float64
	suspectTime int64
	tiers       [len(resolutions)]tier
}

// tier is the past at one resolution.
type tier struct {
	closed []bucket // oldest first, up to the open bucket
	// The open bucket starts at index times the width.
	index            int64
	sum, count, peak float64
}

// bucket holds the mean and the peak of one interval. Both are NaN if it had no sample.
type bucket [statistics]float32

var noSamples = bucket{float32(math.NaN()), float32(math.NaN())}

func (b bucket) empty() bool { return math.IsNaN(float64(b[mean])) }

// Add takes the series' next sample, with its time in Unix nanoseconds and the usual spacing, or 0 if that is unknown.
// A time that goes back means that the host's clock was set. Values beyond single precision, ±3.4e38, are cut to it.
func (h *History) Add(t int64, step time.Duration, value float64) {
	value = max(-math.MaxFloat32, min(value, math.MaxFloat32))
	h.step = int64(min(step, MaxAhead))
	if suspect := math.Abs(h.suspect); suspect > 0 {
		switch {
		case suspect <= glitchRatio*math.Abs(value):
			h.accept(h.suspectTime, h.suspect)
		case h.largest > 0: // what keeps coming back is believed in the end
			h.largest *= 10
		case value == 0:
			h.largest = suspect / glitchRatio
		}
		h.suspect = 0
	}
	if math.Abs(value) > glitchRatio*h.largest {
		h.suspect, h.suspectTime = value, t
		return
	}
	h.accept(t, value)
}

func (h *History) accept(t int64, value float64) {
	if h.count == 0 {
		h.latest = [3]float64{value, value, value}
	}
	for i := range h.tiers {
		tier, width := &h.tiers[i], resolutions[i].width
		if since := t - tier.index*width; since < 0 || since >= width {
			tier.move(t/width, resolutions[i].buckets)
		}
		if tier.count == 0 || value > tier.peak {
			tier.peak = value
		}
		tier.sum += value
		tier.count++
	}
	h.time, h.latest, h.largest = t, [3]float64{value, h.latest[0], h.latest[1]}, max(h.largest, math.Abs(value))
	h.count++
}

// move closes the open bucket and opens the one at index.
//
// Whole weeks are left out of a jump, so that a long pause or a wrong clock erases little and keeps the hours on their
// weekdays. A jump back over a gap undoes the jump that made the gap. Any other jump back corrects a clock that was
// always fast, so the whole past moves with it.
func (t *tier) move(index int64, most int) {
	if t.count > 0 {
		jump := int(index - t.index)
		if most > weekHours {
			jump %= weekHours
		}
		t.push(t.open(), most)
		for range min(jump-1, most) {
			t.push(noSamples, most)
		}
		if keep := len(t.closed) - 1 + jump; jump < 0 && keep >= 0 && slices.ContainsFunc(t.closed[keep:], bucket.empty) {
			t.closed = t.closed[:keep]
		}
	}
	t.index, t.sum, t.count = index, 0, 0
}

func (t *tier) open() bucket { return bucket{float32(t.sum / t.count), float32(t.peak)} }

func (t *tier) push(b bucket, most int) {
	switch n := len(t.closed); n {
	case most:
		t.closed = slices.Delete(t.closed, 0, 1)
	case cap(t.closed):
		t.closed = append(make([]bucket, 0, min(2*n+4, most)), t.closed...)
	}
	t.closed = append(t.closed, b)
}

// Empty reports whether the history has had no sample, and so gives no forecast.
func (h *History) Empty() bool { return h.count == 0 && h.suspect == 0 }

// Count returns how many samples and backfilled hours it has taken.
func (h *History) Count() int64 { return h.count }

// Next returns when the next sample is due, in Unix nanoseconds. Forecasts start there.
func (h *History) Next() int64 {
	if h.suspect != 0 {
		return h.suspectTime + max(h.step, 1)
	}
	return h.time + max(h.step, 1)
}

// Latest returns the newest sample that is believed.
func (h *History) Latest() float64 { return h.latest[0] }

// Hour returns the mean and the peak of the hour that starts at the given time, if it is kept and had a sample.
func (h *History) Hour(start int64) (hourMean, hourPeak float64, known bool) {
	t, b := &h.tiers[hours], noSamples
	if back := int(t.index - start/hour); back == 0 && t.count > 0 {
		b = t.open()
	} else if back > 0 && back <= len(t.closed) {
		b = t.closed[len(t.closed)-back]
	}
	return float64(b[mean]), float64(b[peak]), !b.empty()
}

func (h *History) serialize(c *state.Codec) {
	state.Index(c, &h.time, math.MaxInt64-4*int(MaxAhead))
	state.Index(c, &h.suspectTime, math.MaxInt64-4*int(MaxAhead))
	state.Index(c, &h.step, int(MaxAhead)+1)
	state.Int(c, &h.count)
	c.Floats(h.latest[:])
	c.Float(&h.largest, &h.suspect)
	for i := range h.tiers {
		t := &h.tiers[i]
		t.index = h.time / resolutions[i].width
		c.Float(&t.sum, &t.count, &t.peak)
		state.Len(c, &t.closed, resolutions[i].buckets)
		for j := range t.closed {
			c.Floats32(t.closed[j][:])
		}
		if c.Loading() && h.count != 0 && !(h.count > 0 && t.valid()) {
			c.Fail(errors.New("the history holds an impossible number"))
		}
	}
	if c.Loading() && !(math.Abs(h.latest[0])+math.Abs(h.latest[1])+math.Abs(h.latest[2])+math.Abs(h.suspect) <= 4*math.MaxFloat32) {
		c.Fail(errors.New("the history holds an impossible sample"))
	}
}

// valid reports whether every bucket is finite or empty, and the open one is not empty.
func (t *tier) valid() bool {
	infinite := func(b bucket) bool {
		return !(math.Abs(float64(b[mean]))+math.Abs(float64(b[peak])) <= math.MaxFloat64)
	}
	return !infinite(t.open()) && !slices.ContainsFunc(t.closed, func(b bucket) bool { return infinite(b) && !(b.empty() && math.IsNaN(float64(b[peak]))) })
}
