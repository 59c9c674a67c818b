package main

import (
	"errors"

	"github.com/spf13/cobra"

	"loadcast/cmd/loadcast/internal/replay"
	"loadcast/operators"
	"loadcast/pipeline"
	filesink "loadcast/sinks/file"
)

func newReplayCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Forecast the events in files, as a worker would have",
		Long:  "Replay runs files through the same models as run, and writes each forecast beside the actual value.\n\n" + filesHelp,
		Example: `  loadcast replay trace.csv.gz --out forecasts.parquet
  loadcast replay job_clat.1.log --host cn017 --model median
  sadf -d -- -q | loadcast replay - --out forecasts.csv --alerts alerts.csv
  loadcast replay --influxdb http://influxdb:8086 --database telegraf --from 2d --resolution 10s --out forecasts.csv`,
	}
	files := c.fileFlags(cmd, "model")
	out := cmd.Flags().StringP("out", "o", "-",
		"Result `file`: .csv, .jsonl, .arrow, .arrows, .parquet or .lp, with or without .gz; - is CSV on standard output")
	alerts := cmd.Flags().String("alerts", "", "Also write the alerts that would have been raised to this `file`")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *out == "-" && *alerts == "-" {
			return usageErrorf("--out and --alerts cannot both be standard output")
		}
		resultFile, err := filesink.CreateResults(files.target(*out))
		if err != nil {
			return err
		}
		defer resultFile.Close()
		if *alerts == "" {
			return replayInto(files, false, resultFile)
		}
		alertFile, err := filesink.CreateAlerts(files.target(*alerts, *out))
		if err != nil {
			return err
		}
		defer alertFile.Close()
		return replayInto(files, true, resultFile, alertFile)
	}
	return cmd
}

// replayInto gives the output to every writer, and commits them.
func replayInto(files *fileReader, withAlerts bool, writers ...*filesink.Writer[pipeline.Output]) (err error) {
	s := files.settings
	if !withAlerts { // no result file holds curves, but some alerts read them
		s.Models.Curves.Every, s.Alerts.Enabled = 0, s.Alerts.Enabled && len(s.Groups) > 0
	}
	engines := make([]replay.Operator, replay.Engines)
	if withAlerts || len(s.Groups) > 0 {
		engines = engines[:1] // a host is found silent by the clocks of all the others, and a group needs them all
	}
	for i := range engines {
		if engines[i], err = operators.New(s.Operators()); err != nil {
			return err
		}
	}

	forecasts := 0
	err = replay.Run(files.cmd.Context(), files.read, engines, func(out *pipeline.Output) (err error) {
		for i := range out.Drops {
			files.drop(&out.Drops[i])
		}
		for i := range out.Results {
			if out.Results[i].HasForecast {
				forecasts++
			}
		}
		for _, w := range writers {
			err = errors.Join(err, w.Write(out))
		}
		return err
	})
	for _, w := range writers {
		if err == nil {
			err = w.Commit()
		}
	}
	if err == nil && forecasts == 0 {
		files.log.Warn("nothing was forecast: a series needs a second sample")
	}
	files.report("; forecasts scored: %d", forecasts)
	return err
}
