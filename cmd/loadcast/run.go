package main

import (
	"github.com/spf13/cobra"

	"loadcast/cmd/loadcast/app"
)

// workerFlags are the flags of run. check takes them too, so that it can stand in the place of run.
var workerFlags = []string{
	"brokers", "topic", "group", "checkpoint-interval", "influx-url", "influx-org", "influx-bucket", "listen", "model", "timezone",
}

func newRunCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Forecast the events of Kafka topics into InfluxDB",
		Long: `Run a worker: read events from Kafka, write forecasts and residuals to InfluxDB, and serve
the API, the dashboard, /healthz, /readyz and /metrics.

Start the same command several times to share the partitions. The models are checkpointed
into Kafka, so a worker needs no disk and resumes where the group left off. A new group
starts at the oldest record. SIGTERM stops a worker after a last checkpoint.

The InfluxDB token comes from LOADCAST_INFLUX_TOKEN; TLS and SASL are in the settings file.`,
		Example: `  loadcast run --brokers kafka:9092 --topic telegraf --influx-url http://influxdb:8086
  loadcast run --topic cpu,io,gpu --group prod --config loadcast.yaml
  LOADCAST_WORKER_REKEY=true loadcast run --topic unkeyed --config loadcast.yaml`,
		Args: cobra.NoArgs,
	}
	s := c.settings(cmd, workerFlags...)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if s.Influx.URL == "" {
			return usageErrorf("a worker needs InfluxDB: give --influx-url, or try 'loadcast demo'")
		}
		coarsenTimers()
		err := app.Run(cmd.Context(), s, app.Options{
			Log:      c.log,
			OnListen: func(url string) { c.log.Info("serving the dashboard, the API and metrics", "url", url) },
		})
		if err == nil {
			c.log.Info("stopped")
		}
		return err
	}
	return cmd
}
