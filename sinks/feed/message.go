package feed

import (
	"errors"
	"fmt"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

// A message is about one host. It is the version's byte, a header, the host's state, and then extras: what its series
// have gained since the last message. docs/internals/feed.md has the layout.

const (
	version = 2
	// maxVersion keeps the first byte below any that JSON may start with.
	maxVersion = 8
)

// header is the part of a message that every follower reads.
type header struct {
	// host is empty in a heartbeat, which has nothing but the header.
	host        string
	time, epoch int64
	origin
	// shownBy names the follower that has had this state straight from the publisher, or is 0.
	shownBy int64
}

// origin says where and when a summary was taken.
type origin struct {
	partition int
	// liveAt is the last time at which the partition had processed all its input, or 0 while it first catches up.
	liveAt int64
	// received says that a live partition has had an event of the host since the previous message.
	received bool
	// since is the time of the message's oldest point, or 0.
	since int64
}

// extra says what follows in a message.
type extra uint8

const (
	noMore extra = iota
	pointsExtra
	lookAheadExtra
	extras
)

func appendHeader(b []byte, h *header) []byte {
	c := codec{Codec: state.Saver(append(b, version))}
	c.header(h)
	return c.Bytes()
}

// appendExtra appends the points of the series at the index, or its look-ahead.
func appendExtra(b []byte, kind extra, index int, s *pipeline.SeriesSummary) []byte {
	c := codec{Codec: state.Saver(b)}
	state.Int(c.Codec, &kind)
	state.Int(c.Codec, &index)
	c.extra(kind, s)
	return c.Bytes()
}

// reader decodes messages. Each reuses the memory of the one before, but for the look-aheads.
type reader struct {
	header
	summary pipeline.Summary
	// rest is where the body starts. It is nil if the message was in version 1, which is read whole.
	rest      *state.Codec
	unwrapped []byte
}

// readHeader starts on a message of any version.
func (r *reader) readHeader(message []byte) (err error) {
	if len(message) == 0 || message[0] > maxVersion {
		var found bool
		if message, found, err = r.unwrapJSON(message); err != nil {
			return err
		} else if !found {
			r.rest = nil
			r.header, err = decodeJSON(message, &r.summary)
			return err
		}
	}
	if message[0] != version {
		return unknownVersion(int(message[0]))
	}
	r.rest = state.Loader(message[1:])
	c := codec{Codec: r.rest}
	c.header(&r.header)
	return c.Err()
}

func unknownVersion(v int) error {
	return fmt.Errorf("format version %d, while this release reads 1 and %d", v, version)
}

// readBody fills in the summary from the rest of the message.
func (r *reader) readBody() error {
	if r.rest == nil {
		return nil
	}
	c, s := codec{Codec: r.rest}, &r.summary
	r.readState(&c)
	for {
		var kind extra
		if state.Index(c.Codec, &kind, int(extras)); kind == noMore {
			return c.Finish()
		}
		var index int
		if state.Index(c.Codec, &index, len(s.Series)); c.Err() != nil {
			return errors.New("an extra belongs to no series")
		}
		c.extra(kind, &s.Series[index])
	}
}

// readState fills in the summary from the header and a host's state.
func (r *reader) readState(c *codec) {
	s := &r.summary
	s.Host, s.Time, s.Epoch, s.Partition = r.host, r.time, r.epoch, max(r.partition, 0)
	c.host(s)
}
