package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// stall is how long a contender may give no output.
const stall = 2 * time.Minute

// mark is a process's account at a moment when its output had just grown.
type mark struct {
	time       time.Time
	cpuSeconds float64
	events     int64
}

// stretch says which part of a run is measured.
type stretch struct {
	// The warm-up ends after both so many events and so much time, or else half-way through the backlog.
	warmEvents int64
	warmTime   time.Duration
	// The measurement ends after this time, or near the end of the backlog, before one partition runs dry.
	length  time.Duration
	backlog int64
	poll    time.Duration
}

// throughput holds the rates of one or more runs.
type throughput struct {
	perCPUSecond, perSecond spread
	peakBytes               uint64
}

func (t *throughput) add(run throughput) {
	t.perCPUSecond, t.perSecond = append(t.perCPUSecond, run.perCPUSecond...), append(t.perSecond, run.perSecond...)
	t.peakBytes = max(t.peakBytes, run.peakBytes)
}

// measure follows a running job. progress returns the number of events that it has finished.
func measure(j *job, s stretch, progress func() (int64, error)) (throughput, error) {
	var marks []mark
	var first time.Time
	for last := (mark{time: time.Now()}); ; {
		if err := j.pause(s.poll); err != nil {
			return throughput{}, err
		}
		events, err := progress()
		if err != nil || events == last.events {
			if time.Since(last.time) > stall {
				j.kill()
				return throughput{}, errors.Join(fmt.Errorf("no output for %v after %d events", stall, last.events), err, j.err)
			}
			continue
		}
		cpu, err := cpuSeconds(j.pid)
		if err != nil {
			return throughput{}, err
		}
		if last = (mark{time.Now(), cpu, events}); first.IsZero() {
			first = last.time
		}
		if events >= s.warmEvents && last.time.Sub(first) >= s.warmTime || events >= s.backlog/2 {
			marks = append(marks, last)
		}
		if events >= s.backlog*9/10 || len(marks) > 2 && last.time.Sub(marks[0].time) >= s.length {
			break
		}
	}
	if len(marks) < 2 {
		return throughput{}, errors.New("the backlog was too short to measure")
	}
	_, peak, err := resident(j.pid)
	result := between(marks[0], marks[len(marks)-1])
	result.peakBytes = uint64(peak)
	return result, err
}

// cpuSeconds reads the clock that clock_getcpuclockid names on Linux. The times in /proc move only every 10 ms.
func cpuSeconds(pid int) (float64, error) {
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|2), &used)
	return time.Duration(used.Nano()).Seconds(), err
}

// between returns the rates of one run.
func between(from, to mark) throughput {
	events := float64(to.events - from.events)
	return throughput{perCPUSecond: spread{events / (to.cpuSeconds - from.cpuSeconds)}, perSecond: spread{events / to.time.Sub(from.time).Seconds()}}
}

// spread prints as its median, lowest and highest.
type spread []float64

func (s spread) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s spread) String() string {
	return fmt.Sprintf("%s (%s to %s)", count(rounded(s.median())), count(rounded(slices.Min(s))), count(rounded(slices.Max(s))))
}

// format is like String, with the given verb for each number.
func (s spread) format(verb string) string {
	if len(s) == 1 {
		return fmt.Sprintf(verb, s[0])
	}
	return fmt.Sprintf(verb+" ("+verb+" to "+verb+")", s.median(), slices.Min(s), slices.Max(s))
}

// over divides each run by the other's run of the same turn, since the machine's speed drifts less within a turn.
func (s spread) over(other spread) (ratios spread) {
	for i := range s {
		ratios = append(ratios, s[i]/other[i])
	}
	return ratios
}

// rounded keeps three significant digits.
func rounded(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return x
}

// count prints a whole number in groups of three digits.
func count(x float64) string { return message.NewPrinter(language.English).Sprintf("%.0f", x) }

func printTable(title string) {
	fmt.Printf("\n| %s | Events per CPU-second | Events per second | Peak memory |\n| --- | --- | --- | --- |\n", title)
}

func (t throughput) printRow(name string) {
	fmt.Printf("| %s | %v | %v | %d MiB |\n", name, t.perCPUSecond, t.perSecond, t.peakBytes>>20)
}

// times returns how many times as many events t handles per CPU-second.
func (t throughput) times(other throughput) string {
	return t.perCPUSecond.over(other.perCPUSecond).format("%.2f")
}
