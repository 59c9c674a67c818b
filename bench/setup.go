package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/segmentio/kafka-go"

	"loadcast/internal/kafkaconn"
)

// The benchmark has its own instance of test/services.
const (
	instance  = "8"
	broker    = "127.0.0.1:19892"
	influxURL = "http://127.0.0.1:18886"
	// partitions is that of every input topic, and the number of threads that a contender may use for it.
	partitions = 2
)

// bench holds what the parts share.
type bench struct {
	size
	dir       string
	cluster   *kafkaconn.Cluster
	names     int
	yardstick yardstick
	cpu       *backlog // made on first use
}

func (b *bench) setUp(ctx context.Context) (err error) {
	if _, err := os.Stat("test/services"); err != nil {
		return errors.New("run the benchmark from the root of the repository")
	}
	if b.dir, err = os.MkdirTemp("", "loadcast-bench"); err != nil {
		return err
	}
	log.Print("building loadcast and starting the servers")
	for _, args := range [][]string{{"make", "build", "BINARY=" + filepath.Join(b.dir, "loadcast")}, {"test/services", "down"}, {"test/services", "up"}} {
		if err := execute(ctx, args...); err != nil {
			return err
		}
	}
	b.cluster, err = kafkaconn.Open(kafkaconn.Settings{Brokers: []string{broker}})
	return err
}

func (b *bench) tearDown() error {
	if b.dir == "" {
		return nil
	}
	if b.cluster != nil {
		b.cluster.Close()
	}
	return errors.Join(execute(context.Background(), "test/services", "down"), os.RemoveAll(b.dir))
}

// command prepares a program that none of the user's LOADCAST_* variables can reach, nor those that tune Go's collector.
func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "LOADCAST_") && !strings.HasPrefix(variable, "GOGC=") && !strings.HasPrefix(variable, "GOMEMLIMIT=") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	return cmd
}

func execute(ctx context.Context, args ...string) error {
	cmd := command(ctx, args...)
	cmd.Env = append(cmd.Env, "LOADCAST_TEST_INSTANCE="+instance)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, output)
	}
	return nil
}

// installQuix returns the interpreter of a virtual environment in the user's cache folder.
func installQuix(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	home := filepath.Join(cache, "loadcast", "python")
	python := filepath.Join(home, "bin", "python")
	if _, err := os.Stat(python); err != nil {
		if err := execute(ctx, "python3", "-m", "venv", home); err != nil {
			return "", err
		}
	}
	return python, execute(ctx, python, "-m", "pip", "install", "-q", "-r", "bench/python/requirements.txt")
}

// newName returns a name for a topic or group that is no part of any other.
func (b *bench) newName() string {
	b.names++
	return fmt.Sprintf("bench%03d", b.names)
}

// newTopic creates a topic, which has no workload yet.
func (b *bench) newTopic(ctx context.Context, partitions int) (*backlog, error) {
	topic := b.newName()
	l := &backlog{topic: topic, producer: kafkaconn.NewProducer(b.cluster, topic)}
	return l, b.cluster.EnsureTopic(ctx, kafka.TopicConfig{Topic: topic, NumPartitions: partitions})
}

// deleteTopics frees the disk space of the topics that hold the name.
func (b *bench) deleteTopics(ctx context.Context, name string) {
	client := b.cluster.Client()
	all, err := client.Metadata(ctx, &kafka.MetadataRequest{})
	if err == nil {
		var request kafka.DeleteTopicsRequest
		for _, topic := range all.Topics {
			if strings.Contains(topic.Name, name) {
				request.Topics = append(request.Topics, topic.Name)
			}
		}
		_, err = client.DeleteTopics(ctx, &request)
	}
	if err != nil && ctx.Err() == nil {
		log.Printf("delete the topics of %s: %v", name, err)
	}
}
