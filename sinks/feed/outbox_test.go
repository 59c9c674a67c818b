package feed

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"loadcast/pipeline"
)

// sample is a host after the event of the given second, whose load is that number.
func sample(host string, second int) *pipeline.Summary {
	t := noon + int64(second)*1e9
	return &pipeline.Summary{Host: host, Time: t, Series: []pipeline.SeriesSummary{{
		Series: pipeline.Series{Host: host, Measure: "load"}, Time: t, Last: float64(second),
		Horizons: []pipeline.Horizon{{Span: time.Minute}}, Recent: []pipeline.Point{{Time: t, Actual: float64(second)}},
	}}}
}

// drained returns what a follower would read from a round at the given offset from noon.
func drained(t *testing.T, o *outbox, at time.Duration) (sent []pipeline.Summary) {
	o.drain(time.Unix(0, noon).Add(at), false, func(_ string, message []byte) {
		if len(message) > 1<<20 {
			t.Errorf("a message of %d bytes", len(message))
		}
		var r reader
		must(t, r.decode(message))
		sent = append(sent, r.summary)
	})
	return sent
}

func newOutbox(live bool) *outbox {
	p := NewPublisher(nil, topic, time.Hour, quiet, nil)
	p.WriteBinary()
	o := p.Watcher().(*outbox)
	o.live = live
	return o
}

func TestOutboxKeepsTheNewestStateAndTheLatestPoints(t *testing.T) {
	o := newOutbox(true)
	for second := range 1000 {
		s := sample("a", second)
		if second >= 990 { // a new series must not cost the old its points
			s.Series = slices.Insert(s.Series, 0, pipeline.SeriesSummary{Series: pipeline.Series{Kind: pipeline.Disk}})
		}
		o.Watch(s, true)
		last := &s.Series[len(s.Series)-1]
		last.Horizons[0].Span, last.Recent[0].Actual = 0, -1 // the caller reuses its slices
	}
	sent := drained(t, o, 0)
	if len(sent) != 1 {
		t.Fatalf("%d messages for one host", len(sent))
	}
	got := sent[0].Series[1]
	if got.Last != 999 || got.Horizons[0].Span != time.Minute || len(got.Recent) != 60 || got.Recent[0].Actual != 940 || got.Recent[59].Actual != 999 {
		t.Errorf("got %+v", got)
	}
}

func TestRecentPointsWaitUntilThePartitionIsLive(t *testing.T) {
	o := newOutbox(true)
	o.Sync(true)
	o.Sync(false)
	for second := range 2 {
		o.Watch(sample("a", second), false)
		if got := drained(t, o, time.Duration(second)*10*time.Second)[0].Series[0]; got.Last != float64(second) || len(got.Recent) != 0 {
			t.Errorf("while catching up: %+v", got)
		}
	}
	o.Sync(true)
	if sent := drained(t, o, 11*time.Second); len(sent) != 1 || len(sent[0].Series[0].Recent) != 2 {
		t.Errorf("once live: %+v", sent)
	}
}

func TestOutboxPacing(t *testing.T) {
	o := newOutbox(false)
	expect := func(at time.Duration, want int, why string) []pipeline.Summary {
		t.Helper()
		sent := drained(t, o, at)
		if len(sent) != want {
			t.Fatalf("%s: %d messages, want %d", why, len(sent), want)
		}
		return sent
	}
	o.Watch(sample("a", 0), false)
	expect(0, 1, "the first round")
	o.Watch(sample("a", 1), false)
	expect(time.Second, 0, "soon after, while catching up")
	o.Sync(true)
	expect(time.Second, 1, "once live")
	expect(time.Minute, 0, "unchanged")
	if again := expect(2*time.Minute, 1, "unchanged for long")[0].Series[0]; again.Last != 1 || len(again.Recent) != 0 {
		t.Errorf("the repeat is %+v", again)
	}

	o.Watch(bigHost(100), true)
	expect(2*time.Minute, 1, "a large host")
	o.Watch(bigHost(100), true)
	expect(2*time.Minute+10*time.Millisecond, 0, "a large host at once again")
	expect(2*time.Minute+time.Second, 1, "a large host a little later")

	o.Watch(&pipeline.Summary{Host: "a"}, true)
	o.Watch(&pipeline.Summary{Host: "cn017"}, true)
	expect(3*time.Minute, 2, "expiry")
	expect(time.Hour, 0, "after expiry")
}

func TestAHostOfALargePartitionIsPublishedEveryFiveSecondsWithAllItsPoints(t *testing.T) {
	o := newOutbox(true)
	for i := range 6000 {
		o.Watch(sample(fmt.Sprint("other", i), 0), true)
	}
	var points []int
	for second := range 11 {
		o.Watch(sample("a", second), true)
		for _, s := range drained(t, o, time.Duration(second)*time.Second) {
			if s.Host == "a" {
				points = append(points, len(s.Series[0].Recent))
			}
		}
	}
	if want := []int{1, 5, 5}; !slices.Equal(points, want) {
		t.Errorf("its messages have %v points, want %v", points, want)
	}
}

func TestNewsWithoutAnEventDoesNotHoldBackTheNextEvent(t *testing.T) {
	o := newOutbox(true)
	for i := range 6000 {
		o.Watch(sample(fmt.Sprint("other", i), 0), true)
	}
	// The host reports every ten seconds. Its summary changes in between, as when its look-ahead is renewed.
	eventAt := map[int]int{0: 0, 7: 0, 10: 10, 18: 10, 19: 10, 20: 20}
	var sentAt []int
	for second := range 30 {
		if event, changed := eventAt[second]; changed {
			o.Watch(sample("a", event), true)
		}
		for _, s := range drained(t, o, time.Duration(second)*time.Second) {
			if s.Host == "a" {
				sentAt = append(sentAt, second)
			}
		}
	}
	if want := []int{0, 7, 10, 18, 20}; !slices.Equal(sentAt, want) {
		t.Errorf("it was sent at the seconds %v, want %v", sentAt, want)
	}
}

// BenchmarkWatch is the part of publishing that a partition pays for.
func BenchmarkWatch(b *testing.B) {
	o := newOutbox(false)
	hosts := make([]*pipeline.Summary, 10_000)
	for i := range hosts {
		hosts[i] = typical()
		hosts[i].Host = fmt.Sprint("cn", i)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		o.Watch(hosts[i%len(hosts)], false)
	}
}

func TestOwnHostsAreShownAsOftenAsTheyArePublishedOrWhenAskedFor(t *testing.T) {
	publisher, follower := NewPublisher(nil, topic, time.Hour, quiet, nil), NewFollower(nil, topic, quiet, nil)
	var shown []string
	follower.deliver = func(s *pipeline.Summary) {
		if len(s.Host) == 1 {
			shown = append(shown, fmt.Sprint(s.Host, s.Series[0].Last, "+", len(s.Series[0].Recent)))
		}
	}
	expect := func(why string, want ...string) {
		t.Helper()
		if slices.Sort(shown); !slices.Equal(shown, want) {
			t.Errorf("%s: shown %v, want %v", why, shown, want)
		}
		shown = nil
	}
	publisher.ShowTo(follower)
	o, start := publisher.Watcher(), time.Now()
	for i := range 6000 {
		o.Watch(sample(fmt.Sprint("other", i), 0), false)
	}
	watch := func(second int) {
		o.Watch(sample("a", second), true)
		o.Watch(sample("b", second), true)
		o.Sync(true)
		publisher.showQueued(start.Add(time.Duration(second)*time.Second), false)
	}
	watch(0)
	expect("before the follower has loaded")
	follower.loaded.Store(true)
	watch(1)
	expect("once it has", "a1+2", "b1+2")
	watch(2)
	watch(3)
	expect("soon after")
	publisher.Show([]string{"a", "a", "unknown"})
	expect("asked for one", "a3+2")
	watch(6)
	expect("five seconds on", "a6+1", "b6+3")
	watch(7)
	publisher.Show(nil)
	expect("asked for all", "a7+1", "b7+1")
}
