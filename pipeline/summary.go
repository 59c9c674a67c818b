package pipeline

import "time"

// Summary is everything that a scheduler or a dashboard needs to know of one host. Times are Unix nanoseconds.
type Summary struct {
	Host string
	// Group says that Host is the name of a group of hosts. A group belongs to no partition.
	Group bool
	// Groups names the groups that a host is in, other than [Cluster].
	Groups []string
	// Time is the host's newest event time. It goes back only when the host's clock is corrected.
	Time int64
	// Epoch counts those corrections: of two summaries, the one with the greater Epoch, then Time, is newer.
	Epoch int64
	// Partition is the partition of the input that holds these models. The partition's loop sets it.
	Partition int
	// Capacity is the number of processors, or 0 if unknown.
	Capacity float64
	// Series is empty once the host has expired.
	Series []SeriesSummary
	// Alerts holds the alerts that fire and those lately resolved.
	Alerts []Alert
}

// SeriesSummary is the present state of one series. A host's requests are one series with no Device.
type SeriesSummary struct {
	Series
	Model, Leader string
	// Unit is that of the metric's [Descriptor].
	Unit string
	// Bounds is the range that the series' forecasts stay within.
	Bounds Bounds
	// Capacity is the series' value at full use, or 0 if unknown.
	Capacity float64
	// Time is when the series' last event happened.
	Time int64
	// Step is the usual spacing of samples; 0 if unknown, and for requests and transitions.
	Step time.Duration
	// Warm is false while forecasts come from too little history to rely on.
	Warm bool
	// Last is the newest actual value.
	Last float64
	// Next is the forecast of the next sample, or of the current idle period's whole length. It is zero for
	// requests and for a busy GPU.
	Next Band
	// Accuracy describes the recent one-step forecasts.
	Accuracy Accuracy
	// Recent holds the scored forecasts since the previous summary, oldest first, at most [RecentPoints].
	Recent []Point
	// Horizons is set for CPU, GPUUtil and Metric, shortest span first.
	Horizons []Horizon
	// LookAhead is set for a sampled series when it has been renewed since the previous summary: every five minutes of
	// event time, and sooner after the level has moved. A worker's first comes with the sixth sample. A reader keeps the last one.
	LookAhead *LookAhead
	// Idle is set for GPUIdle.
	Idle Idle
	// Estimates is set for IO: reads then writes, each by rising size, for the sizes that the host has used.
	Estimates []Estimate
	// Outlooks scores Horizons, Idle and Estimates against what then happened, over the series' life.
	Outlooks []Outlook
}

// RecentPoints bounds SeriesSummary.Recent.
const RecentPoints = 60

// Point is a scored forecast.
type Point struct {
	Time     int64
	Actual   float64
	Forecast Band
}

// Accuracy compares forecasts with a plain baseline. Errors are mean absolute errors: in the series' unit for
// sampled series, and of natural logarithms for durations. For a chance they are Brier scores.
type Accuracy struct {
	Count           int64
	Error, Baseline float64
	// Coverage is the share of actuals inside their interval.
	Coverage float64
}

// Horizon forecasts the mean over the coming Span.
type Horizon struct {
	Span time.Duration
	Band
}

// Estimate is the expected duration of a request, in seconds.
type Estimate struct {
	Op   Op
	Size int64
	Band
	// Count is how many such requests the host has completed.
	Count int64
}

// Outlook is the accuracy of a forecast that looks beyond one step.
type Outlook struct {
	// Name is mean_<span> (such as mean_5m), idle_remaining, idle_chance or io_estimate.
	Name string
	Accuracy
}
