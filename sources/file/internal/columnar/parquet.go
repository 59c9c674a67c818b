package columnar

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/compress"
	"github.com/apache/arrow/go/v15/parquet/file"
	"github.com/apache/arrow/go/v15/parquet/pqarrow"
	"github.com/apache/arrow/go/v15/parquet/schema"
)

const parquetBatchRows = 8192

// unsupportedEncodings are those that the library lacks, or fails on for valid files.
var unsupportedEncodings = []string{"BYTE_STREAM_SPLIT", "DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"}

// unsupportedKey marks, in its metadata, a field that has such an encoding.
const unsupportedKey = "loadcast.unsupported"

// parquetFile reads column by column, because the library's record reader starts goroutines whose panics nobody
// could recover from.
type parquetFile struct {
	file    *io.SectionReader
	reader  *pqarrow.FileReader
	fields  []arrow.Field
	mem     memory.Allocator
	columns []*pqarrow.ColumnReader
	left    int64
}

func openParquet(r *io.SectionReader, mem memory.Allocator) (fields []arrow.Field, next batches) {
	const tail = 4 + 4 // the footer's length and the magic
	if string(readAt(r, r.Size()-4, 4)) != parquetMagic {
		panic("the footer is missing")
	}
	length := int32At(r, r.Size()-tail)
	checkFooter(readAt(r, r.Size()-tail-length, length))

	properties := parquet.NewReaderProperties(mem)
	properties.BufferedStreamEnabled, properties.BufferSize = true, 64<<10
	raw, err := file.NewParquetReader(r, file.WithReadProps(properties))
	must(err)
	// The library would read a stored Arrow schema unchecked, and then not heed the part that matters here.
	stored := storedFields(raw.MetaData().KeyValueMetadata().FindValue("ARROW:schema"), mem)
	raw.MetaData().FileMetaData.KeyValueMetadata = nil
	reader, err := pqarrow.NewFileReader(raw, pqarrow.ArrowReadProperties{BatchSize: parquetBatchRows}, mem)
	must(err)
	for i, column := range reader.Manifest.Fields {
		field := *column.Field
		if i < len(stored) && stored[i].Type.ID() == arrow.DURATION && field.Type.ID() == arrow.INT64 {
			field.Type = stored[i].Type // Parquet has no type for a duration
		}
		// The library takes every time for UTC, even one that was stored without a zone.
		if logical, ok := raw.MetaData().Schema.Root().Field(i).LogicalType().(*schema.TimestampLogicalType); ok {
			stamp := &arrow.TimestampType{Unit: field.Type.(*arrow.TimestampType).Unit}
			if field.Type = stamp; logical.IsAdjustedToUTC() {
				stamp.TimeZone = "UTC"
			}
		}
		if column.IsLeaf() && checkEncodings(raw, &column) != nil {
			field.Metadata = arrow.NewMetadata([]string{unsupportedKey}, []string{""})
		}
		fields = append(fields, field)
	}
	return fields, (&parquetFile{file: r, reader: reader, fields: fields, mem: mem, left: raw.NumRows()}).next
}

func storedFields(encoded *string, mem memory.Allocator) []arrow.Field {
	if encoded == nil {
		return nil
	}
	message, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(*encoded, "="))
	must(err)
	fields, _ := openStream(io.NewSectionReader(bytes.NewReader(message), 0, int64(len(message))), mem)
	return fields
}

func (p *parquetFile) next(columns []int) []arrow.Array {
	if p.left <= 0 {
		return nil
	}
	for _, i := range columns[len(p.columns):] {
		p.openColumn(i)
	}
	rows := min(p.left, parquetBatchRows)
	p.left -= rows
	var arrays []arrow.Array
	for i, column := range p.columns {
		chunks, err := column.NextBatch(rows)
		must(err)
		if int64(chunks.Len()) != rows {
			panic("a column has fewer rows than the footer says")
		}
		whole, err := array.Concatenate(chunks.Chunks(), p.mem)
		must(err)
		data := whole.Data()
		arrays = append(arrays, array.MakeFromData(
			array.NewData(p.fields[columns[i]].Type, data.Len(), data.Buffers(), nil, data.NullN(), data.Offset())))
	}
	return arrays
}

func checkEncodings(raw *file.Reader, field *pqarrow.SchemaField) error {
	for g := range raw.NumRowGroups() {
		chunk, err := raw.MetaData().RowGroup(g).ColumnChunk(field.ColIndex)
		if err != nil {
			return err
		}
		for _, encoding := range chunk.Encodings() {
			if slices.Contains(unsupportedEncodings, encoding.String()) {
				return fmt.Errorf("column %q has the encoding %v; save it with the plain or dictionary encoding", field.Field.Name, encoding)
			}
		}
	}
	return nil
}

func (p *parquetFile) openColumn(i int) {
	field := &p.reader.Manifest.Fields[i]
	if !field.IsLeaf() {
		panic(fmt.Sprintf("column %q is nested", field.Field.Name))
	}
	raw := p.reader.ParquetReader()
	must(checkEncodings(raw, field))
	groups := make([]int, raw.NumRowGroups())
	for g := range groups {
		groups[g] = g
		chunk, err := raw.MetaData().RowGroup(g).ColumnChunk(field.ColIndex)
		must(err)
		start := chunk.DataPageOffset()
		if chunk.HasDictionaryPage() && chunk.DictionaryPageOffset() > 0 {
			start = min(start, chunk.DictionaryPageOffset())
		}
		within(p.file, start, chunk.TotalCompressedSize())
		checkPages(io.NewSectionReader(p.file, start, chunk.TotalCompressedSize()), chunk.Compression() == compress.Codecs.Snappy)
	}
	column, err := p.reader.GetFieldReader(context.Background(), i, map[int]bool{field.ColIndex: true}, groups)
	must(err)
	p.columns = append(p.columns, column)
}
