package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"loadcast/internal/kafkaconn"
	"loadcast/pipeline"
)

const (
	clusterWorkers, clusterPartitions = 3, 12
	// totalCap bounds the resident memory of the workers, the API and the broker together, and workerCap that of one worker.
	totalCap, workerCap = 16 << 30, 5 << 30
	// historyRounds samples, which wait in the topic at the start, make a series warm.
	historyRounds = 30
	// The cluster keeps up while no event older than this lacks its point.
	keepingUp = 3 * time.Second
)

// trial is a site's live stream, read by several workers.
type trial struct {
	*ledger
	producer *kafkaconn.Producer
	sent     int
	// workers holds those that are alive.
	workers   []*job
	api       *job
	brokerPID int
	// These are the most resident bytes seen.
	ofWorker, ofWorkers, ofAPI, inAll float64
}

// scaleOut streams many series to several workers and one server of the API, kills one, and checks that nothing is lost. The cap is GOMEMLIMIT,
// and a watchdog that fails the run if resident memory passes it.
func (b *bench) scaleOut(ctx context.Context) error {
	hosts := seriesOr(30*b.hosts) / hostSeries
	l, err := b.newTopic(ctx, clusterPartitions)
	if err != nil {
		return err
	}
	topic, group := l.topic, b.newName()
	defer b.deleteTopics(ctx, topic)
	defer b.deleteTopics(ctx, group)
	t := &trial{producer: l.producer, ledger: &ledger{site: &site{
		hosts: hosts, start: time.Now().Add(-historyRounds * siteStep), values: newWorkload(pipeline.CPUEvent, 0).series,
	}}}
	log.Printf("producing %d samples of %s series", historyRounds, count(float64(t.series())))
	if t.brokerPID, err = brokerPID(ctx); err != nil {
		return err
	}
	if err := t.produce(ctx); err != nil {
		return err
	}
	sink := newSink("loadcast_cpu,", t.add)
	defer sink.Close()
	limit := fmt.Sprint("GOMEMLIMIT=", workerCap/10*9)
	for range clusterWorkers {
		j, err := b.start(ctx, b.defaultWorker(group, limit, "LOADCAST_HTTP_METRICS_ONLY=true"), topic, sink.URL)
		if err != nil {
			return err
		}
		defer j.kill()
		t.workers = append(t.workers, j)
	}
	if t.api, err = b.start(ctx, contender{name: "loadcast serve", env: []string{limit}, args: func(j *job) []string {
		return []string{filepath.Join(b.dir, "loadcast"), "serve", "--brokers", broker, "--group", group, "--listen", j.listen}
	}}, topic, ""); err != nil {
		return err
	}
	defer t.api.kill()
	fmt.Printf("\n| %s series at a %.0f s step, on %d workers | Result |\n| --- | --- |\n", count(float64(t.series())), siteStep.Seconds(), clusterWorkers)
	if err := t.beforeTheKill(ctx); err != nil {
		return err
	}
	return t.afterTheKill(ctx)
}

func (t *trial) beforeTheKill(ctx context.Context) error {
	start := time.Now()
	if err := t.streamUntil(ctx, t.keepsUp); err != nil {
		return err
	}
	cpu, err := t.perProcess(cpuSeconds)
	fmt.Printf("| Catching up on %s events | %.0f s, and %.0f CPU-seconds of the workers |\n", count(float64(t.sent)), time.Since(start).Seconds(), cpu.workers)
	if err := errors.Join(err, t.measureLive(ctx, "Live", siteStep)); err != nil {
		return err
	}
	fmt.Printf("| Peak resident memory so far | %s for the workers; %s for the largest |\n", mebibytes(t.ofWorkers), mebibytes(t.ofWorker))
	return nil
}

func (t *trial) afterTheKill(ctx context.Context) error {
	metrics, err := t.workers[0].scrape(ctx)
	if err != nil {
		return err
	}
	held, snapshots := metrics.sum("loadcast_series"), metrics.sum("loadcast_checkpoint_bytes")
	if held == 0 {
		return errors.New("the worker to be killed holds no series")
	}
	t.workers[0].kill()
	t.workers = t.workers[1:]
	killed := time.Now()
	if err := t.streamUntil(ctx, func() bool { return time.Since(killed) > 2*keepingUp && t.keepsUp() }); err != nil {
		return err
	}
	fmt.Printf("| Recovery from SIGKILL to a worker with %s series, and %s of snapshots | %.0f s |\n",
		count(held), mebibytes(snapshots), time.Since(killed).Seconds())
	if err := t.measureLive(ctx, "Live on the others", siteStep/3); err != nil {
		return err
	}
	stopped := time.Now()
	for t.firstMissing() < t.sent && time.Since(stopped) < stall && err == nil {
		err = t.workers[0].pause(poll)
	}
	repeated, checkErr := t.check(t.sent)
	series, seriesErr := t.sum(ctx, "loadcast_series")
	limited, limitedErr := t.sum(ctx, "loadcast_memory_limited")
	shown, apiErr := t.api.scrape(ctx)
	if err := errors.Join(err, checkErr, seriesErr, limitedErr, apiErr); err != nil {
		return err
	}
	fmt.Printf("| Peak resident memory | %s in all, with the broker; %s for the workers; %s for the largest; %s for the API |\n",
		mebibytes(t.inAll), mebibytes(t.ofWorkers), mebibytes(t.ofWorker), mebibytes(t.ofAPI))
	fmt.Printf("| At the end | %s series held; %.0f workers would refuse new ones; the API has %s of %s hosts warm and fresh |\n",
		count(series), limited, count(shown.sum(`loadcast_view_hosts{status="warm"}`)), count(float64(t.hosts)))
	fmt.Printf("| Points | One for each of %s events; %s written again, all unchanged |\n", count(float64(t.sent)), count(float64(repeated)))
	return nil
}

// measureLive prints the CPU time of the processes over a stretch of the stream.
func (t *trial) measureLive(ctx context.Context, name string, length time.Duration) error {
	start, worstLag := time.Now(), time.Duration(0)
	before, beforeErr := t.perProcess(cpuSeconds)
	err := t.streamUntil(ctx, func() bool {
		worstLag = max(worstLag, t.lag())
		return time.Since(start) > length
	})
	after, afterErr := t.perProcess(cpuSeconds)
	if err := errors.Join(beforeErr, err, afterErr); err != nil {
		return err
	}
	seconds := time.Since(start).Seconds()
	fmt.Printf("| %s, for %.0f s | %.2f cores for the workers, %.2f for the API and %.2f for the broker; points at most %.1f s late |\n", name, seconds,
		(after.workers-before.workers)/seconds, (after.api-before.api)/seconds, (after.broker-before.broker)/seconds, worstLag.Seconds())
	return nil
}

// lag returns the age of the oldest event that has no point.
func (t *trial) lag() time.Duration { return time.Since(t.timeOf(t.firstMissing())) }

func (t *trial) keepsUp() bool { return t.lag() < keepingUp }

// streamUntil produces events as their times come, and watches the memory.
func (t *trial) streamUntil(ctx context.Context, done func() bool) error {
	for missing, advanced := t.firstMissing(), time.Now(); !done(); {
		if now := t.firstMissing(); now > missing {
			missing, advanced = now, time.Now()
		} else if time.Since(advanced) > 3*stall {
			return fmt.Errorf("event %d has had no point for %v", missing, 3*stall)
		}
		for _, j := range append(slices.Clip(t.workers), t.api) {
			if err := j.pause(25 * time.Millisecond); err != nil {
				return err
			}
		}
		if err := errors.Join(t.produce(ctx), t.watchMemory()); err != nil {
			return err
		}
	}
	return nil
}

// produce sends every event whose time has come.
func (t *trial) produce(ctx context.Context) error {
	const batch = 50_000
	for now := time.Now(); t.timeOf(t.sent).Before(now); {
		end := t.sent
		for end < t.sent+batch && t.timeOf(end).Before(now) {
			end += hostSeries
		}
		if err := t.producer.Send(ctx, t.records(t.sent, end)); err != nil {
			return err
		}
		t.sent = end
	}
	return nil
}

func (t *trial) watchMemory() error {
	now, err := t.perProcess(func(pid int) (float64, error) {
		now, peak, err := resident(pid)
		if pid != t.api.pid && pid != t.brokerPID {
			t.ofWorker = max(t.ofWorker, peak)
		}
		return now, err
	})
	t.ofWorkers, t.ofAPI, t.inAll = max(t.ofWorkers, now.workers), max(t.ofAPI, now.api), max(t.inAll, now.workers+now.api+now.broker)
	if t.ofWorker > workerCap || t.inAll > totalCap {
		return fmt.Errorf("past the cap: one worker took %s, and all processes %s", mebibytes(t.ofWorker), mebibytes(t.inAll))
	}
	return err
}

// byProcess is a figure for each kind of process.
type byProcess struct{ workers, api, broker float64 }

func (t *trial) perProcess(of func(pid int) (float64, error)) (u byProcess, err error) {
	add := func(total *float64, pid int) {
		figure, processErr := of(pid)
		*total, err = *total+figure, errors.Join(err, processErr)
	}
	for _, j := range t.workers {
		add(&u.workers, j.pid)
	}
	add(&u.api, t.api.pid)
	add(&u.broker, t.brokerPID)
	return u, err
}

// sum adds up a metric over the workers.
func (t *trial) sum(ctx context.Context, name string) (total float64, err error) {
	for _, j := range t.workers {
		metrics, workerErr := j.scrape(ctx)
		total, err = total+metrics.sum(name), errors.Join(err, workerErr)
	}
	return total, err
}

func brokerPID(ctx context.Context) (int, error) {
	cmd := command(ctx, "test/services", "dir")
	cmd.Env = append(cmd.Env, "LOADCAST_TEST_INSTANCE="+instance)
	dir, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("%v: %w", cmd, err)
	}
	pid, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "kafka.pid"))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(pid)))
}
