// Command bench measures loadcast beside Kafka Streams and Quix Streams, on a real broker that it starts itself.
// It runs on Linux, from the root of the repository, and prints Markdown. README.md gives the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// size is how much each part measures.
type size struct {
	hosts int
	// runs is how often each contender goes through its backlog.
	runs int
	// measure is the longest that a contender is measured after its warm-up, and jvmWarmUp the least warm-up of Java.
	measure, jvmWarmUp time.Duration
	checkpoint         time.Duration
	// rate is the events per second of the latency part.
	rate int
	// against is the path of another loadcast to compare auto with, or empty.
	against string
	// binaryFeed sets feed.format to binary.
	binaryFeed bool
}

var (
	full  = size{hosts: 10_000, runs: 5, measure: 20 * time.Second, jvmWarmUp: 15 * time.Second, checkpoint: 10 * time.Second, rate: 10_000}
	quick = size{hosts: 1000, runs: 1, measure: 3 * time.Second, jvmWarmUp: 3 * time.Second, checkpoint: 2 * time.Second, rate: 1000}
)

var parts = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"files", (*bench).files},
	{"limit", (*bench).limit},
	{"ema", (*bench).ema},
	{"auto", (*bench).auto},
	{"kinds", (*bench).kinds},
	{"scale", (*bench).scale},
	{"latency", (*bench).latency},
	{"workers", (*bench).workers},
	{"influx", (*bench).influx},
	{"memory", (*bench).memory},
	{"churn", (*bench).churn},
	{"cluster", (*bench).scaleOut},
}

func main() {
	log.SetFlags(log.Ltime)
	var names []string
	for _, part := range parts {
		names = append(names, part.name)
	}
	chosen := flag.String("parts", strings.Join(names, ","), "comma-separated parts to run")
	small := flag.Bool("quick", false, "use a tenth of the hosts and short runs, to check that the benchmark works")
	runs := flag.Int("runs", 0, "how often each contender runs (default 5, or 1 with --quick)")
	against := flag.String("against", "", "another loadcast binary, which takes the place of the peer in the parts auto and latency")
	binaryFeed := flag.Bool("binary-feed", false, "run loadcast with feed.format: binary")
	flag.Parse()
	for _, name := range append(strings.Split(*chosen, ","), flag.Args()...) {
		if !slices.Contains(names, name) || flag.NArg() > 0 {
			fmt.Fprintf(os.Stderr, "bench: give --parts from %s\n", strings.Join(names, ","))
			os.Exit(2)
		}
	}
	s := full
	if *small {
		s = quick
	}
	s.runs, s.against, s.binaryFeed = cmp.Or(max(*runs, 0), s.runs), *against, *binaryFeed
	if err := run(s, strings.Split(*chosen, ",")); err != nil {
		log.Fatal(err)
	}
}

func run(s size, chosen []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	machine, err := describeMachine()
	if err != nil {
		return fmt.Errorf("the benchmark needs Linux: %w", err)
	}
	b := &bench{size: s}
	defer func() { err = errors.Join(err, b.tearDown()) }()
	if err := b.setUp(ctx); err != nil {
		return err
	}
	fmt.Printf("%s; %s hosts; checkpoints every %v. Figures are the median of %d runs, with the lowest and highest.\n",
		machine, count(float64(s.hosts)), s.checkpoint, s.runs)
	for _, part := range parts {
		if slices.Contains(chosen, part.name) {
			if err := part.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
	}
	b.yardstick.print()
	return nil
}

func describeMachine() (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	model := runtime.GOARCH
	if processors, _ := proc.CPUInfo(); len(processors) > 0 {
		model = processors[0].ModelName
	}
	return fmt.Sprintf("%d cores of %s, %s", runtime.NumCPU(), model, runtime.Version()), nil
}
