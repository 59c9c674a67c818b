package columnar

import (
	"encoding/binary"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

func openStream(r *io.SectionReader, mem memory.Allocator) ([]arrow.Field, batches) {
	for offset := int64(0); offset < r.Size(); {
		if int32At(r, offset) != -1 {
			panic("a message lacks its marker")
		}
		length := int32At(r, offset+4)
		if length == 0 {
			break
		}
		body := checkMessage(readAt(r, offset+8, length))
		within(r, offset+8+length, body)
		offset += 8 + length + body
	}
	reader, err := ipc.NewReader(r, ipc.WithAllocator(mem))
	must(err)
	return reader.Schema().Fields(), pick(reader.Read)
}

func openArrowFile(r *io.SectionReader, mem memory.Allocator) ([]arrow.Field, batches) {
	const tail = 4 + 6 // the footer's length and the magic
	if string(readAt(r, r.Size()-6, 6)) != arrowMagic[:6] {
		panic("the footer is missing")
	}
	length := int32At(r, r.Size()-tail)
	footer := root(readAt(r, r.Size()-tail-length, length))
	checkSchema(footer.table(footerSchema))
	for _, slot := range []int{footerDictionaries, footerBatches} {
		const blockBytes = 24
		for blocks := footer.vector(slot, blockBytes); len(blocks) > 0; blocks = blocks[blockBytes:] {
			offset, meta := flatbuffers.GetInt64(blocks), int64(flatbuffers.GetInt32(blocks[8:]))
			within(r, offset+meta, flatbuffers.GetInt64(blocks[16:]))
			prefix := int64(4)
			if int32At(r, offset) == -1 {
				prefix = 8
			}
			checkMessage(readAt(r, offset+prefix, meta-prefix))
		}
	}
	reader, err := ipc.NewFileReader(r, ipc.WithAllocator(mem))
	must(err)
	return reader.Schema().Fields(), pick(reader.Read)
}

func pick(read func() (arrow.Record, error)) batches {
	return func(columns []int) (arrays []arrow.Array) {
		record, err := read()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a file that was cut short
			return nil
		}
		must(err)
		for _, i := range columns {
			arrays = append(arrays, record.Column(i))
		}
		return arrays
	}
}

func int32At(r *io.SectionReader, offset int64) int64 {
	return int64(int32(binary.LittleEndian.Uint32(readAt(r, offset, 4))))
}

// Slots and message types of Arrow's Message.fbs, Schema.fbs and File.fbs.
const (
	messageType, messageHeader, messageBodyLength   = 1, 2, 3
	schemaMessage, dictionaryMessage, batchMessage  = 1, 2, 3
	schemaFields, schemaMetadata                    = 1, 2
	fieldChildren, fieldMetadata                    = 5, 6
	dictionaryData, batchVariadicCounts             = 1, 4
	footerSchema, footerDictionaries, footerBatches = 1, 2, 3
)

const (
	maxFields  = 1 << 16
	maxNesting = 64
	maxBuffers = 1 << 16 // of one column
)

// checkMessage panics if the message holds a count that the library must not allocate by. It returns the length
// of the body.
func checkMessage(meta []byte) int64 {
	message := root(meta)
	header := message.table(messageHeader)
	switch message.GetByteSlot(vtableOffset(messageType), 0) {
	case schemaMessage:
		checkSchema(header)
	case dictionaryMessage:
		checkBatch(header.table(dictionaryData))
	case batchMessage:
		checkBatch(header)
	default:
		panic("a message is of an unknown type")
	}
	return message.GetInt64Slot(vtableOffset(messageBodyLength), 0)
}

func checkBatch(batch flatTable) {
	for counts := batch.vector(batchVariadicCounts, 8); len(counts) > 0; counts = counts[8:] {
		if flatbuffers.GetUint64(counts) > maxBuffers {
			panic("a column claims too many buffers")
		}
	}
}

func checkSchema(schema flatTable) {
	fields := 0
	var check func(t flatTable, children, metadata, depth int)
	check = func(t flatTable, children, metadata, depth int) {
		if fields++; fields > maxFields || depth > maxNesting {
			panic("the schema is too large or too deep")
		}
		t.vector(metadata, 4)
		for i := range len(t.vector(children, 4)) / 4 {
			check(t.at(t.Vector(t.slot(children))+flatbuffers.UOffsetT(4*i)), fieldChildren, fieldMetadata, depth+1)
		}
	}
	check(schema, schemaFields, schemaMetadata, 0)
}

// flatTable is a FlatBuffers table. Its methods panic on an offset that leads outside the buffer.
type flatTable struct{ flatbuffers.Table }

func root(b []byte) flatTable { return flatTable{flatbuffers.Table{Bytes: b}}.at(0) }

func vtableOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t flatTable) slot(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(vtableOffset(slot)))
}

// at follows the pointer at a position.
func (t flatTable) at(position flatbuffers.UOffsetT) flatTable {
	t.Pos = t.Indirect(position)
	return t
}

func (t flatTable) table(slot int) flatTable {
	if t.slot(slot) == 0 {
		panic("a required part is missing")
	}
	return t.at(t.Pos + t.slot(slot))
}

// vector returns the bytes of a vector whose elements have the given width.
func (t flatTable) vector(slot, width int) []byte {
	offset := t.slot(slot)
	if offset == 0 {
		return nil
	}
	rest, length := t.Bytes[t.Vector(offset):], width*t.VectorLen(offset)
	if length > len(rest) {
		panic(errPastEnd)
	}
	return rest[:length]
}
