package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net"
	"time"
)

// alpha is the weight of the newest sample in both EMAs.
const alpha = "0.3"

// contender is a program under test.
type contender struct {
	name string
	// warmUp is the least time that it runs, after its first output, before it is measured.
	warmUp time.Duration
	args   func(j *job) []string
	env    []string
}

// job is one run of a contender.
type job struct {
	topic, group string
	url          string // takes line protocol
	listen       string // where loadcast serves its API and metrics

	pid  int
	done chan struct{}
	err  error // says why the process ended, once done is closed
	kill func()
}

func (b *bench) loadcast(model string, checkpoint time.Duration) contender {
	c := b.defaultWorker("", "LOADCAST_MODELS_CPU_MODEL="+model, "LOADCAST_WORKER_CHECKPOINT_INTERVAL="+checkpoint.String())
	c.name = "loadcast " + model
	return c
}

// other is auto in the binary that --against names.
func (b *bench) other() contender {
	ours := b.loadcast("auto", b.checkpoint)
	return contender{name: b.against, env: ours.env, args: func(j *job) []string { return append([]string{b.against}, ours.args(j)[1:]...) }}
}

func (b *bench) loadcastEMA() contender {
	c := b.loadcast("ema", b.checkpoint)
	c.env = append(c.env, "LOADCAST_MODELS_CPU_ALPHA="+alpha)
	return c
}

func (b *bench) streams(ctx context.Context) (contender, error) {
	return contender{name: "Kafka Streams EMA", warmUp: b.jvmWarmUp, args: func(j *job) []string {
		return []string{
			"java", "-Xmx1g", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
			"-cp", "bench/streams/target/classes:bench/streams/target/dependency/*", "Ema",
			broker, j.topic, j.group, j.url, b.dir, fmt.Sprint(b.checkpoint.Milliseconds()), alpha, fmt.Sprint(partitions),
		}
	}}, execute(ctx, "mvn", "-B", "-q", "-f", "bench/streams/pom.xml", "compile", "dependency:copy-dependencies")
}

// quix returns the Python peer with its models checkpointed, and without.
func (b *bench) quix(ctx context.Context) (saved, unsaved contender, err error) {
	python, err := installQuix(ctx)
	args := func(j *job) []string {
		return []string{python, "bench/python/quix_river.py", broker, j.topic, j.group, j.url, b.dir}
	}
	saved = contender{name: "Quix Streams + River", args: args}
	unsaved = contender{name: "Quix Streams + River, models not saved", args: func(j *job) []string { return append(args(j), "--unsaved") }}
	return saved, unsaved, err
}

// start runs the contender on a topic in a fresh group. The caller kills the job.
func (b *bench) start(ctx context.Context, c contender, topic, url string) (*job, error) {
	log.Print("running ", c.name)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	listener.Close()
	j := &job{topic: topic, group: b.newName(), url: url, listen: listener.Addr().String(), done: make(chan struct{})}
	running, cancel := context.WithCancel(ctx)
	cmd := command(running, c.args(j)...)
	cmd.Env = append(cmd.Env, c.env...)
	if b.binaryFeed {
		cmd.Env = append(cmd.Env, "LOADCAST_FEED_FORMAT=binary")
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	j.pid = cmd.Process.Pid
	go func() {
		defer close(j.done)
		_ = cmd.Wait() // any end but the kill is a failure
		j.err = fmt.Errorf("%s ended (%v); its output ends:\n%s", c.name, cmd.ProcessState, output.Bytes()[max(output.Len()-2000, 0):])
	}()
	j.kill = func() {
		cancel()
		<-j.done
		b.deleteTopics(ctx, j.group)
	}
	return j, nil
}

// pause waits, and returns an error if the process has ended.
func (j *job) pause(d time.Duration) error {
	select {
	case <-j.done:
		return j.err
	case <-time.After(d):
		return nil
	}
}
