package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"loadcast/config"
	"loadcast/sinks/file"
)

// cli is what all commands share.
type cli struct {
	log *slog.Logger
	// started is set once the command line has been accepted, so an earlier error is wrong usage.
	started bool
}

// execute runs one command line and returns its exit status: 0, 1 for a failure, or 2 for wrong usage.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	c := &cli{log: slog.New(slog.NewTextHandler(stderr, nil))}
	root := newRootCommand(c)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintf(stderr, "loadcast: %v\n", err)
	if errors.As(err, &config.Mistakes{}) {
		return 2
	}
	if !c.started || errors.As(err, &usageError{}) || errors.Is(err, file.ErrTarget) {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

func newRootCommand(c *cli) *cobra.Command {
	root := &cobra.Command{
		Use:   "loadcast",
		Short: "Online forecasts of a cluster's CPU load, memory, I/O, GPU use and other metrics",
		Long: `loadcast reads a cluster's metrics from Kafka, learns each series online, and forecasts
its next sample and its mean and peak up to a week ahead. Forecasts and their residuals
go to InfluxDB, and schedulers can place jobs by them.

Settings come from a YAML file (--config), then LOADCAST_* variables, then flags.`,
		Example: `  loadcast demo
  loadcast forecast trace.csv --html tomorrow.html
  loadcast backtest trace.csv --html report.html
  loadcast run --brokers kafka:9092 --topic telegraf --influx-url http://influxdb:8086`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			c.started = err == nil
			return err
		},
	}
	root.SetVersionTemplate("loadcast {{.Version}}\n")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Forecast a stream:", []*cobra.Command{newDemoCommand(c), newRunCommand(c), newReceiveCommand(c), newCheckCommand(c)}},
		{"Work with files:", []*cobra.Command{
			withinMemory(newForecastCommand(c)), withinMemory(newReplayCommand(c)), withinMemory(newBacktestCommand(c)), newSendCommand(c),
		}},
		{"Use the forecasts:", []*cobra.Command{newServeCommand(c), newRankCommand(c), newSlurmCommand(c)}},
		{"Measure a machine:", []*cobra.Command{newAgentCommand(c), newProbeCommand(c)}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(newVersionCommand())
	return root
}

// usageError is a mistake on the command line.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// settings declares --config and the named flags on cmd. The settings that it returns are loaded just before
// cmd runs.
func (c *cli) settings(cmd *cobra.Command, names ...string) *config.Settings {
	path := cmd.Flags().String("config", "", "YAML settings `file`")
	values := map[string]func() string{}
	for _, name := range names {
		flag := config.DescribeFlag(name)
		help := strings.TrimSuffix(flag.Help, ".")
		if flag.List {
			list := cmd.Flags().StringSlice(name, strings.FieldsFunc(flag.Default, func(r rune) bool { return r == ',' }), help)
			values[name] = func() string { return strings.Join(*list, ",") }
		} else {
			text := cmd.Flags().String(name, flag.Default, help)
			values[name] = func() string { return *text }
		}
	}
	s := new(config.Settings)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		given := map[string]string{}
		for name, value := range values {
			if cmd.Flags().Changed(name) {
				given[name] = value()
			}
		}
		loaded, notices, err := config.Load(config.Sources{File: *path, Environ: os.Environ(), Flags: given})
		for _, notice := range notices {
			c.log.Warn(notice)
		}
		if err == nil {
			*s = *loaded
		}
		return err
	}
	return s
}
