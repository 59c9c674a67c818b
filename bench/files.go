package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"loadcast/pipeline"
	"loadcast/sources/simulate"
)

// files replays and backtests a time-ordered file, and one ten times as long.
func (b *bench) files(ctx context.Context) error {
	hosts := b.hosts / 100
	lengths := []int{5000 * hosts, 50_000 * hosts}
	var paths []string
	for _, events := range lengths {
		path := filepath.Join(b.dir, fmt.Sprint(events, ".jsonl"))
		if err := writeEvents(path, hosts, events); err != nil {
			return err
		}
		paths = append(paths, path)
	}
	fmt.Printf("\n| File of %d hosts | Events | Seconds | Cores used | Peak memory |\n| --- | --- | --- | --- | --- |\n", hosts)
	for _, args := range [][]string{{"replay", "--out", os.DevNull}, {"backtest", "--models", "ar,nws"}} {
		var seconds, cores, mebibytes [2]spread
		for range b.runs {
			for i, path := range paths {
				u, err := use(command(ctx, append([]string{filepath.Join(b.dir, "loadcast")}, append(args, path)...)...))
				if err != nil {
					return err
				}
				seconds[i], cores[i] = append(seconds[i], u.seconds), append(cores[i], u.cpuSeconds/u.seconds)
				mebibytes[i] = append(mebibytes[i], float64(u.peakBytes>>20))
			}
		}
		for i, events := range lengths {
			fmt.Printf("| %s | %s | %.2f | %.1f | %.0f MiB |\n", args[0], count(float64(events)), seconds[i].median(), cores[i].median(), mebibytes[i].median())
		}
	}
	return nil
}

type usage struct {
	seconds, cpuSeconds float64
	peakBytes           uint64
}

// use runs a command to its end. It polls for the peak memory, since the figure that Linux gives at the end
// includes what this process held when it forked.
func use(cmd *exec.Cmd) (u usage, err error) {
	var output bytes.Buffer
	cmd.Stderr = &output
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return u, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			if err != nil {
				return u, fmt.Errorf("%v: %w\n%s", cmd, err, &output)
			}
			u.seconds, u.cpuSeconds = time.Since(began).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			return u, nil
		case <-time.After(poll):
			_, peak, _ := resident(cmd.Process.Pid) // zero if it has just ended
			u.peakBytes = max(u.peakBytes, uint64(peak))
		}
	}
}

func writeEvents(path string, hosts, events int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w, out := newWorkload(pipeline.CPUEvent, hosts), bufio.NewWriter(file)
	at := func(i int) time.Time { return time.Unix(1767225600, 0).Add(time.Duration(i/hosts) * simulate.Step) }
	for w.made < events {
		for _, record := range w.next(hosts, at) {
			fmt.Fprintf(out, "%s\n", record.Value)
		}
	}
	return errors.Join(out.Flush(), file.Close())
}
