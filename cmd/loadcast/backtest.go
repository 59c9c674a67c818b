package main

import (
	"encoding/json"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"loadcast/cmd/loadcast/internal/report"
	"loadcast/internal/progress"
	"loadcast/internal/spool"
	"loadcast/operators/backtest"
	"loadcast/pipeline"
	filesink "loadcast/sinks/file"
)

func newBacktestCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backtest FILE...",
		Short: "Compare every model on the events in files",
		Long: "Backtest runs every model over the files, as a worker would, and prints a leaderboard for each kind of\n" +
			"result. The later half of each host's targets is scored.\n\n" + filesHelp,
		Example: `  loadcast backtest trace.csv.gz --html report.html
  loadcast backtest trace.csv.gz --models tcbm,ar,last --freeze
  loadcast backtest job_clat.1.log --host cn017 --json
  loadcast backtest --prometheus http://prometheus:9090 --kind cpu --where 'instance=cn00*'`,
	}
	b := backtester{fileReader: c.fileFlags(cmd, "model")}
	flags := cmd.Flags()
	flags.Lookup("model").Usage = "Model to plot and to report outlooks for, for every kind that has it"
	flags.StringSliceVar(&b.options.Models, "models", nil, "Compare only these `names` with the plotted model (default all)")
	flags.Float64Var(&b.options.Split, "split", 0.5, "Leave this `share` of each host's targets unscored, for the models to learn from")
	flags.BoolVar(&b.options.Freeze, "freeze", false, "Stop all fitting at the split, where the models would keep learning")
	flags.BoolVar(&b.json, "json", false, "Print JSON in place of tables")
	flags.StringVar(&b.html, "html", "", "Also write a report with plots to this `file`")
	cmd.RunE = func(*cobra.Command, []string) error {
		b.options.Config = b.settings.Operators()
		if err := b.options.Check(); err != nil {
			return usageError{err}
		}
		if b.html == "-" {
			return usageErrorf("--html needs a file, since the results go to standard output")
		}
		return b.run()
	}
	return cmd
}

type backtester struct {
	*fileReader
	options backtest.Options
	json    bool
	html    string
}

func (b *backtester) run() (err error) {
	var page *filesink.Document
	if b.html != "" { // first, so that a bad name costs no waiting
		if page, err = filesink.CreateDocument(b.target(b.html)); err != nil {
			return err
		}
		defer page.Close()
	}
	result, err := b.compare()
	if err != nil {
		return err
	}
	if page != nil {
		if err := report.HTML(page, result, b.names()); err != nil {
			return err
		}
		if err := page.Commit(); err != nil {
			return err
		}
	}
	if !b.json {
		return report.Text(b.cmd.OutOrStdout(), result)
	}
	encoder := json.NewEncoder(b.cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

func (b *backtester) compare() (*backtest.Report, error) {
	ctx, stderr := b.cmd.Context(), b.cmd.ErrOrStderr()
	events := spool.New()
	defer events.Close()
	defer b.report("")
	if err := b.read(ctx, events.Add); err != nil {
		return nil, err
	}
	b.options.Each, b.options.Dropped = onAllCores, b.drop
	bar, stage := progress.New(stderr), "counting"
	defer bar.Clear()
	return backtest.Run(func(yield func(*pipeline.Event) error) error {
		defer func() { stage = "testing" }()
		return events.Replay(ctx, yield, func(done, total int64) { bar.Show(stage, done, total) })
	}, b.options)
}

// onAllCores calls task with 0 to n-1, on as many goroutines as there are cores.
func onAllCores(n int, task func(int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			task(i)
			return nil
		})
	}
	_ = group.Wait() // no task fails
}
