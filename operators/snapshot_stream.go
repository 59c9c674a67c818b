package operators

import "slices"

// Streamed is an engine whose state is saved and restored a host at a time, so that a checkpoint takes neither a long
// pause nor a second copy of the state. The partition loop then calls neither Save nor Restore, which is why this is a
// type of its own: one that embeds an [Engine] may have replaced those two.
type Streamed struct{ *Engine }

// pendingCopy is a snapshot that has been cut, and whose hosts are being copied.
//
// A host is copied before its first change after the cut. Saved state changes in only two ways: an event changes its own
// host, after [Engine.copyHost]; and a pass over all hosts, such as a sweep, follows [Engine.copyAll].
type pendingCopy struct {
	snapshot
	emit func([]byte)
	// rest holds the hosts that CopyNext has not come to.
	rest  []*host
	frame []byte // reused
}

// Cut begins a snapshot of the present state. Its bytes go to emit, which must not keep them, during this call and later
// ones of any method, until CopyNext has returned false. Only then may the next begin.
func (g Streamed) Cut(emit func([]byte)) {
	for place, h := range g.hosts {
		h.uncopied = int32(place) + 1
	}
	g.copying = &pendingCopy{snapshot: snapshot{engine: g.Engine}, emit: emit, rest: slices.Clone(g.hosts)}
	emit(g.copying.appendHead(nil))
}

// Passes counts the passes over all hosts. One completes a snapshot at once, so a large state is best cut just after one.
func (g Streamed) Passes() int { return g.passes }

// CopyNext emits one more host, unless it was copied before a change. It returns false once the snapshot is whole.
func (g Streamed) CopyNext() bool {
	c := g.copying
	if c == nil || len(c.rest) == 0 {
		g.copying = nil
		return false
	}
	prefetchAhead(c.rest)
	g.copyHost(c.rest[0])
	c.rest = c.rest[1:]
	return true
}

// copyHost must precede any change to the saved state of a host, which may be nil.
func (g *Engine) copyHost(h *host) {
	if h == nil || h.uncopied == 0 {
		return
	}
	c := g.copying
	c.frame, h.uncopied = c.appendHost(c.frame[:0], int(h.uncopied)-1, h), 0
	c.emit(c.frame)
}

// copyAll must precede a pass that may change any host.
func (g *Engine) copyAll() {
	g.passes++
	for more := true; more; {
		more = Streamed{g}.CopyNext()
	}
}
