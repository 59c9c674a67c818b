package kafkaconn_test

import (
	"io"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"loadcast/internal/kafkaconn"
)

func TestRecordsGatherOnlyAtTheEndOfABusyPartition(t *testing.T) {
	broker := startBroker(t)
	cluster := open(t, broker.Settings())
	producer, fetcher := kafkaconn.NewProducer(cluster, "t"), kafkaconn.NewFetcher(cluster, "t", 0)
	fetcher.Relaxed = func() bool { return true }
	requests := make(chan *kmsg.FetchRequest, 1)
	broker.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		requests <- request.(*kmsg.FetchRequest)
		return nil, nil, false
	})
	var next int64
	fetch := func(wait time.Duration) (records int, request *kmsg.FetchRequest) {
		batch, err := fetcher.Fetch(t.Context(), next, wait)
		must(t, err)
		next = batch.Next
		return len(batch.Entries), <-requests
	}
	for range 50 { // on a slow machine the partition may not look busy at the first try
		must(t, producer.Send(t.Context(), numbered(3)))
		if records, request := fetch(time.Minute); records != 3 || request.MinBytes != 1 {
			t.Fatalf("a quiet partition gave %d records for a request of at least %d bytes", records, request.MinBytes)
		}
		if _, request := fetch(200 * time.Millisecond); request.MinBytes > 1 {
			if request.MaxWaitMillis > 100 {
				t.Errorf("records gather for %d ms", request.MaxWaitMillis)
			}
			if _, request = fetch(0); request.MinBytes != 1 {
				t.Error("records still gather after an empty batch")
			}
			return
		}
	}
	t.Error("records never gathered")
}

func TestLentRecordsCannotBeReadOnceTakenBack(t *testing.T) {
	lent, takeBack := kafkaconn.Lend(numbered(2))
	if key, err := io.ReadAll(lent[1].Key); string(key) != "host1" || err != nil {
		t.Errorf("the key is %q (%v)", key, err)
	}
	takeBack()
	if value, err := io.ReadAll(lent[0].Value); err == nil {
		t.Errorf("read %q", value)
	}
	if n, err := io.Copy(io.Discard, lent[1].Value); err == nil {
		t.Errorf("copied %d bytes", n)
	}
}
