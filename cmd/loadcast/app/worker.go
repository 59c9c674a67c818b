// Package app runs a loadcast worker, as the run command does: the consumer group with an engine for each partition,
// InfluxDB, the forecast feed, alert delivery and the HTTP server.
//
// A Go program uses it to add a model or a sink of its own. It loads the settings with [config.Load], giving its
// models there, and then calls [Run]. docs/guides/extending.md has a whole program.
package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"

	"loadcast/config"
	"loadcast/internal/kafkaconn"
	"loadcast/internal/memory"
	"loadcast/pipeline"
	"loadcast/sinks/feed"
	"loadcast/sinks/influx"
	"loadcast/sinks/notify"
	"loadcast/sinks/view"
	"loadcast/sources/kafka"
	"loadcast/sources/receive"
)

// renewalsPerSummary keeps the look-ahead from holding up a partition for more than a few milliseconds.
const renewalsPerSummary = 8

// inDemandFor is how long after a request the API counts as being in use.
const inDemandFor = 5 * time.Minute

// Options holds what does not come from the settings. Every field may be left out.
type Options struct {
	// Log is [slog.Default] if nil.
	Log *slog.Logger
	// NewSink makes a sink that gets the same output as InfluxDB, or is the only sink if influx.url is not set. It is
	// called for each partition that the worker is given, perhaps concurrently.
	NewSink func() pipeline.Sink
	// NewWatcher is called in the same way, and makes a watcher of the partition's hosts.
	NewWatcher func() pipeline.Watcher
	// OnListen is given the URL of the HTTP server once that accepts connections.
	OnListen func(url string)
}

// Run works until ctx ends, and returns nil after a last checkpoint. The settings come from [config.Load].
func Run(ctx context.Context, s *config.Settings, o Options) error {
	if s == nil {
		return errors.New("no settings; load them with config.Load")
	}
	if err := s.Validate(); err != nil {
		return err
	}
	if s.Influx.URL == "" && o.NewSink == nil {
		return config.Mistakes{"influx.url: a worker needs InfluxDB or another sink"}
	}
	o.Log = cmp.Or(o.Log, slog.Default())
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	cluster, err := kafkaconn.Open(s.Kafka)
	if err != nil {
		return err
	}
	defer cluster.Close()

	guard := memory.NewGuard(s.Memory, o.Log, registry)
	var checks []view.Check
	var db *database
	if s.Influx.URL != "" {
		db = new(database)
		if db.Client, err = influx.New(s.Influx, o.Log, registry); err != nil {
			return err
		}
		checks = append(checks, view.Check{Name: "influxdb", Ready: db.ready})
	}
	notifier, err := notify.New(s.Notify, o.Log, registry)
	if err != nil {
		return err
	}
	feedTopic := s.Feed.TopicFor(s.Worker.Group)
	publisher := feed.NewPublisher(cluster, feedTopic, s.Feed.Retention, o.Log, registry)
	follower := feed.NewFollower(cluster, feedTopic, o.Log, registry)
	if s.Feed.Format == "binary" {
		publisher.WriteBinary()
	}
	if !s.HTTP.MetricsOnly {
		publisher.ShowTo(follower)
	}
	notifier.UseLocator(follower)
	var askedAt atomic.Int64 // the API's last request, in Unix nanoseconds
	consumer := kafka.New(kafka.Config{
		Settings: s.Worker, Input: s.Decoding(), Cluster: cluster, Log: o.Log, Registerer: registry,
		NewOperator: guardedEngines(s, guard),
		Groups:      groups(s),
		Locator:     follower,
		Relaxed:     func() bool { return time.Since(time.Unix(0, askedAt.Load())) >= inDemandFor },
		NewSink: func() pipeline.Sink {
			sink := sinks{aggregatesOnly: s.Aggregate > 0}
			if db != nil {
				sink.all = append(sink.all, db.Sink())
			}
			if o.NewSink != nil {
				sink.all = append(sink.all, o.NewSink())
			}
			return sink
		},
		NewWatchers: func() []pipeline.Watcher {
			watchers := []pipeline.Watcher{publisher.Watcher(), notifier.Watcher()}
			if o.NewWatcher != nil {
				watchers = append(watchers, o.NewWatcher())
			}
			return watchers
		},
	})
	checks = append(checks, view.Check{Name: "kafka", Ready: consumer.Ready}, view.Check{Name: "feed", Ready: follower.Ready})
	warnings := []view.Check{{Name: "memory", Ready: guard.Problem}, {Name: "input", Ready: consumer.InputWarning}}
	var receiver *receive.Receiver
	receiverMetrics := prometheus.NewRegistry() // its own, since senders may read them
	if s.Receive.Listen != "" {
		receiving := s.Receiving()
		receiving.Log, receiving.Registry = o.Log, receiverMetrics
		if receiver, err = receive.Listen(receiving); err != nil {
			return err
		}
		defer receiver.Close()
		warnings = append(warnings, view.Check{Name: "receiver", Ready: receiver.Warning})
	}
	api := view.New(view.Config{
		Settings: s.HTTP, Log: o.Log, Gatherer: prometheus.Gatherers{registry, receiverMetrics}, Checks: checks, Loaded: follower.Loaded,
		Warnings: warnings,
		Refresh: func(hosts []string) {
			askedAt.Store(time.Now().UnixNano())
			publisher.Show(hosts)
		},
	})
	server, err := api.Listen()
	if err != nil {
		return err
	}
	if o.OnListen != nil {
		o.OnListen(server.URL())
	}

	// The other parts outlive the consumer, to pass on what its partitions say last.
	parts, ctx := errgroup.WithContext(ctx)
	rest, stopRest := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error {
		defer stopRest()
		return consumer.Run(ctx)
	})
	parts.Go(func() error { return server.Serve(rest) })
	parts.Go(func() error { return notifier.Run(rest) })
	parts.Go(func() error { guard.Run(rest); return nil })
	parts.Go(func() error { s.Memory.TuneCollector(rest); return nil })
	parts.Go(func() error { publisher.Run(rest); return nil })
	if receiver != nil {
		parts.Go(func() error { return receiver.Serve(ctx) })
	}
	update := api.Update
	if s.HTTP.MetricsOnly {
		update = nil
	}
	parts.Go(func() error { follower.Run(rest, update); return nil })
	if db != nil {
		parts.Go(func() error { db.pingUntilAnswered(ctx, o.Log); return nil })
	}
	return parts.Wait()
}
