//go:build services

package test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"loadcast/internal/kafkaconn"
)

// The in-process broker is laxer than Kafka, so the fetcher's own parsing is checked against the real one too.
func TestFetcherReadsEveryCodecAndOnlyCommittedRecords(t *testing.T) {
	topic := shared.newTopic(t, 1)
	var want []string
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		value := strings.Repeat(codec, 100)
		want = append(want, value, value)
		cmd := command("kcat", "-P", "-b", shared.broker(), "-t", topic, "-X", "compression.codec="+codec)
		cmd.Stdin = strings.NewReader(value + "\n" + value + "\n")
		output(t, cmd)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(shared.broker()), kgo.DefaultProduceTopic(topic), kgo.TransactionalID(topic))
	must(t, err)
	defer client.Close()
	for _, value := range []string{"aborted", "committed", "aborted", "committed"} {
		must(t, client.BeginTransaction())
		must(t, client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		must(t, client.EndTransaction(t.Context(), value == "committed"))
	}
	want = append(want[1:], "committed", "committed")

	fetcher := kafkaconn.NewFetcher(shared.cluster(t), topic, 0)
	var got []string
	next := int64(1)
	eventually(t, func() error {
		batch, err := fetcher.Fetch(t.Context(), next, time.Second)
		must(t, err)
		for _, record := range batch.Entries {
			got = append(got, string(record.Value))
		}
		if next = batch.Next; next < 18 { // ten records, then four with a marker each
			return fmt.Errorf("at offset %d", next)
		}
		return nil
	})
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	_, err = fetcher.Fetch(t.Context(), 19, 0)
	if outside, _ := errors.AsType[*kafkaconn.RangeError](err); outside == nil || outside.End != 18 {
		t.Errorf("past the end: got %v", err)
	}
}
