package kafkaconn

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"loadcast/pipeline/partition"
)

// Bits of a record batch's attributes: https://kafka.apache.org/documentation/#recordbatch.
const (
	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

// inflateBytes ends a fetch early once so much has been decompressed. The rest is fetched again.
const inflateBytes = 16 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// parser turns record batches into records that point into the reply, or into its own reused buffer.
type parser struct {
	batch    Batch
	inflated bytes.Buffer
}

// parse returns the records from offset on. A damaged batch is an error once those before it are delivered.
func (p *parser) parse(reply *fetchReply, offset int64) (*Batch, error) {
	p.batch = Batch{Entries: p.batch.Entries[:0], Next: offset, End: reply.HighWatermark, HighWatermark: reply.HighWatermark}
	if reply.LastStableOffset >= 0 {
		p.batch.End = reply.LastStableOffset
	}
	p.inflated.Reset()
	for in := (kbin.Reader{Src: reply.RecordBatches}); p.inflated.Len() < inflateBytes; {
		start := in.Src
		first := in.Int64()
		if in.Span(int(in.Int32())); !in.Ok() { // the broker cuts the last batch at the byte limit
			break
		}
		good := len(p.batch.Entries)
		if err := p.parseBatch(reply, start[:len(start)-len(in.Src)]); err != nil {
			if p.batch.Next == offset {
				return nil, fmt.Errorf("the record batch at offset %d %w", first, err)
			}
			p.batch.Entries = p.batch.Entries[:good]
			break
		}
	}
	return &p.batch, nil
}

func (p *parser) parseBatch(reply *fetchReply, data []byte) error {
	const checksumEnd = 21 // the checksum covers the rest of the batch
	var b kmsg.RecordBatch
	err := b.ReadFrom(data)
	last := b.FirstOffset + int64(b.LastOffsetDelta)
	// An aborted transaction runs from its first offset to its producer's next marker.
	covers := func(t kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
		return t.ProducerID == b.ProducerID && t.FirstOffset <= last
	}
	switch {
	case b.Magic != 2:
		return fmt.Errorf("has format %d; only format 2, of Kafka 0.11 and later, is read", b.Magic)
	case err != nil:
		return errors.New("is cut short")
	case uint32(b.CRC) != crc32.Checksum(data[checksumEnd:], castagnoli):
		return errors.New("fails its checksum")
	case b.Attributes&controlBit != 0:
		reply.AbortedTransactions = slices.DeleteFunc(reply.AbortedTransactions, covers)
	case b.Attributes&transactionalBit != 0 && slices.ContainsFunc(reply.AbortedTransactions, covers):
	case b.NumRecords > 0:
		if err := p.parseRecords(&b); err != nil {
			return err
		}
	}
	p.batch.Next = max(p.batch.Next, last+1)
	return nil
}

func (p *parser) parseRecords(b *kmsg.RecordBatch) (err error) {
	in := kbin.Reader{Src: b.Records}
	if codec := b.Attributes & codecBits; codec != 0 {
		if in.Src, err = p.inflate(compress.Compression(codec), b.Records); err != nil {
			return fmt.Errorf("cannot be decompressed: %w", err)
		}
	}
	for range b.NumRecords {
		record := kbin.Reader{Src: in.VarintBytes()}
		record.Int8() // attributes
		millis := b.FirstTimestamp + record.Varlong()
		offset := b.FirstOffset + record.Varlong()
		key, value := record.VarintBytes(), record.VarintBytes()
		if !record.Ok() {
			return errors.New("holds a malformed record")
		}
		if offset < p.batch.Next {
			continue
		}
		if b.Attributes&appendTimeBit != 0 {
			millis = b.MaxTimestamp
		}
		if millis < 0 || millis > math.MaxInt64/1_000_000 {
			millis = 0
		}
		p.batch.Entries = append(p.batch.Entries, partition.Entry{})
		e := &p.batch.Entries[len(p.batch.Entries)-1]
		e.Key, e.Value, e.Time, e.Offset = key, value, millis*1e6, offset
	}
	return nil
}

func (p *parser) inflate(compression compress.Compression, data []byte) ([]byte, error) {
	codec := compression.Codec()
	if codec == nil {
		return nil, fmt.Errorf("unknown codec %d", compression)
	}
	reader := codec.NewReader(bytes.NewReader(data))
	defer reader.Close()
	// The buffer is only appended to, so growing it leaves earlier records intact in the old array.
	start := p.inflated.Len()
	n, err := p.inflated.ReadFrom(io.LimitReader(reader, maxReplyBytes+1))
	if n > maxReplyBytes {
		return nil, fmt.Errorf("it is larger than %d bytes", maxReplyBytes)
	}
	return p.inflated.Bytes()[start:], err
}
