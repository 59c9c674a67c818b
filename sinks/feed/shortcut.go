package feed

import (
	"context"
	"sync"
	"time"
)

// shortcut takes a worker's own hosts to its own follower, without the way through Kafka. A host goes as often as it
// is published, and sooner if a request needs it. No partition does this work, so a slow request holds up none.
type shortcut struct {
	follower *Follower
	// mu is held from reading a host until it is delivered, which keeps its summaries in order.
	mu     sync.Mutex
	reader reader
}

// ShowTo passes the hosts straight to a follower of the same topic in this process, as soon as that has loaded. The
// follower then skips their messages in the topic. Call it before Watcher and Run.
func (p *Publisher) ShowTo(f *Follower) { p.own.follower, p.limits.routes = f, routes }

// Show delivers the newest state of the named hosts, or of all if there are no names, to the follower of
// [Publisher.ShowTo]. It passes over those that have not changed, and those of other workers. Calls may be concurrent.
func (p *Publisher) Show(hosts []string) {
	now := time.Now()
	if len(hosts) == 0 {
		p.showQueued(now, true)
		return
	}
	for _, o := range p.watchers() {
		for _, e := range o.named(hosts) {
			p.own.show(o, e, now, false)
		}
	}
}

func (p *Publisher) keepShowing(ctx context.Context) {
	for tick := time.Tick(roundInterval); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-tick:
			p.showQueued(now, false)
		}
	}
}

func (p *Publisher) showQueued(now time.Time, all bool) {
	if f := p.own.follower; f != nil && f.Loaded() {
		for _, o := range p.watchers() {
			for _, e := range o.dueToShow(f, now, all) {
				p.own.show(o, e, now, true)
			}
		}
	}
}

func (s *shortcut) show(o *outbox, e *entry, now time.Time, dequeued bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o.mu.Lock()
	// A host that cannot be read back is counted as refused by every other follower.
	changed := e.unshown && e.show(&s.reader, origin{partition: o.partition, liveAt: o.liveAt}) == nil
	if e.unshown = false; dequeued {
		e.turns[toOwnFollower].went(now.UnixNano())
		o.release(e)
	}
	o.mu.Unlock()
	if changed {
		s.follower.take(&s.reader, now.UnixNano())
	}
}

// dueToShow gives nothing until the partition has been live, since its state may be older than what the topic holds.
func (o *outbox) dueToShow(f *Follower, now time.Time, all bool) []*entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.shownBy == 0 && o.liveAt != 0 {
		o.shownBy = f.id
		for _, e := range o.hosts {
			o.enqueueFor(toOwnFollower, e)
		}
	}
	return o.dequeue(toOwnFollower, now, all)
}

// named returns those of the hosts that wait to be shown.
func (o *outbox) named(hosts []string) (found []*entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, name := range hosts {
		if e := o.hosts[name]; e != nil && e.unshown && o.shownBy != 0 {
			found = append(found, e)
		}
	}
	return found
}
