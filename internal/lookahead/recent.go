package lookahead

// Interval holds the mean and the peak of the samples from Start up to End, in Unix nanoseconds.
type Interval struct {
	Start, End int64
	Mean, Peak float64
}

// Recent returns the past for a plot, oldest first, from the given time on. It has the finest resolution that reaches so
// far back and is no finer than the samples. Intervals without a sample are left out.
func (h *History) Recent(from int64) (past []Interval) {
	i := minutes
	for ; i < hours; i++ {
		t, r := &h.tiers[i], resolutions[i]
		whole := len(t.closed) < r.buckets && h.start(i) < h.start(hours)+hour // stored history fills only the hours
		if r.width >= h.step && (whole || (t.index-int64(r.buckets))*r.width <= from) {
			break
		}
	}
	t, width := &h.tiers[i], resolutions[i].width
	if t.count == 0 {
		return nil
	}
	start := h.start(i)
	for _, b := range append(t.closed[:len(t.closed):len(t.closed)], t.open()) {
		if end := min(start+max(width, h.step), h.Next()); end > from && !b.empty() {
			past = append(past, Interval{max(start, from), end, float64(b[mean]), float64(b[peak])})
		}
		start += width
	}
	return past
}

// start returns when the oldest bucket of a resolution starts.
func (h *History) start(resolution int) int64 {
	t := &h.tiers[resolution]
	return (t.index - int64(len(t.closed))) * resolutions[resolution].width
}
