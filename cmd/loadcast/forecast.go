package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loadcast/cmd/loadcast/internal/replay"
	"loadcast/cmd/loadcast/internal/report"
	"loadcast/internal/lookahead"
	filesink "loadcast/sinks/file"
)

// maxStepsPerSecond bounds the steps that --every may ask of a series for each second of the input.
const maxStepsPerSecond = 3

func newForecastCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forecast FILE...",
		Short: "Forecast the hours and days after the samples in files",
		Long: "Forecast gives quantiles of each sampled series' mean and peak, step by step, up to seven days after the end\n" +
			"of the input.\n\n" + filesHelp,
		Example: `  loadcast forecast trace.csv --ahead 2d --timezone Europe/Berlin --out curve.csv --html curve.html
  loadcast forecast trace.csv --ahead 8h --step 8h --quantiles 0.95
  loadcast forecast trace.csv --ahead 7d --quietest 4h
  loadcast forecast trace.csv --every 6h --out curves.parquet
  loadcast forecast --prometheus http://prometheus:9090 --html tomorrow.html --out tomorrow.csv`,
	}
	f := forecaster{fileReader: c.fileFlags(cmd)}
	flags := cmd.Flags()
	flags.Lookup("timezone").Usage = "Time zone of the site's days and weeks, and of input times that name none"
	flags.StringVar(&f.ahead, "ahead", lookahead.DefaultAhead, "How far to forecast: a `length` of up to 7d")
	flags.StringVar(&f.step, "step", "", "`Length` of each step (default "+lookahead.DefaultStep+", or all of a shorter --ahead)")
	flags.StringVar(&f.quantiles, "quantiles", lookahead.DefaultQuantiles, "`Levels` between 0 and 1, each of which gets a column")
	flags.StringVar(&f.every, "every", "", "Forecast at each multiple of this `length` in the input, from the samples before it")
	flags.StringVar(&f.quietest, "quietest", "", "Write only each series' quietest window of this `length` within --ahead")
	flags.StringVarP(&f.out, "out", "o", "-",
		"Result `file`: .csv, .jsonl, .arrow, .arrows or .parquet, with or without .gz; - is CSV on standard output")
	flags.StringVar(&f.html, "html", "", "Plot the forecast from the end of the input to this `file`. The rows are then written only with --out")
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := f.parse(); err != nil {
			return usageError{err}
		}
		return f.run()
	}
	return cmd
}

type forecaster struct {
	*fileReader
	ahead, step, quantiles, every, quietest string
	out, html                               string

	request replay.Forecast
	levels  []float64
}

// parse fills in the request and the levels from the flags.
func (f *forecaster) parse() (err error) {
	r := &f.request
	for _, name := range []string{"ahead", "step", "quantiles", "every", "quietest"} {
		text := f.cmd.Flags().Lookup(name).Value.String()
		if f.cmd.Flags().Changed(name) && text == "" {
			return fmt.Errorf("--%s is empty", name)
		}
		if number, _ := strconv.ParseFloat(text, 64); number > 0 && name != "quantiles" {
			return fmt.Errorf("--%s %s has no unit; use a length such as 15m, 6h or 2d", name, text)
		}
	}
	if r.Step, r.Count, err = lookahead.ParseSteps(f.ahead, f.step); err != nil {
		return err
	}
	if f.levels, err = lookahead.ParseQuantiles(f.quantiles); err != nil {
		return err
	}
	switch {
	case f.html == "-" && f.out == "-" && f.cmd.Flags().Changed("out"):
		return errors.New("--html and --out cannot both be standard output")
	case strings.EqualFold(filepath.Ext(f.out), ".html"):
		return fmt.Errorf("--out is for the rows; use --html %s for the plots", f.out)
	case f.every != "" && f.quietest != "":
		return errors.New("--quietest looks ahead from the end of the input, so it cannot go with --every")
	case f.quietest != "":
		if r.Quietest, err = lookahead.ParseDuration("quietest", f.quietest); err != nil {
			return err
		}
		return lookahead.CheckQuietest(r.Quietest, r.Step*time.Duration(r.Count))
	case f.every != "":
		if r.Every, err = lookahead.ParseLength("every", f.every); err != nil {
			return err
		}
		if least := time.Duration((r.Count+maxStepsPerSecond-1)/maxStepsPerSecond) * time.Second; r.Every < least {
			return fmt.Errorf("--every %s is too often for curves of %d steps; use %s or more, or fewer steps", f.every, r.Count, least)
		}
	}
	return nil
}

func (f *forecaster) run() error {
	target, written := f.target(f.out), []string{f.out}
	if f.html != "" && !f.cmd.Flags().Changed("out") {
		target.Stdout, written = io.Discard, nil
	}
	curves, err := filesink.CreateCurves(target, f.levels)
	if err != nil {
		return err
	}
	defer curves.Close()
	var page *filesink.Document
	plots := report.Curves{Quietest: f.request.Quietest}
	if f.html != "" { // first, so that a bad name costs no waiting
		if page, err = filesink.CreateDocument(f.target(f.html, written...)); err != nil {
			return err
		}
		defer page.Close()
		f.request.Plot = plots.Add
	}

	f.request.Config, f.request.Write, f.request.Dropped = f.settings.Operators(), curves.Write, f.drop
	outcome, err := f.request.Run(f.cmd.Context(), f.read)
	if err == nil {
		f.warn(outcome)
		err = curves.Commit()
	}
	f.report("; curves: %d", outcome.Curves)
	if err != nil || page == nil {
		return err
	}
	if err := plots.HTML(page, f.names(), outcome.Series); err != nil {
		return err
	}
	return page.Commit()
}

// warn says what got no forecast, and why.
func (f *forecaster) warn(o replay.Outcome) {
	end := time.Unix(0, o.End).UTC().Format(time.RFC3339)
	switch {
	case o.Series == 0:
		f.log.Warn("nothing was forecast: the input has no sampled series, and I/O requests and GPU transitions have no curves")
	case o.Curves == 0 && f.request.Every > 0:
		f.log.Warn("nothing was forecast: no multiple of --every follows a sample within the input", "end", end)
	case len(o.Stale) > 0:
		first := o.Stale[0]
		f.log.Warn("stale series are left out of the last forecast: their samples stopped over limits.gap and three steps before it",
			"series", len(o.Stale), "of", o.Series, "first_host", first.Host, "kind", first.Kind, "end", end)
	}
}
