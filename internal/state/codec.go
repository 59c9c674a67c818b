// Package state saves and restores operator state. A type describes its layout once, in a method that passes a
// pointer to each field to a [Codec]; the same method then serves both directions.
//
// Integers are varints and floats are raw little-endian bits, so a restored value is identical to the saved one.
package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"loadcast/pipeline"
)

var errShort = errors.New("state ends early")

// Codec either appends fields to a buffer or loads them from one. The first failure sticks: later loads give
// zeros, so a layout method needs no error checks, only bounds on what it later uses as an index or a size.
type Codec struct {
	buf     []byte
	loading bool
	err     error
}

// Saver returns a codec that appends to buf.
func Saver(buf []byte) *Codec { return &Codec{buf: buf} }

// Loader returns a codec that reads data. Nothing it loads refers to data.
func Loader(data []byte) *Codec { return &Codec{buf: data, loading: true} }

// Loading reports the direction, for layouts that must allocate or rebuild derived fields.
func (c *Codec) Loading() bool { return c.loading }

// Bytes returns what a saver has written.
func (c *Codec) Bytes() []byte { return c.buf }

// Err returns the first failure.
func (c *Codec) Err() error { return c.err }

// Finish returns the first failure of a loader, counting unread bytes as one.
func (c *Codec) Finish() error {
	if c.loading && len(c.buf) > 0 {
		c.Fail(fmt.Errorf("%d unread bytes of state", len(c.buf)))
	}
	return c.err
}

// Fail records that the loaded state is invalid.
func (c *Codec) Fail(err error) {
	if c.err == nil {
		c.err, c.buf = err, nil
	}
}

// take consumes n bytes, or fails and returns nil.
func (c *Codec) take(n int) []byte {
	if n > len(c.buf) {
		c.Fail(errShort)
		return nil
	}
	b := c.buf[:n]
	c.buf = c.buf[n:]
	return b
}

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Int saves or loads an integer of any type.
func Int[T integer](c *Codec, v *T) {
	if !c.loading {
		c.buf = binary.AppendVarint(c.buf, int64(*v))
		return
	}
	x, n := binary.Varint(c.buf)
	if n <= 0 {
		c.Fail(errShort)
		*v = 0
		return
	}
	*v, c.buf = T(x), c.buf[n:]
}

// Int64 saves or loads single times and counts.
func (c *Codec) Int64(values ...*int64) {
	for _, v := range values {
		Int(c, v)
	}
}

// Ints saves or loads the elements of a slice whose length both sides know.
func Ints[T integer](c *Codec, v []T) {
	if c.loading {
		for i := range v {
			Int(c, &v[i])
		}
		return
	}
	buf := c.buf
	for _, x := range v {
		buf = binary.AppendVarint(buf, int64(x))
	}
	c.buf = buf
}

// Index saves or loads an integer from 0 to n-1. Any other loads as 0 and fails.
func Index[T integer](c *Codec, v *T, n int) {
	Int(c, v)
	if c.loading && (int64(*v) < 0 || int64(*v) >= int64(n)) {
		c.Fail(fmt.Errorf("index %d is outside 0 to %d", *v, n-1))
		*v = 0
	}
}

// Len saves or loads the length of a slice, and on loading makes it that long and zeroed. The caller then passes the
// elements, each in at least one byte.
func Len[T any](c *Codec, v *[]T, most int) {
	n := len(*v)
	Index(c, &n, most+1)
	if !c.loading {
		return
	}
	if n > len(c.buf) {
		c.Fail(errShort)
		n = 0
	}
	*v = append((*v)[:0], make([]T, n)...)
}

// Bool saves or loads flags.
func (c *Codec) Bool(flags ...*bool) {
	for _, v := range flags {
		var b uint8
		if *v {
			b = 1
		}
		Index(c, &b, 2)
		*v = b == 1
	}
}

// Float saves or loads single values.
func (c *Codec) Float(values ...*float64) {
	for _, v := range values {
		if !c.loading {
			c.buf = binary.LittleEndian.AppendUint64(c.buf, math.Float64bits(*v))
		} else if b := c.take(8); b != nil {
			*v = math.Float64frombits(binary.LittleEndian.Uint64(b))
		}
	}
}

// Floats saves or loads the elements of a slice whose length both sides know.
func (c *Codec) Floats(v []float64) {
	if b := c.room(8 * len(v)); !c.loading {
		for i, x := range v {
			binary.LittleEndian.PutUint64(b[8*i:], math.Float64bits(x))
		}
	} else if b != nil {
		for i := range v {
			v[i] = math.Float64frombits(binary.LittleEndian.Uint64(b[8*i:]))
		}
	}
}

// Floats32 is Floats for single precision.
func (c *Codec) Floats32(v []float32) {
	if b := c.room(4 * len(v)); !c.loading {
		for i, x := range v {
			binary.LittleEndian.PutUint32(b[4*i:], math.Float32bits(x))
		}
	} else if b != nil {
		for i := range v {
			v[i] = math.Float32frombits(binary.LittleEndian.Uint32(b[4*i:]))
		}
	}
}

// room returns the next n bytes: for a saver to fill, or for a loader to read unless it has failed.
func (c *Codec) room(n int) []byte {
	if c.loading {
		return c.take(n)
	}
	start := len(c.buf)
	c.buf = slices.Grow(c.buf, n)[:start+n]
	return c.buf[start:]
}

// String saves or loads text of up to 1 MiB.
func (c *Codec) String(v *string) {
	n := len(*v)
	Index(c, &n, 1<<20)
	if !c.loading {
		c.buf = append(c.buf, *v...)
	} else if text := c.take(n); string(text) != *v { // an equal one needs no allocation
		*v = string(text)
	}
}

// Band saves or loads a forecast.
func (c *Codec) Band(b *pipeline.Band) { c.Float(&b.Value, &b.Lower, &b.Upper) }
