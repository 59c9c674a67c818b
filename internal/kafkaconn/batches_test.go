package kafkaconn

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// encodeBatch builds a batch with franz-go's encoder. Its records lie at the given distances from its first offset.
func encodeBatch(batch kmsg.RecordBatch, deltas ...int32) []byte {
	for _, delta := range deltas {
		record := kmsg.Record{OffsetDelta: delta, TimestampDelta64: int64(delta), Key: []byte("cn017"), Value: []byte(`{"load":1}`)}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records = record.AppendTo(batch.Records)
	}
	batch.Magic, batch.NumRecords, batch.Length = 2, int32(len(deltas)), int32(49+len(batch.Records))
	return seal(batch.AppendTo(nil))
}

func seal(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], castagnoli))
	return batch
}

func encodeReply(version int16, batches []byte) []byte {
	reply := kmsg.FetchResponse{Version: version, Topics: []kmsg.FetchResponseTopic{{
		Topic: "t",
		Partitions: []kmsg.FetchResponseTopicPartition{{
			HighWatermark: 99, LastStableOffset: 90, RecordBatches: batches,
			AbortedTransactions: []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: 7, FirstOffset: 3}},
		}},
	}}}
	return reply.AppendTo(make([]byte, 4))
}

func TestRepliesOfEveryVersion(t *testing.T) {
	for version := int16(4); version <= 11; version++ {
		data := encodeReply(version, []byte("batches"))
		reply, err := parseReply(data, version)
		if err != nil || string(reply.RecordBatches) != "batches" || len(reply.AbortedTransactions) != 1 ||
			reply.AbortedTransactions[0].ProducerID != 7 || reply.AbortedTransactions[0].FirstOffset != 3 {
			t.Fatalf("version %d: got %+v, %v", version, reply, err)
		}
		if batch, err := new(parser).parse(reply, 0); err != nil || batch.End != 90 || batch.HighWatermark != 99 {
			t.Errorf("version %d: got %+v, %v", version, batch, err)
		}
		for n := range data {
			if _, err := parseReply(data[:n], version); err == nil {
				t.Errorf("version %d: the first %d bytes were accepted", version, n)
			}
		}
	}
}

func TestBatches(t *testing.T) {
	first := encodeBatch(kmsg.RecordBatch{LastOffsetDelta: 1}, 0, 1)
	second := encodeBatch(kmsg.RecordBatch{FirstOffset: 2, LastOffsetDelta: 7}, 1, 3) // compacted
	empty := encodeBatch(kmsg.RecordBatch{FirstOffset: 10, LastOffsetDelta: 4})
	damaged := slices.Clone(second)
	damaged[len(damaged)-2]++
	for _, c := range []struct {
		name       string
		batches    []byte
		from, next int64
		offsets    []int64
		problem    string
	}{
		{"gaps", slices.Concat(first, second), 1, 10, []int64{1, 3, 5}, ""},
		{"compacted tail", second, 6, 10, nil, ""},
		{"emptied batch", empty, 10, 15, nil, ""},
		{"cut by the byte limit", slices.Concat(first, second[:30]), 0, 2, []int64{0, 1}, ""},
		{"damage later", slices.Concat(first, damaged, empty), 0, 2, []int64{0, 1}, ""},
		{"damage first", slices.Concat(damaged, empty), 2, 0, nil, "offset 2 fails its checksum"},
	} {
		batch, err := new(parser).parse(&fetchReply{RecordBatches: c.batches}, c.from)
		if c.problem != "" {
			if err == nil || !strings.Contains(err.Error(), c.problem) {
				t.Errorf("%s: got %v", c.name, err)
			}
		} else if err != nil || batch.Next != c.next || !slices.Equal(offsetsOf(batch), c.offsets) {
			t.Errorf("%s: got %+v, %v", c.name, batch, err)
		}
	}
}

func offsetsOf(b *Batch) (offsets []int64) {
	for _, e := range b.Entries {
		offsets = append(offsets, e.Offset)
	}
	return offsets
}

func TestRecordTimes(t *testing.T) {
	for want, header := range map[int64]kmsg.RecordBatch{
		1002e6: {FirstTimestamp: 1000, MaxTimestamp: 5000},
		5000e6: {FirstTimestamp: 1000, MaxTimestamp: 5000, Attributes: appendTimeBit},
		0:      {FirstTimestamp: 1 << 60},
	} {
		batch, err := new(parser).parse(&fetchReply{RecordBatches: encodeBatch(header, 2)}, 0)
		if err != nil || batch.Entries[0].Time != want {
			t.Errorf("got %+v, %v; want time %d", batch, err, want)
		}
	}
}

func TestParsingAllocatesNothing(t *testing.T) {
	var p parser
	reply := &fetchReply{RecordBatches: encodeBatch(kmsg.RecordBatch{LastOffsetDelta: 2}, 0, 1, 2)}
	if n := testing.AllocsPerRun(10, func() { _, _ = p.parse(reply, 0) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzReply(f *testing.F) {
	batch := encodeBatch(kmsg.RecordBatch{LastOffsetDelta: 2}, 0, 1, 2)
	f.Add(encodeReply(11, batch), batch)
	f.Fuzz(func(t *testing.T, data, batch []byte) {
		reply, err := parseReply(data, 11)
		if err != nil {
			reply = new(fetchReply)
		}
		if len(batch) > 21 {
			reply.RecordBatches = slices.Concat(seal(slices.Clone(batch)), reply.RecordBatches) // get past the checksum
		}
		got, err := new(parser).parse(reply, 1)
		if err == nil && (got.Next < 1 || slices.ContainsFunc(offsetsOf(got), func(o int64) bool { return o < 1 })) {
			t.Errorf("got %+v", got)
		}
	})
}
