package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// A new fault is logged unless another was within quietAfterLog; a lasting one again after remindEvery.
	quietAfterLog = 5 * time.Second
	remindEvery   = 30 * time.Second
	longestPause  = 2 * time.Second
)

// health knows what the worker is waiting for. It is safe for concurrent use.
type health struct {
	log     *slog.Logger
	retries prometheus.Counter

	mu     sync.Mutex
	faults []*fault
	logged time.Time
	// outageLogged says that the present outage has been logged, so its end is too.
	outageLogged bool
}

// fault is the standing of one activity. The zero value is healthy.
type fault struct{ err error }

// set records the outcome of the activity's latest attempt.
func (h *health) set(f *fault, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		if h.remove(f) && len(h.faults) == 0 && h.outageLogged {
			h.outageLogged = false
			h.log.Info("no longer waiting for Kafka")
		}
		return
	}
	h.retries.Inc()
	quiet := remindEvery
	if f.err == nil {
		h.faults, quiet = append(h.faults, f), quietAfterLog
	}
	f.err = err
	if time.Since(h.logged) >= quiet {
		h.logged, h.outageLogged = time.Now(), true
		h.log.Warn("waiting for Kafka", "cause", err)
	}
}

// abandon forgets an activity that has ended without succeeding.
func (h *health) abandon(f *fault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remove(f)
}

func (h *health) remove(f *fault) bool {
	if f.err == nil {
		return false
	}
	f.err = nil
	h.faults = slices.DeleteFunc(h.faults, func(other *fault) bool { return other == f })
	return true
}

// err returns the oldest fault that lasts.
func (h *health) err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.faults) == 0 {
		return nil
	}
	return h.faults[0].err
}

// retry calls try until it succeeds, fails with an error that is final, or ctx ends. Refusals are waited out
// like outages: a permission or a replica can come back, and nothing is lost meanwhile.
func (h *health) retry(ctx context.Context, final func(error) bool, try func() error) error {
	f := new(fault)
	defer h.abandon(f)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := try()
		if err != nil && (ctx.Err() != nil || final(err)) {
			return err
		}
		if h.set(f, err); err == nil {
			return nil
		}
		if !sleep(ctx, pause) {
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

func never(error) bool { return false }

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
