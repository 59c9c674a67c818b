package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loadcast/config"
	"loadcast/internal/lookahead"
	"loadcast/internal/secure"
	"loadcast/internal/timezone"
	"loadcast/pipeline"
	"loadcast/sources/file"
	"loadcast/sources/history"
)

// databaseReader holds the flags with which a file command reads from Prometheus or InfluxDB instead.
type databaseReader struct {
	cmd                            *cobra.Command
	prometheus, influxDB, database string
	from, to, resolution           string
	where                          []string
}

func databaseFlags(cmd *cobra.Command) *databaseReader {
	d := &databaseReader{cmd: cmd}
	flags := cmd.Flags()
	flags.StringVar(&d.prometheus, "prometheus", "", "Read from Prometheus at this `URL`, in place of files")
	flags.StringVar(&d.influxDB, "influxdb", "", "Read from InfluxDB 1.8 or 2 at this `URL`, in place of files")
	flags.StringVar(&d.database, "database", "telegraf", "InfluxDB's database, database/retention-policy or bucket, by `name`")
	flags.StringVar(&d.from, "from", "21d", "Start of the period to read from a database: a `time` such as 2026-03-02, or a length before --to")
	flags.StringVar(&d.to, "to", "now", "End of that period: a `time`, or a length before now")
	flags.StringVar(&d.resolution, "resolution", "5m", "Read one sample of each series per `length`")
	flags.StringArrayVar(&d.where, "where", nil, "Read only series with this label or tag, as `name=value`, where * stands for any text; may be repeated")
	return d
}

func (d *databaseReader) chosen() bool {
	return d.cmd.Flags().Changed("prometheus") || d.cmd.Flags().Changed("influxdb")
}

// checkArgs is the argument check of the commands that read files or a database.
func (d *databaseReader) checkArgs(cmd *cobra.Command, paths []string) error {
	misplaced, needs := []string{"from", "to", "resolution", "where", "database"}, "--prometheus or --influxdb"
	if d.chosen() {
		misplaced, needs = []string{"host", "columns", "date-order"}, "files"
	}
	if i := slices.IndexFunc(misplaced, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s goes only with %s", misplaced[i], needs)
	}
	switch {
	case slices.ContainsFunc(paths, func(path string) bool { _, err := secure.ParseURL(path); return err == nil }):
		return errors.New("give the address of a database after --prometheus or --influxdb")
	case d.chosen() && len(paths) > 0:
		return errors.New("name files or a database, not both")
	case !d.chosen() && len(paths) == 0:
		return errors.New("name at least one file, - for standard input, or a database with --prometheus or --influxdb")
	case d.influxDB == "" && cmd.Flags().Changed("database"):
		return errors.New("--database goes only with --influxdb")
	}
	return nil
}

// query returns what the flags ask for. Times that name no zone are in the given one.
func (d *databaseReader) query(kind string, now time.Time, zone *time.Location) (q history.Query, err error) {
	q = history.Query{Prometheus: d.prometheus, InfluxDB: d.influxDB, Database: d.database, Kind: kind, Where: map[string]string{}}
	for _, condition := range d.where {
		name, value, found := strings.Cut(condition, "=")
		_, repeated := q.Where[name]
		if !found || repeated || strings.HasSuffix(name, "!") || strings.HasPrefix(value, "~") {
			return q, fmt.Errorf("--where %q is not name=value with a name of its own; use * for any text, as in instance=cn*", condition)
		}
		q.Where[name] = strings.Trim(value, `"`)
	}
	var toErr, fromErr error
	q.To, toErr = parseMoment("--to", d.to, now, now, zone)
	q.From, fromErr = parseMoment("--from", d.from, now, q.To, zone)
	q.Step, err = lookahead.ParseLength("--resolution", d.resolution)
	if q.To.After(now) {
		q.To = now
	}
	return q, cmp.Or(toErr, fromErr, err, q.Check())
}

// parseMoment reads a date, a time, or a length with its unit that counts back from a given time.
func parseMoment(flag, text string, now, backFrom time.Time, zone *time.Location) (time.Time, error) {
	if text == "now" {
		return now, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), zone); err == nil {
			return t, nil
		}
	}
	if length, err := lookahead.ParseLength(flag, text); err == nil && strings.ContainsAny(text, "dhms") {
		return backFrom.Add(-length), nil
	}
	return now, fmt.Errorf("%s is %q; use a date such as 2026-03-02, a time such as 2026-03-02T08:00:00Z, or a length such as 14d", flag, text)
}

// read yields the events of the period in time order.
func (d *databaseReader) read(ctx context.Context, s *config.Settings, o *file.Options, yield func(*pipeline.Event) error) (file.Counts, error) {
	zone, err := timezone.Load(s.Input.Timezone)
	if err != nil {
		return file.Counts{}, err
	}
	q, err := d.query(o.Kind, time.Now().Truncate(time.Second), zone)
	if err != nil {
		return file.Counts{}, usageError{err}
	}
	counts, err := history.Read(ctx, q, history.Options{Settings: s.History, Input: o.Input, Log: o.Log, Progress: o.Progress}, yield)
	return file.Counts(counts), err
}
