package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"loadcast/cmd/loadcast/internal/rank"
	"loadcast/internal/ranking"
	"loadcast/internal/secure"
	"loadcast/sources/probe"
)

func newRankCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rank [HOSTLIST...]",
		Short: "List the best hosts or GPUs for a job",
		Long: `Ask a running "loadcast run" or "loadcast serve" for the hosts with the lowest forecast load
over a job's length, or for the GPUs most likely to stay idle. Host lists, in Slurm's
notation, narrow the choice. Stale hosts are never listed; with none left, the exit status is 1.

With --by peak, hosts are compared by the level that their load is unlikely to pass at any
time in the job, and the table shows the processors and memory that this leaves free.

A server's token comes from LOADCAST_HTTP_TOKEN, or from http.token_file in the settings.`,
		Example: `  loadcast rank
  loadcast rank --by peak --duration 8h --memory 32G
  loadcast rank --gpu --duration 2h --count 4
  loadcast rank --count 2 --claim 16 --format slurm 'cn[001-064]'
  loadcast rank --url https://loadcast.example.org:9740 --format startd cn017`,
	}
	request := rank.Request{Resource: ranking.CPU, Duration: 5 * time.Minute}
	complete := c.rankingFlags(cmd, &request)
	flags := cmd.Flags()
	gpu := flags.Bool("gpu", false, "Rank single GPUs instead of hosts")
	format := flags.String("format", "table", "table, json, slurm, classad or startd")
	flags.Var((*probe.Size)(&request.Memory), "memory", "List only hosts with this much memory free throughout the job, such as 32G")
	flags.IntVarP(&request.Count, "count", "n", 10, "Number of hosts or GPUs to list")
	flags.IntVar(&request.Claim, "claim", 0, "Count this many `processors`, or the whole GPU, and --memory as taken on each one listed, until the job shows")
	flags.BoolVar(&request.Newest, "newest", false, "Measure ages from the newest event, for an old trace")
	resource := func() string {
		if *gpu {
			return ranking.GPU
		}
		return ranking.CPU
	}
	// advertised makes a step's failure show in a startd's ad too.
	advertised := func(step func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			err := step(cmd, args)
			if err != nil && *format == rank.Startd {
				_ = rank.WriteStartdFailure(cmd.OutOrStdout(), resource(), err) // the step's error is the one to report
			}
			return err
		}
	}
	cmd.PreRunE = advertised(cmd.PreRunE)
	cmd.RunE = advertised(func(cmd *cobra.Command, lists []string) (err error) {
		write := rank.Formats[*format]
		switch {
		case write == nil:
			return usageErrorf("--format is %q; use table, json, slurm, classad or startd", *format)
		case 0 < request.Memory && request.Memory < 1<<20: // Slurm and HTCondor read a bare number as MiB
			return usageErrorf("--memory is only %d bytes; add a unit, as in 4000M or 32G", request.Memory)
		case request.Count < 1 || request.Duration <= 0 || request.Claim < 0:
			return usageErrorf("--count and --duration must be above 0, and --claim not below it")
		}
		// An empty argument, as from a query that found no free node, must not open the choice to every host.
		if request.Hosts, err = rank.ExpandHosts(lists); err != nil {
			return usageError{err}
		} else if len(lists) > 0 && len(request.Hosts) == 0 {
			return usageErrorf("the host list is empty")
		} else if *format == rank.Startd && len(request.Hosts) != 1 {
			return usageErrorf("--format startd describes one host; name it")
		}
		if err := complete(); err != nil {
			return err
		}
		request.Resource = resource()
		answer, err := request.Do(cmd.Context())
		if err != nil {
			return err
		}
		if err := write(cmd.OutOrStdout(), answer); err != nil {
			return err
		}
		if unknown := answer.Unknown; len(unknown) > 0 && len(answer.Candidates) > 0 {
			c.log.Warn("some hosts have no fresh forecast", "count", len(unknown), "first", unknown[0])
		}
		return request.Empty(cmd.Context(), answer)
	})
	return cmd
}

// rankingFlags declares the settings and flags that say which server to ask for a ranking, and by what. The request's
// duration is the default. The function that it returns checks them and completes the request, once cmd runs.
func (c *cli) rankingFlags(cmd *cobra.Command, request *rank.Request) (complete func() error) {
	s, flags := c.settings(cmd), cmd.Flags()
	address := flags.String("url", "", "Server to ask (default: the one at http.listen)")
	flags.VarP((*length)(&request.Duration), "duration", "d", "Length of the job")
	flags.StringVar(&request.By, "by", ranking.ByMean, "Compare hosts by their mean or their peak over the job")
	flags.Float64Var(&request.Risk, "risk", 0, "The `chance`, from 0.001 to 0.5, that a peak passes its forecast (default 0.05)")
	flags.StringVar(&request.CAFile, "ca-file", "", "PEM `file` of the certificates to trust instead of the system's")
	return func() (err error) {
		switch {
		case request.By != ranking.ByMean && request.By != ranking.ByPeak:
			return usageErrorf("--by is %q; use mean or peak", request.By)
		case flags.Changed("risk") && !(request.Risk >= 0.001 && request.Risk <= 0.5):
			return usageErrorf("--risk is %g; use a chance from 0.001 to 0.5, such as 0.05", request.Risk)
		}
		if request.Server, err = secure.ParseURL(cmp.Or(*address, s.HTTP.URL())); err != nil {
			return usageErrorf("--url must look like http://host:9740 or https://host:9740")
		}
		request.Token = s.HTTP.Token
		return nil
	}
}
