package kafkaconn_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"loadcast/internal/kafkaconn"
	"loadcast/internal/kafkaconn/embedded"
	"loadcast/internal/secure/securetest"
	"loadcast/pipeline"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startBroker(t testing.TB, options ...kfake.Opt) *embedded.Broker {
	broker, err := embedded.Start(options...)
	must(t, err)
	t.Cleanup(broker.Close)
	return broker
}

func open(t testing.TB, s kafkaconn.Settings) *kafkaconn.Cluster {
	cluster, err := kafkaconn.Open(s)
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// otherClient returns a franz-go client, so that the fetcher is tested on batches that kafka-go did not write.
func otherClient(t testing.TB, broker *embedded.Broker, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DefaultProduceTopic("t"))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func numbered(n int) []pipeline.Record {
	records := make([]pipeline.Record, n)
	for i := range records {
		records[i] = pipeline.Record{
			Key: fmt.Appendf(nil, "host%d", i%7), Value: fmt.Appendf(nil, "%060d", i), Time: 1.7e18 + int64(i)*1e6,
		}
	}
	return records
}

// readAll returns the records of topic t from offset to the end, and the offset reached.
func readAll(t testing.TB, cluster *kafkaconn.Cluster, partition int, offset int64) (records []pipeline.Record, next int64) {
	t.Helper()
	fetcher := kafkaconn.NewFetcher(cluster, "t", partition)
	for {
		batch, err := fetcher.Fetch(t.Context(), offset, 0)
		must(t, err)
		for _, r := range batch.Entries {
			records = append(records, pipeline.Record{Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), Time: r.Time})
		}
		if offset = batch.Next; offset >= batch.End {
			return records, offset
		}
	}
}

func TestRecordsComeBackAsSent(t *testing.T) {
	cluster := open(t, startBroker(t).Settings())
	sent := numbered(30_000) // several requests each way
	sent[1].Key, sent[2].Value, sent[3].Value = nil, nil, []byte{}
	must(t, kafkaconn.NewProducer(cluster, "t").Send(t.Context(), sent))
	got, next := readAll(t, cluster, 0, 0)
	if next != 30_000 || !reflect.DeepEqual(sent, got) {
		t.Errorf("read %d records up to offset %d, and not those sent", len(got), next)
	}
}

func TestFetchStartsInsideABatchOfEveryCodec(t *testing.T) {
	for name, codec := range map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		t.Run(name, func(t *testing.T) {
			broker := startBroker(t, kfake.SeedTopics(1, "t"))
			sent := numbered(600)
			client := otherClient(t, broker, kgo.ProducerBatchCompression(codec))
			for part := range slices.Chunk(sent, 200) {
				var batch []*kgo.Record
				for _, r := range part {
					batch = append(batch, &kgo.Record{
						Key: r.Key, Value: r.Value, Timestamp: time.Unix(0, r.Time), Headers: []kgo.RecordHeader{{Key: "h"}},
					})
				}
				must(t, client.ProduceSync(t.Context(), batch...).FirstErr())
			}
			got, _ := readAll(t, open(t, broker.Settings()), 0, 50)
			if diff := cmp.Diff(sent[50:], got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	broker := startBroker(t, kfake.SeedTopics(1, "t"))
	client := otherClient(t, broker, kgo.TransactionalID("x"))
	for _, value := range []string{"aborted", "first", "aborted", "second", "open"} {
		must(t, client.BeginTransaction())
		must(t, client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		if value != "open" {
			must(t, client.EndTransaction(t.Context(), value != "aborted"))
		}
	}
	got, next := readAll(t, open(t, broker.Settings()), 0, 0)
	if len(got) != 2 || string(got[0].Value) != "first" || string(got[1].Value) != "second" || next != 8 {
		t.Errorf("got %v up to offset %d, want first and second up to 8", got, next)
	}
}

func TestOffsetsOutsideTheLog(t *testing.T) {
	broker := startBroker(t)
	cluster := open(t, broker.Settings())
	must(t, kafkaconn.NewProducer(cluster, "t").Send(t.Context(), numbered(10)))
	must(t, broker.DeleteRecords("t", 0, 4))
	fetcher := kafkaconn.NewFetcher(cluster, "t", 0)
	for _, offset := range []int64{3, 11} {
		_, err := fetcher.Fetch(t.Context(), offset, 0)
		got, _ := errors.AsType[*kafkaconn.RangeError](err)
		if got == nil || *got != (kafkaconn.RangeError{Topic: "t", Offset: offset, First: 4, End: 10}) || kafkaconn.Retryable(err) {
			t.Errorf("offset %d: got %v", offset, err)
		}
	}
	if batch, err := fetcher.Fetch(t.Context(), 10, time.Millisecond); err != nil || len(batch.Entries) > 0 || batch.Next != 10 || batch.End != 10 {
		t.Errorf("at the end: got %+v, %v", batch, err)
	}
}

func TestLookupsCreateNothingAndSeeNewTopicsAtOnce(t *testing.T) {
	broker := startBroker(t)
	cluster := open(t, broker.Settings())
	fetcher := kafkaconn.NewFetcher(cluster, "t", 2)
	if _, err := fetcher.Fetch(t.Context(), 0, 0); !errors.Is(err, kafkaconn.ErrNoTopic) {
		t.Fatalf("got %v, want ErrNoTopic", err)
	}
	must(t, broker.CreateTopic("t", 3, nil))
	_, err := fetcher.Fetch(t.Context(), 0, 0)
	must(t, err)
	for topic, want := range map[string]int{"t": 3, "new": 5} {
		must(t, cluster.EnsureTopic(t.Context(), kafka.TopicConfig{Topic: topic, NumPartitions: 5}))
		if got, err := cluster.Partitions(t.Context(), topic); got != want {
			t.Errorf("%s has %d partitions (%v), want %d", topic, got, err, want)
		}
	}
}

func TestKeysGoWhereTheJavaClientPutsThem(t *testing.T) {
	cluster := open(t, startBroker(t, kfake.SeedTopics(4, "t")).Settings())
	sent := numbered(70)
	must(t, kafkaconn.NewProducer(cluster, "t").Send(t.Context(), sent))
	java := kgo.StickyKeyPartitioner(nil).ForTopic("t")
	for partition := range 4 {
		var want []pipeline.Record
		for _, r := range sent {
			if java.Partition(&kgo.Record{Key: r.Key}, 4) == partition {
				want = append(want, r)
			}
		}
		got, _ := readAll(t, cluster, partition, 0)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("partition %d: %s", partition, diff)
		}
	}
}

// refuseOnce answers the next produce request with an error code.
func refuseOnce(broker *embedded.Broker, code *kerr.Error) {
	broker.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.ProduceResponse)
		reply.Topics = []kmsg.ProduceResponseTopic{{Topic: "t", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: code.Code}}}}
		return reply, nil, true
	})
}

func TestSendOutlastsPassingFaultsOnly(t *testing.T) {
	broker := startBroker(t)
	cluster := open(t, broker.Settings())
	producer := kafkaconn.NewProducer(cluster, "t")
	sent := numbered(20)
	for i, code := range []*kerr.Error{kerr.NotEnoughReplicas, kerr.MessageTooLarge} {
		refuseOnce(broker, code)
		must(t, producer.Send(t.Context(), sent[10*i:10*i+10]))
	}
	refuseOnce(broker, kerr.TopicAuthorizationFailed)
	if err := producer.Send(t.Context(), sent); !errors.Is(err, kafka.TopicAuthorizationFailed) {
		t.Errorf("got %v, want the broker's refusal", err)
	}
	if got, _ := readAll(t, cluster, 0, 0); !cmp.Equal(sent, got) {
		t.Error(cmp.Diff(sent, got))
	}

	broker.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := producer.Send(ctx, sent); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("without a broker: got %v, want to wait out the context", err)
	}
	if err := cluster.Ping(t.Context()); err == nil {
		t.Error("Ping succeeded without a broker")
	}
}

func TestTLSWithClientCertificateAndSASL(t *testing.T) {
	certificate := securetest.NewCertificate(t)
	broker := startBroker(t, kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "u", "hunter2"), kfake.Superuser("SCRAM-SHA-256", "u", "hunter2"), kfake.Superuser("SCRAM-SHA-512", "u", "hunter2"),
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{certificate.Pair}, ClientCAs: certificate.Pool, ClientAuth: tls.RequireAndVerifyClientCert}))
	good := broker.Settings()
	good.TLS = kafkaconn.TLS{CAFile: certificate.CertFile, CertFile: certificate.CertFile, KeyFile: certificate.KeyFile}
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		good.SASL = kafkaconn.SASL{Mechanism: mechanism, Username: "u", Password: "hunter2"}
		cluster := open(t, good)
		must(t, cluster.Ping(t.Context()))
		must(t, kafkaconn.NewProducer(cluster, "t").Send(t.Context(), numbered(1)))
	}
	if got, _ := readAll(t, open(t, good), 0, 0); len(got) != 3 {
		t.Errorf("read %d records, want 3", len(got))
	}
	for name, spoil := range map[string]func(*kafkaconn.Settings){
		"wrong password":        func(s *kafkaconn.Settings) { s.SASL.Password = "hunter3" },
		"unusable password":     func(s *kafkaconn.Settings) { s.SASL.Password = "hunter\a" },
		"no SASL":               func(s *kafkaconn.Settings) { s.SASL = kafkaconn.SASL{} },
		"no TLS":                func(s *kafkaconn.Settings) { s.TLS = kafkaconn.TLS{} },
		"untrusted broker":      func(s *kafkaconn.Settings) { s.TLS.CAFile = securetest.NewCertificate(t).CertFile },
		"other server name":     func(s *kafkaconn.Settings) { s.TLS.ServerName = "other" },
		"no client certificate": func(s *kafkaconn.Settings) { s.TLS.CertFile, s.TLS.KeyFile = "", "" },
		"key for a CA":          func(s *kafkaconn.Settings) { s.TLS.CAFile = certificate.KeyFile },
	} {
		s := good
		spoil(&s)
		cluster, err := kafkaconn.Open(s)
		if err == nil {
			err = cluster.Ping(t.Context())
			cluster.Close()
		}
		if err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want an error without the password", name, err)
		}
	}
}

func TestSettingsCheck(t *testing.T) {
	good := kafkaconn.Defaults()
	if n := len(good.Check()) + len(good.TLS.Check()) + len(good.SASL.Check()); n > 0 {
		t.Errorf("the defaults have %d problems", n)
	}
	for _, c := range []struct {
		settings interface{ Check() map[string]string }
		key      string
	}{
		{&kafkaconn.Settings{}, "brokers"},
		{&kafkaconn.Settings{Brokers: []string{"kafka1"}}, "brokers"},
		{&kafkaconn.Settings{Brokers: []string{"PLAINTEXT://kafka1:9092"}}, "brokers"},
		{&kafkaconn.TLS{CertFile: "c"}, "cert_file"},
		{&kafkaconn.TLS{KeyFile: "k"}, "key_file"},
		{&kafkaconn.SASL{Mechanism: "none", Username: "u"}, "username"},
		{&kafkaconn.SASL{Mechanism: "plain", Username: "u"}, "mechanism"},
	} {
		if c.settings.Check()[c.key] == "" {
			t.Errorf("%+v: no problem with %s", c.settings, c.key)
		}
	}
}

func TestAProducerAsksOnlyAboutItsTopicAndFollowsItsLeader(t *testing.T) {
	broker := startBroker(t, kfake.NumBrokers(2))
	var general atomic.Int64
	broker.ControlKey(int16(kmsg.Metadata), func(r kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		if topics := r.(*kmsg.MetadataRequest).Topics; len(topics) != 1 || *topics[0].Topic != "t" {
			general.Add(1)
		}
		return nil, nil, false
	})
	cluster, err := kafkaconn.OpenFor(broker.Settings(), "t")
	must(t, err)
	defer cluster.Close()
	// Left to itself, the cluster would most often learn of a new leader later than this.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	producer := kafkaconn.NewProducer(cluster, "t")
	for range 4 {
		must(t, producer.Send(ctx, numbered(1)))
		must(t, broker.MoveTopicPartition("t", 0, 1-broker.LeaderFor("t", 0)))
	}
	if n := general.Load(); n != 0 {
		t.Errorf("%d requests were about more than the topic", n)
	}
}
