package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"

	"loadcast/config"
	"loadcast/internal/progress"
	"loadcast/internal/secure"
	"loadcast/pipeline"
	filesink "loadcast/sinks/file"
	"loadcast/sources/file"
)

const filesHelp = `Files may be CSV, JSON, JSON Lines, line protocol, Prometheus text, OTLP, Arrow or Parquet, or
come from Grafana, InfluxDB, Prometheus, fio, darshan-dxt-parser, nvidia-smi or sadf -d. They are
recognised by content, may be gzip, and are merged by time. The name - is standard input.

In place of files, --prometheus or --influxdb reads the last three weeks from that database. A token,
or user:password, goes in LOADCAST_HISTORY_TOKEN.`

// fileReader is a command's input: the flags that supply what a file lacks, and what became of the events.
type fileReader struct {
	cmd                   *cobra.Command
	host, kind, dateOrder string
	columns               []string
	database              *databaseReader

	log      *slog.Logger
	settings *config.Settings
	paths    []string
	counts   file.Counts
	drops    map[pipeline.Reason]int64
	dropLog  *file.SkipLog
}

// fileFlags declares those flags on cmd, with those for a database, --timezone, the other named settings and the check
// of its arguments.
func (c *cli) fileFlags(cmd *cobra.Command, settings ...string) *fileReader {
	f := &fileReader{
		cmd: cmd, database: databaseFlags(cmd), log: c.log, settings: c.settings(cmd, append(settings, "timezone")...),
		drops: map[pipeline.Reason]int64{}, dropLog: file.NewSkipLog(c.log),
	}
	cmd.Args = func(cmd *cobra.Command, paths []string) error {
		f.paths = paths
		return f.database.checkArgs(cmd, paths)
	}
	flags := cmd.Flags()
	flags.StringVar(&f.host, "host", "", "Host of rows that name none; {file} stands for each file's `name`")
	flags.StringVar(&f.kind, "kind", "", "What rows measure where the columns do not say, or all to read from a database: cpu, io, gpu, disk or metric")
	flags.StringSliceVar(&f.columns, "columns", nil, "Column `names` in order (time,-,load), or renamings (time=when,load=avg)")
	flags.StringVar(&f.dateOrder, "date-order", "", "`Order` of dates such as 03/04/2026: dmy or mdy")
	return f
}

// target returns an output that may replace neither an input nor the other files.
func (f *fileReader) target(path string, others ...string) filesink.Target {
	keep := slices.Clone(f.paths)
	for i, path := range keep {
		if path == "-" {
			keep[i] = "/dev/stdin"
		}
	}
	return filesink.Target{Path: path, Stdout: f.cmd.OutOrStdout(), Keep: append(keep, others...), Tags: f.settings.Influx.Tags}
}

// names returns what a report calls the input: the files, or the database's address without any secret.
func (f *fileReader) names() []string {
	if address, err := secure.ParseURL(f.database.prometheus + f.database.influxDB); err == nil {
		return []string{address.Host}
	}
	return f.paths
}

// read yields the events of the files or the database in time order, with progress on a terminal.
func (f *fileReader) read(ctx context.Context, yield func(*pipeline.Event) error) (err error) {
	if !slices.Contains([]string{"", "cpu", "io", "gpu", "disk", "metric"}, f.kind) {
		return usageErrorf("--kind %q is not cpu, io, gpu, disk or metric", f.kind)
	}
	bar := progress.New(f.cmd.ErrOrStderr())
	defer bar.Clear()
	o := file.Options{
		Input: f.settings.Decoding(), Host: f.host, Kind: f.kind, Columns: f.columns, Stdin: f.cmd.InOrStdin(), Log: f.log, Progress: bar.Show,
	}
	switch f.dateOrder {
	case "":
	case "dmy", "mdy":
		o.Input.DateOrder = f.dateOrder
	default:
		return usageErrorf("--date-order %q is not dmy or mdy", f.dateOrder)
	}
	unseen := slices.Clone(o.Input.Tags)
	take := func(e *pipeline.Event) error {
		if len(unseen) > 0 {
			for name := range e.Tags.All() {
				unseen = slices.DeleteFunc(unseen, func(tag string) bool { return tag == name })
			}
		}
		return yield(e)
	}
	if f.database.chosen() {
		f.counts, err = f.database.read(ctx, f.settings, &o, take)
	} else {
		f.counts, err = file.Read(ctx, f.paths, o, take)
	}
	if err == nil && len(unseen) > 0 {
		f.log.Warn("no event has a tag or column that the settings group by, so it makes no groups", "by", unseen)
	}
	return err
}

// drop notes an event that the engine refused. It may be called while read runs.
func (f *fileReader) drop(d *pipeline.Drop) {
	f.drops[d.Reason]++
	f.dropLog.Drop(d)
}

// report ends a run with the counts on standard error, and then the rest of that line.
func (f *fileReader) report(format string, args ...any) {
	for reason, n := range f.drops {
		f.counts.Drop(reason, n)
	}
	if f.counts.Rows > 0 {
		fmt.Fprintf(f.cmd.ErrOrStderr(), "%v%s\n", f.counts, fmt.Sprintf(format, args...))
	}
}
