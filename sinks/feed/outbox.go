package feed

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"loadcast/pipeline"
)

const (
	// The messages of one host are spaced by seriesInterval times the series of its partition, up to maxSpacing. So a
	// small cluster is published at once, and a large one costs no more for being sampled often. Hosts that
	// report every five seconds stay clear of the limit, at which each would be held a little longer than the time before.
	seriesInterval = time.Millisecond
	maxSpacing     = 4500 * time.Millisecond
	// catchUpInterval spaces the rounds of a partition that is working through history, and catchUpLookAheads its
	// look-aheads, which it renews all the time. Its recent points are soon replaced, so they wait until it is live.
	catchUpInterval   = 5 * time.Second
	catchUpLookAheads = time.Minute
	// repeatAfter is when an unchanged host is published again, so that the topic's retention never removes it.
	repeatAfter = 90 * time.Second
)

// limits are what a publisher's settings mean for its outboxes.
type limits struct {
	// routes is the number of those in use.
	routes route
	// room is the size of a message in version 2. A host's state may take four fifths of it.
	room int
	// lookAheadRepeat is when an unchanged look-ahead is sent again.
	lookAheadRepeat time.Duration
}

// outbox holds the newest summary of each host of one partition. The partition fills it, as a [pipeline.Watcher], and
// the publisher drains it by each route. None of them holds the lock while it waits for another.
type outbox struct {
	limits
	omitted prometheus.Counter
	closed  atomic.Bool

	mu                sync.Mutex
	hosts             map[string]*entry
	series, partition int
	live              bool
	// liveAt is when the partition was last live, in Unix microseconds.
	liveAt int64
	// shownBy is the follower that is given the hosts directly, or 0 until that has begun.
	shownBy int64
	queues  [routes][]waiting

	// These belong to the goroutine that sends.
	drainedAt, repeatAt time.Time
}

// waiting is a host that is to go from the given Unix nanosecond on.
type waiting struct {
	*entry
	due int64
}

func (o *outbox) Watch(s *pipeline.Summary, live bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	e := o.hosts[s.Host]
	if e == nil {
		e = &entry{host: s.Host}
		o.hosts[s.Host] = e
	}
	// The round in which a partition turns live still holds history, so the previous one must have been live too.
	if live && o.live && s.Time != e.time {
		e.received = [routes]bool{true, o.shownBy != 0}
	}
	o.series -= len(e.series)
	if omitted := e.hold(s, o.routes, o.room*4/5); omitted > 0 {
		o.omitted.Add(float64(omitted))
	}
	o.series, o.partition = o.series+len(e.series), s.Partition
	o.enqueue(e)
}

func (o *outbox) Sync(live bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// What was sent during the first catching up may have lost to the messages of earlier models.
	if first := o.liveAt == 0; live && (first || !o.live) {
		for _, e := range o.hosts {
			if first {
				e.forgetSending()
			}
			if first || e.withheld {
				o.enqueue(e)
			}
		}
	}
	if o.live = live; live {
		o.liveAt = time.Now().UnixMicro()
	}
}

func (o *outbox) Close() { o.closed.Store(true) }

func (o *outbox) enqueue(e *entry) {
	if o.enqueueFor(toTopic, e); o.shownBy != 0 {
		o.enqueueFor(toOwnFollower, e)
	}
	e.unshown = true
}

// enqueueFor spaces a message with a new event from the last such message only. Else a renewed look-ahead would hold
// back the next sample of a host that reports seldom.
func (o *outbox) enqueueFor(r route, e *entry) {
	t := &e.turns[r]
	since := t.sentAt
	if t.newEvent {
		since = t.eventSentAt
	}
	spacing := min(time.Duration(max(o.series, 1))*seriesInterval, maxSpacing)
	if due := since + int64(spacing); !t.queued || due < t.due-int64(roundInterval) {
		t.queued, t.due, o.queues[r] = true, due, append(o.queues[r], waiting{e, due})
	}
}

// dequeue returns the hosts that are due by the route. With all set, every queued host is.
func (o *outbox) dequeue(r route, now time.Time, all bool) (due []*entry) {
	nanoseconds := now.UnixNano()
	o.queues[r] = slices.DeleteFunc(o.queues[r], func(w waiting) bool {
		if !all && w.due > nanoseconds {
			return false
		}
		if t := &w.turns[r]; t.due == w.due { // else it has moved forward
			due, t.due = append(due, w.entry), 0
		}
		return true
	})
	return due
}

// release forgets an expired host once that news has gone every way.
func (o *outbox) release(e *entry) {
	if len(e.series) == 0 && !e.turns[toTopic].queued && !e.turns[toOwnFollower].queued {
		delete(o.hosts, e.host)
	}
}

// resend queues everything that the outbox holds, as if nothing had been sent.
func (o *outbox) resend() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range o.hosts {
		e.forgetSending()
		o.enqueue(e)
	}
}

// dueToSend also queues the hosts that must be repeated.
func (o *outbox) dueToSend(now time.Time, all bool) []*entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	if now.After(o.repeatAt) {
		o.repeatAt = now.Add(repeatAfter / 10)
		before := now.Add(-repeatAfter).UnixNano()
		for _, e := range o.hosts {
			if e.turns[toTopic].sentAt <= before {
				o.enqueue(e)
			}
		}
	}
	if len(o.queues[toTopic]) == 0 || !all && !o.live && now.Sub(o.drainedAt) < catchUpInterval {
		return nil
	}
	o.drainedAt = now
	return o.dequeue(toTopic, now, all)
}

// drain yields the message of each host that is due, which is valid until the next. With last set, it is the outbox's
// last round, which holds nothing back.
func (o *outbox) drain(now time.Time, last bool, yield func(host string, message []byte)) {
	var message []byte
	for _, e := range o.dueToSend(now, last) {
		message = o.appendMessage(message[:0], e, now, last)
		yield(e.host, message)
	}
}

func (o *outbox) appendMessage(b []byte, e *entry, now time.Time, last bool) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	how := sending{now: now.UnixNano(), repeatBy: now.Add(-o.lookAheadRepeat).UnixNano(), withPoints: last || o.live, room: o.room}
	if how.newBy = how.now; !how.withPoints {
		how.newBy -= int64(catchUpLookAheads)
	}
	h := e.header(toTopic, origin{partition: o.partition, liveAt: o.liveAt}, how.withPoints)
	if !last { // else the outbox may be gone before the host is shown
		h.shownBy = o.shownBy
	}
	b, more := e.appendMessage(b, &h, &how)
	if more {
		o.enqueueFor(toTopic, e)
	}
	o.release(e)
	return b
}
