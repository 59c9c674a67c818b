package kafkaconn

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"loadcast/pipeline"
)

// Lend returns the records for one request, without a copy. The transport goes on reading a request that the caller has
// given up on, so the caller must call takeBack before it changes their bytes; such a request then fails. A nil key or
// value is Kafka's null.
//
// Copies, and collecting them, would cost a live worker 13 to 17% more CPU time, with a checkpoint every 10 s.
func Lend(records []pipeline.Record) (lent []kafka.Record, takeBack func()) {
	l := new(loan)
	fields := make([]lentBytes, 0, 2*len(records))
	lend := func(b []byte) kafka.Bytes {
		if b == nil {
			return nil
		}
		fields = append(fields, lentBytes{loan: l, rest: *bytes.NewReader(b)})
		return &fields[len(fields)-1]
	}
	lent = make([]kafka.Record, len(records))
	for i, r := range records {
		lent[i] = kafka.Record{Time: time.Unix(0, r.Time), Key: lend(r.Key), Value: lend(r.Value)}
	}
	return lent, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.ended = true
	}
}

var errTakenBack = errors.New("the request was given up")

type loan struct {
	mu    sync.Mutex
	ended bool
}

type lentBytes struct {
	*loan
	rest bytes.Reader
}

func (b *lentBytes) Len() int     { return b.rest.Len() }
func (b *lentBytes) Close() error { return nil }

func (b *lentBytes) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended {
		return 0, errTakenBack
	}
	return b.rest.Read(p)
}

// WriteTo spares the transport a buffer for each key and value. It writes to memory, and so does not block takeBack.
func (b *lentBytes) WriteTo(w io.Writer) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended {
		return 0, errTakenBack
	}
	return b.rest.WriteTo(w)
}
