package lookahead

import (
	"slices"
	"testing"
	"time"

	"loadcast/pipeline"
)

func TestRecentHasTheFinestResolutionThatReaches(t *testing.T) {
	const minute = int64(time.Minute)
	start, h := 490000*hour, new(History)
	for i := range int64(600) { // the value is the minute, and the fourth hour is missing
		if i/60 != 3 {
			h.Add(start+i*minute, time.Minute, float64(1000+i))
		}
	}
	at := func(m int64) int64 { return start + m*minute }
	for from, want := range map[int64][]Interval{
		598: {{at(598), at(599), 1598, 1598}, {at(599), at(600), 1599, 1599}},
		570: {{at(570), at(575), 1572, 1574}, {at(575), at(580), 1577, 1579}},
		150: {{at(150), at(180), 1149.5, 1179}, {at(240), at(300), 1269.5, 1299}},
	} {
		if got := h.Recent(at(from)); len(got) < 2 || !slices.Equal(got[:2], want) || got[len(got)-1].End != at(600) {
			t.Errorf("from minute %d: got %v, want first %v", from, got, want)
		}
	}
}

func TestRecentReachesBackIntoStoredHistory(t *testing.T) {
	start, h := 490000*hour, new(History)
	for i := range int64(6) {
		h.Add(start+i*int64(time.Second), time.Second, 1)
	}
	two := slices.Repeat([]float32{2}, 48)
	h.Backfill(start-hour, pipeline.NewHours(two, two), start)
	if got := h.Recent(0); len(got) != 49 || got[0] != (Interval{start - 48*hour, start - 47*hour, 2, 2}) {
		t.Errorf("got %v", got)
	}
}
