package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"loadcast/internal/kafkaconn/embedded"
)

func TestCheckLoadsEveryCertificate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "empty.pem")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"KAFKA_TLS_CA", "INFLUX_CA", "NOTIFY_CA", "HTTP_CERT", "HTTP_KEY", "RECEIVE_KEY", "HISTORY_CA"} {
		t.Setenv("LOADCAST_"+key+"_FILE", path)
	}
	t.Setenv("LOADCAST_RECEIVE_CERT_FILE", path+".missing")
	var out strings.Builder
	if status := execute(t.Context(), []string{"check"}, &out, &out); status != 2 {
		t.Errorf("got status %d, want 2", status)
	}
	for _, want := range []string{"kafka.tls", "influx.ca_file", "notify.ca_file", "http.cert_file", "receive.cert_file", "history.ca_file"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
}

func TestCheckFailsOnATopicThatItCanSeeButNotRead(t *testing.T) {
	broker, err := embedded.Start(kfake.SeedTopics(1, "events"))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	broker.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		reply := r.ResponseKind().(*kmsg.FetchResponse)
		reply.Topics = []kmsg.FetchResponseTopic{{
			Topic: "events", Partitions: []kmsg.FetchResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}},
		}}
		return reply, nil, true
	})
	var out strings.Builder
	args := []string{"check", "--connect", "--brokers", broker.Settings().Brokers[0], "--topic", "events"}
	if status := execute(t.Context(), args, &out, &out); status != 1 || !strings.Contains(out.String(), "Topic Authorization Failed") {
		t.Errorf("got status %d and %q", status, &out)
	}
}

func TestCheckSaysWhatToDoAboutAMissingTopic(t *testing.T) {
	broker, err := embedded.Start(kfake.SeedTopics(1, "events"))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	var out strings.Builder
	args := []string{"check", "--connect", "--brokers", broker.Settings().Brokers[0], "--topic", "event"}
	if status := execute(t.Context(), args, &out, &out); status != 1 || !strings.Contains(out.String(), `"event": no such topic; create it`) {
		t.Errorf("got status %d and %q", status, &out)
	}
}
