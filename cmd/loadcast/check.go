package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"loadcast/config"
	"loadcast/internal/kafkaconn"
	"loadcast/internal/secure"
	"loadcast/sinks/influx"
	"loadcast/sources/kafka"
)

func newCheckCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the settings and, on request, the connections",
		Long: `Check reports every mistake in the settings, each with its line, key and what is allowed.
It also loads the certificates that they name. It uses the network only with --connect.`,
		Example: `  loadcast check --config loadcast.yaml
  loadcast check --connect --brokers kafka:9092 --topic telegraf --influx-url http://influxdb:8086`,
		Args: cobra.NoArgs,
	}
	s := c.settings(cmd, workerFlags...)
	connect := cmd.Flags().Bool("connect", false, "Also try Kafka, the input topics and InfluxDB")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkCertificates(s); err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		fmt.Fprintln(out, "settings: ok")
		if !*connect {
			return nil
		}
		return errors.Join(checkKafka(cmd.Context(), s, out), checkInflux(cmd.Context(), s, c.log, out))
	}
	return cmd
}

// checkCertificates loads the files that would otherwise stop a command as it starts.
func checkCertificates(s *config.Settings) error {
	var mistakes config.Mistakes
	if cluster, err := kafkaconn.Open(s.Kafka); err != nil {
		mistakes = append(mistakes, err.Error())
	} else {
		cluster.Close()
	}
	for _, ca := range []struct{ section, file string }{{"influx", s.Influx.CAFile}, {"notify", s.Notify.CAFile}, {"history", s.History.CAFile}} {
		if _, err := secure.TLS(ca.file); err != nil {
			mistakes = append(mistakes, ca.section+".ca_file: "+err.Error())
		}
	}
	checkPair := func(section, certFile, keyFile string) {
		if _, err := tls.LoadX509KeyPair(certFile, keyFile); err != nil && certFile != "" {
			mistakes = append(mistakes, fmt.Sprintf("%s.cert_file and %[1]s.key_file: %v", section, err))
		}
	}
	checkPair("http", s.HTTP.CertFile, s.HTTP.KeyFile)
	if r := &s.Receive; r.CertFile != s.HTTP.CertFile || r.KeyFile != s.HTTP.KeyFile { // by default they are the same
		checkPair("receive", r.CertFile, r.KeyFile)
	}
	if mistakes == nil {
		return nil
	}
	return mistakes
}

const checkTimeout = 10 * time.Second

func checkKafka(ctx context.Context, s *config.Settings, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	cluster, err := kafkaconn.Open(s.Kafka)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if err := cluster.Ping(ctx); err != nil {
		return err
	}
	fmt.Fprintln(out, "kafka: ok")
	var failures []error
	for _, topic := range s.Worker.Topics {
		if partitions, err := checkTopic(ctx, cluster, topic); err != nil {
			failures = append(failures, err)
		} else {
			fmt.Fprintf(out, "topic %s: ok, partitions: %d\n", topic, partitions)
		}
	}
	// A worker forecasts hosts without these topics, so they fail no check.
	switch err := kafka.CheckGroups(ctx, cluster, &s.Worker); {
	case err == nil:
		fmt.Fprintln(out, "topics for groups: ok")
	case topicMissing(err):
		fmt.Fprintln(out, "topics for groups: not there yet; the worker creates them")
	default:
		fmt.Fprintf(out, "topics for groups: unusable, so only hosts would be forecast: %v\n", err)
	}
	return errors.Join(failures...)
}

// topicMissing reports whether a topic is known not to exist. One that the user may not see matches ErrNoTopic too.
func topicMissing(err error) bool {
	return errors.Is(err, kafkaconn.ErrNoTopic) && !errors.Is(err, kafkaconn.ErrTopicDenied)
}

// checkTopic reads from each partition. The first broker answers a lookup even if the leaders advertise addresses
// that this machine cannot reach, or the user may not read.
func checkTopic(ctx context.Context, cluster *kafkaconn.Cluster, topic string) (partitions int, err error) {
	partitions, err = cluster.Partitions(ctx, topic)
	if topicMissing(err) {
		return 0, fmt.Errorf("%w; create it, start its producer or correct --topic", err)
	} else if err != nil {
		return 0, err
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(16)
	for id := range partitions {
		reads.Go(func() error {
			_, end, err := cluster.Offsets(ctx, topic, id)
			if err == nil {
				_, err = kafkaconn.NewFetcher(cluster, topic, id).Fetch(ctx, end, 0)
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return 0, fmt.Errorf("%w; check the brokers' advertised.listeners and the permission to read the topic", err)
	}
	return partitions, nil
}

func checkInflux(ctx context.Context, s *config.Settings, log *slog.Logger, out io.Writer) error {
	if s.Influx.URL == "" {
		fmt.Fprintln(out, "influxdb: not checked, since influx.url is not set")
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	client, err := influx.New(s.Influx, log, nil)
	if err != nil {
		return err
	}
	if err := client.Ping(ctx); err != nil {
		return err
	}
	fmt.Fprintln(out, "influxdb: ok")
	return nil
}
