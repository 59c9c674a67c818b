// Package columnar reads Arrow files, Arrow streams and Parquet files as rows of text cells.
//
// The Arrow library trusts the lengths in a file: a damaged one makes it panic, or allocate so much that the
// process dies. This package checks lengths before the library sees them, caps its allocations, keeps it on the
// caller's goroutine, and turns its panics into errors. Its own faults take the same way, up to [Open] or [Table.Next].
package columnar

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

const (
	arrowMagic   = "ARROW1\x00\x00"
	streamMagic  = "\xff\xff\xff\xff"
	parquetMagic = "PAR1"
)

// Recognise reports whether a file that starts with head is Arrow or Parquet.
func Recognise(head []byte) bool {
	return bytes.HasPrefix(head, []byte(arrowMagic)) || bytes.HasPrefix(head, []byte(streamMagic)) ||
		bytes.HasPrefix(head, []byte(parquetMagic))
}

// batches returns the next stretch of the given columns, all of one length, or nil at the end. Every call names the
// same columns. The arrays are valid until the next call.
type batches func(columns []int) []arrow.Array

// Table is an open file.
type Table struct {
	// Names are the names of the columns.
	Names []string

	fields []arrow.Field
	format string
	next   batches
	batch  []arrow.Array
	row    int
	cells  [][]byte
}

// Open reads the schema of a file that [Recognise] accepts.
func Open(r *io.SectionReader) (t *Table, err error) {
	t = &Table{format: "Arrow"}
	defer t.explain(&err)
	// Real data compresses far less than this.
	mem := cappedAllocator(min(64<<20+256*r.Size(), 2<<30+r.Size()))
	switch string(readAt(r, 0, 4)) {
	case parquetMagic:
		t.format = "Parquet"
		t.fields, t.next = openParquet(r, mem)
	case streamMagic:
		t.fields, t.next = openStream(r, mem)
	default:
		t.fields, t.next = openArrowFile(r, mem)
	}
	for _, field := range t.fields {
		t.Names = append(t.Names, field.Name)
	}
	t.cells = make([][]byte, len(t.Names))
	return t, nil
}

// Flat reports whether a column holds single values, as against lists or structures.
func (t *Table) Flat(column int) bool { return !arrow.IsNested(t.fields[column].Type.ID()) }

// MayName reports whether a column holds text or whole numbers, in an encoding that can be read.
func (t *Table) MayName(column int) bool {
	field := t.fields[column]
	isText := slices.Contains([]arrow.Type{arrow.STRING, arrow.LARGE_STRING, arrow.DICTIONARY}, field.Type.ID())
	return (isText || arrow.IsInteger(field.Type.ID())) && field.Metadata.FindKey(unsupportedKey) < 0
}

// Next returns the next row, or io.EOF. It has a cell for every column, but only those named in columns, which
// must be the same in each call and not empty, are filled. A null is an empty cell.
func (t *Table) Next(columns []int) (cells [][]byte, err error) {
	defer t.explain(&err)
	for t.batch == nil || t.row >= t.batch[0].Len() {
		if t.batch = t.next(columns); t.batch == nil {
			return nil, io.EOF
		}
		t.row = 0
	}
	for i, column := range columns {
		t.cells[column] = appendCell(t.cells[column][:0], t.batch[i], t.row)
	}
	t.row++
	return t.cells, nil
}

// explain must be deferred. It turns a panic into an error that names the format.
func (t *Table) explain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%s data is damaged, cut short or unsupported: %v", t.format, cause)
	}
}

func appendCell(b []byte, column arrow.Array, i int) []byte {
	if column.IsNull(i) {
		return b
	}
	switch c := column.(type) {
	case *array.String:
		return append(b, c.Value(i)...)
	case array.BinaryLike:
		if binary, ok := c.(interface{ Value(int) []byte }); ok {
			return append(b, binary.Value(i)...)
		}
	case *array.Float64:
		return strconv.AppendFloat(b, c.Value(i), 'f', -1, 64)
	case *array.Int64:
		return strconv.AppendInt(b, c.Value(i), 10)
	case *array.Dictionary:
		return appendCell(b, c.Dictionary(), c.GetValueIndex(i))
	case *array.Duration:
		perSecond := time.Second / c.DataType().(*arrow.DurationType).Unit.Multiplier()
		return strconv.AppendFloat(b, float64(c.Value(i))/float64(perSecond), 'f', -1, 64)
	case *array.Timestamp:
		// With a zone the value is an instant. Without, it is what a clock showed.
		kind, layout := c.DataType().(*arrow.TimestampType), time.RFC3339Nano
		if kind.TimeZone == "" {
			layout = "2006-01-02T15:04:05.999999999"
		}
		return c.Value(i).ToTime(kind.Unit).AppendFormat(b, layout)
	case *array.Null:
		return b
	}
	return append(b, column.ValueStr(i)...)
}

// cappedAllocator panics, which can be recovered from, in place of an allocation past its size.
type cappedAllocator int64

func (a cappedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a cappedAllocator) Reallocate(size int, b []byte) []byte {
	if int64(size) > int64(a) {
		panic(fmt.Sprintf("a buffer claims %d bytes", size))
	}
	return memory.NewGoAllocator().Reallocate(size, b)
}

func (cappedAllocator) Free([]byte) {}

var errPastEnd = errors.New("a length reaches past the end")

// within panics unless the n bytes from offset lie in the file.
func within(r *io.SectionReader, offset, n int64) {
	if offset < 0 || n < 0 || n > r.Size()-offset {
		panic(errPastEnd)
	}
}

func readAt(r *io.SectionReader, offset, n int64) []byte {
	within(r, offset, n)
	b := make([]byte, n)
	if got, err := r.ReadAt(b, offset); got < len(b) {
		panic(err)
	}
	return b
}
