package kafkaconn

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxReplyBytes bounds a fetch reply, and each of its batches once decompressed.
const maxReplyBytes = 128 << 20

// maxThrottle bounds one wait for a quota, which must end before the request times out.
const maxThrottle = requestTimeout * 2 / 3

var errTruncated = errors.New("the broker's reply is cut short or malformed")

// fetchCall is a fetch request that keeps the reply's bytes. kafka-go routes, connects and encodes it, but its
// decoding is bypassed, because that drops a batch's last offset, the aborted transactions and broker-assigned
// timestamps, and takes longer per record than a forecast does.
type fetchCall struct {
	*fetch.Request
	version int16
	reply   []byte
	// done is closed when the caller gives up.
	done <-chan struct{}
	// throttled is how long the call waited because of a quota.
	throttled time.Duration
}

var _ interface {
	protocol.BrokerMessage
	protocol.RawExchanger
} = (*fetchCall)(nil)

// fetchWant asks for the records from offset on, once they come to minBytes or wait has passed.
type fetchWant struct {
	offset   int64
	minBytes int32
	wait     time.Duration
}

func newFetchCall(ctx context.Context, topic string, partition int, want fetchWant, buffer []byte) *fetchCall {
	return &fetchCall{done: ctx.Done(), reply: buffer, Request: &fetch.Request{
		ReplicaID: -1, SessionEpoch: -1, IsolationLevel: int8(kafka.ReadCommitted),
		MaxWaitTime: int32(want.wait.Milliseconds()), MinBytes: want.minBytes, MaxBytes: fetchBytes,
		Topics: []fetch.RequestTopic{{Topic: topic, Partitions: []fetch.RequestPartition{{
			Partition: int32(partition), FetchOffset: want.offset, PartitionMaxBytes: fetchBytes,
			CurrentLeaderEpoch: -1, LogStartOffset: -1,
		}}}},
	}}
}

// Required notes the version that the connection has agreed on.
func (c *fetchCall) Required(versions map[protocol.ApiKey]int16) bool {
	c.version = min(versions[protocol.Fetch], 11) // later versions have another header
	return true
}

// RawExchange sends the request and reads the reply. The connection carries one request at a time.
func (c *fetchCall) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	if err := protocol.WriteRequest(conn, c.version, 0, clientID, c.Request); err != nil {
		return nil, err
	}
	var header [4]byte
	if _, err := io.ReadFull(conn, header[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > maxReplyBytes {
		return nil, fmt.Errorf("the reply has %d bytes; the limit is %d", size, maxReplyBytes)
	}
	c.reply = slices.Grow(c.reply[:0], int(size))[:size]
	if _, err := io.ReadFull(conn, c.reply); err != nil {
		return nil, err
	}
	// The broker ignores a throttled connection for the time that it names. Waiting here keeps that connection out
	// of the pool, where it would hold up commits and health probes.
	in := kbin.Reader{Src: c.reply}
	in.Int32() // correlation id
	if c.throttled = min(time.Duration(in.Int32())*time.Millisecond, maxThrottle); c.throttled > 0 {
		select {
		case <-time.After(c.throttled):
		case <-c.done:
		}
	}
	return c, nil
}

// fetchReply is the one partition of a reply.
type fetchReply = kmsg.FetchResponseTopicPartition

// parseReply reads the reply to a fetch of one partition. Its batches point into data.
func parseReply(data []byte, version int16) (*fetchReply, error) {
	const correlationID = 4
	reply := kmsg.FetchResponse{Version: version}
	switch {
	case len(data) < correlationID || reply.ReadFrom(data[correlationID:]) != nil:
		return nil, errTruncated
	case reply.ErrorCode != 0:
		return nil, kafka.Error(reply.ErrorCode)
	case len(reply.Topics) == 0 && reply.ThrottleMillis > 0: // how a broker enforces a quota
		return nil, kafka.ThrottlingQuotaExceeded
	case len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1:
		return nil, errTruncated
	}
	partition := &reply.Topics[0].Partitions[0]
	if partition.ErrorCode != 0 {
		return nil, kafka.Error(partition.ErrorCode)
	}
	return partition, nil
}
