package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"loadcast/cmd/loadcast/internal/replay"
	"loadcast/internal/kafkaconn"
	"loadcast/operators"
	"loadcast/pipeline"
	"loadcast/sources/decode"
)

// sendPatience is how long send waits for a broker that has gone away.
const sendPatience = 2 * time.Minute

func newSendCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Send events, or their history, to Kafka",
		Long: "Send publishes the events of files in time order, keyed by host, for run to consume.\n\n" +
			"With --as history it publishes each series' and group's hourly means and peaks instead, from which a worker\n" +
			"has a weekly pattern at once. That is safe at any time, also while live samples flow.\n\n" + filesHelp,
		Example: `  loadcast send trace.csv.gz --brokers kafka:9092 --topic loadcast-events
  loadcast send gpu.csv --host gn03 --timezone Europe/Berlin
  loadcast send --prometheus http://prometheus:9090 --config loadcast.yaml
  loadcast send last-month.csv --as history --config loadcast.yaml`,
	}
	x := sender{fileReader: c.fileFlags(cmd, "brokers", "topic")}
	as := cmd.Flags().String("as", "", "Send the input in this `form`: events or history (default events from files, history from a database)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if !slices.Contains([]string{"", "events", "history"}, *as) {
			return usageErrorf("--as %q is not events or history", *as)
		}
		if x.cluster, x.producer, err = openProducer(cmd, x.settings); err != nil {
			return err
		}
		defer x.cluster.Close()
		if err := x.cluster.Ping(cmd.Context()); err != nil {
			return err
		}
		if *as == "history" || *as == "" && x.database.chosen() {
			return x.sendHistory(cmd.Context())
		}
		return x.sendEvents(cmd.Context())
	}
	return cmd
}

type sender struct {
	*fileReader
	cluster  *kafkaconn.Cluster
	producer *kafkaconn.Producer
}

func (x *sender) sendEvents(ctx context.Context) error {
	var first, last time.Time
	sent, err := sendEvents(ctx, func(ctx context.Context, yield func(*pipeline.Event) error) error {
		return x.read(ctx, func(e *pipeline.Event) error {
			if last = time.Unix(0, e.Time); first.IsZero() {
				first = last
			}
			return yield(e)
		})
	}, x.producer)
	if err == nil && last.Sub(first) >= 24*time.Hour && time.Since(last) < pipeline.MaxHours*time.Hour {
		x.log.Info("a worker drops these events as late wherever it has newer ones; to give it their weekly pattern, send them --as history")
	}
	x.report("; events sent to %s: %d", x.settings.Worker.Topics[0], sent)
	return err
}

func sendEvents(ctx context.Context, source replay.Source, producer *kafkaconn.Producer) (sent int64, err error) {
	return replay.Send(ctx, source, func(ctx context.Context, records []pipeline.Record) error {
		ctx, cancel := context.WithTimeout(ctx, sendPatience)
		defer cancel()
		return producer.Send(ctx, records)
	})
}

// sendHistory sends each series' hours to the partition that its host's live samples go to.
func (x *sender) sendHistory(ctx context.Context) error {
	hosts, newest := map[string]bool{}, int64(0)
	source := func(ctx context.Context, yield func(*pipeline.Event) error) error {
		return operators.HourlyHistory(x.settings.Operators(),
			func(yield func(*pipeline.Event) error) error {
				return x.read(ctx, func(e *pipeline.Event) error {
					hosts[e.Host] = true
					return yield(e)
				})
			},
			x.drop,
			func(e *pipeline.Event) error {
				newest = max(newest, e.Time)
				return yield(e)
			})
	}
	locate := sync.OnceValue(func() *replay.Places { return x.locateHosts(ctx) }) // late, since reading takes a while
	sent, err := replay.Send(ctx, source, func(ctx context.Context, records []pipeline.Record) error {
		places := locate()
		ctx, cancel := context.WithTimeout(ctx, sendPatience)
		defer cancel()
		return places.Send(ctx, x.producer, records)
	})
	switch {
	case err != nil:
	case sent == 0:
		err = errors.New("there is no history to send: that takes a sampled series with two samples, and I/O requests and GPU transitions are none")
	case time.Since(time.Unix(0, newest)) > pipeline.MaxHours*time.Hour:
		x.log.Warn("the history ends over three weeks ago, and a worker keeps only the three weeks before a series' newest sample")
		fallthrough
	default:
		x.compareHosts(hosts, locate().Hosts)
	}
	x.report("; histories sent to %s: %d", x.settings.Worker.Topics[0], sent)
	return err
}

func (x *sender) locateHosts(ctx context.Context) *replay.Places {
	decoder, err := decode.New(x.settings.Decoding())
	places := new(replay.Places)
	if err == nil {
		err = places.Find(ctx, x.cluster, x.settings.Worker.Topics[0], decoder, time.Now())
	}
	if err != nil && ctx.Err() == nil {
		x.log.Warn("cannot read the topic to see which partition each host reports to", "cause", err)
	}
	return places
}

// compareHosts warns of hosts that are only in the history, or only in the topic. Either may be one host under two
// names, and makes a group's past differ from its present.
func (x *sender) compareHosts(stored, live map[string]bool) {
	missing := func(these, from map[string]bool) []any {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(these)), func(host string) bool { return from[host] })
		if len(names) == 0 {
			return nil
		}
		return []any{"hosts", len(names), "of", len(these), "such_as", names[:min(len(names), 3)]}
	}
	if len(live) == 0 {
		x.log.Info("no live samples are in the topic yet; unless they will come through loadcast receive or agent, send the history " +
			"again once they flow, so that it reaches their partitions")
		return
	}
	if facts := missing(stored, live); facts != nil {
		x.log.Warn("hosts of the history have sent nothing to the topic lately, but count in the history of groups; "+
			"if they are misnamed or do not belong, correct that and send again", facts...)
	}
	if facts := missing(live, stored); facts != nil {
		x.log.Warn("hosts of the topic are not in the history", facts...)
	}
}
