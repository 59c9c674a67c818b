package main

import (
	"strings"
	"testing"
	"time"

	"loadcast/internal/kafkaconn"
	"loadcast/internal/kafkaconn/embedded"
)

func TestSendPublishesOldEventsInOrderAsNewRecords(t *testing.T) {
	broker, err := embedded.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	send := []string{"send", "--brokers", broker.Settings().Brokers[0], "--topic", "events"}
	trace := saveTrace(t, "old.csv", "time,host,load,key\n2001-01-01T00:00:10Z,cn2,2,rack1\n2001-01-01T00:00:00Z,cn1,0.1,\n")
	before := time.Now().Add(-time.Minute).UnixNano()

	if status, _, _ := runOnFiles(t.Context(), append(send, trace, saveTrace(t, "empty.csv", ""))...); status != 1 {
		t.Errorf("with an empty file the status is %d", status)
	}
	status, _, stderr := runOnFiles(t.Context(), append(send, trace)...)
	if status != 0 || !strings.HasSuffix(stderr, "read 2 rows, used 2, skipped 0; events sent to events: 2\n") {
		t.Fatalf("status %d: %s", status, stderr)
	}

	cluster, err := kafkaconn.Open(broker.Settings())
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	batch, err := kafkaconn.NewFetcher(cluster, "events", 0).Fetch(t.Context(), 0, time.Second)
	if err != nil || batch.End != 2 {
		t.Fatalf("got %+v, %v", batch, err)
	}
	for i, want := range []struct{ key, load string }{{"cn1", `"load":0.1`}, {"rack1", `"load":2`}} {
		if r := batch.Entries[i]; string(r.Key) != want.key || !strings.Contains(string(r.Value), want.load) || r.Time < before {
			t.Errorf("record %d is %s: %s at %d", i, r.Key, r.Value, r.Time)
		}
	}
}
