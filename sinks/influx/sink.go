package influx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"loadcast/pipeline"
)

const (
	// batchBytes ends a batch of long points early.
	batchBytes = 4 << 20
	// linger is how long a batch that is not full may wait.
	linger = 500 * time.Millisecond
	// overlapAfter is how long a request must have taken before the next one starts beside it.
	overlapAfter = 40 * time.Millisecond
)

var errClosed = errors.New("the InfluxDB sink is closed")

// sink fills one batch while others are in flight. Each of those holds a slot: the sink's own, or one of those that
// the client's sinks share. Write blocks when a batch is full and no slot is free.
type sink struct {
	client *Client
	slot   chan struct{}

	lock     chan struct{} // a mutex for the next four fields, which a select can wait for
	filling  *batch
	inFlight []*batch // oldest first
	spare    []byte
	lastSent time.Time

	lifetime context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Sink returns a sink for one partition. The caller closes it.
func (c *Client) Sink() pipeline.Sink {
	s := &sink{client: c, slot: make(chan struct{}, 1), lock: make(chan struct{}, 1)}
	s.filling = &batch{owner: s}
	s.lifetime, s.stop = context.WithCancel(context.Background())
	s.running.Go(s.sendLeftovers)
	return s
}

func (s *sink) Write(ctx context.Context, out *pipeline.Output) error {
	s.lock <- struct{}{}
	defer func() { <-s.lock }()
	if err := add(ctx, s, out.Results, s.client.encoder.AppendResult); err != nil {
		return err
	}
	if err := add(ctx, s, out.Aggregates, s.client.encoder.AppendAggregate); err != nil {
		return err
	}
	for i := range out.Curves {
		c := &out.Curves[i]
		encode := func(dst []byte, step *pipeline.SpanForecast) []byte {
			return s.client.encoder.AppendCurveStep(dst, c, step)
		}
		if err := add(ctx, s, c.Steps, encode); err != nil {
			return err
		}
	}
	if err := add(ctx, s, out.CurveResults, s.client.encoder.AppendCurveResult); err != nil {
		return err
	}
	return add(ctx, s, out.Alerts, s.client.encoder.AppendAlert)
}

// add encodes the items, and sends each batch that fills.
func add[T any](ctx context.Context, s *sink, items []T, encode func([]byte, *T) []byte) error {
	for i := range items {
		b := s.filling
		b.lines = encode(b.lines, &items[i])
		if b.count++; b.count >= s.client.settings.BatchSize || len(b.lines) >= batchBytes {
			if err := s.sendWhenFree(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sink) Flush(ctx context.Context) error {
	s.lock <- struct{}{}
	defer func() { <-s.lock }()
	if s.filling.count > 0 {
		if err := s.sendWhenFree(ctx); err != nil {
			return err
		}
	}
	for _, b := range s.inFlight {
		select {
		case <-b.delivered:
		case <-s.lifetime.Done():
			return errClosed
		case <-ctx.Done():
			return s.interrupted(ctx)
		}
	}
	return nil
}

// sendWhenFree waits for a slot. It takes a shared one only while the server is slow, and not while it is failing.
func (s *sink) sendWhenFree(ctx context.Context) error {
	slow := time.After(time.Until(s.lastSent.Add(overlapAfter)))
	for shared := chan struct{}(nil); s.lifetime.Err() == nil; {
		select {
		case s.slot <- struct{}{}:
			s.send(s.slot)
			return nil
		case shared <- struct{}{}:
			s.send(shared)
			return nil
		case <-slow:
			if len(s.slot) > 0 && s.client.Ready() == nil {
				shared = s.client.sharedSlots
			}
		case <-s.lifetime.Done():
		case <-ctx.Done():
			return s.interrupted(ctx)
		}
	}
	return errClosed
}

func (s *sink) interrupted(ctx context.Context) error {
	if failure := s.client.Ready(); failure != nil {
		return fmt.Errorf("%w, after: %w", ctx.Err(), failure)
	}
	return ctx.Err()
}

// send delivers the filling batch in the background, and then frees the slot that the caller has taken. The last
// write of a field wins, so the batch first waits for any earlier one whose points it rewrites.
func (s *sink) send(slot chan struct{}) {
	s.inFlight = slices.DeleteFunc(s.inFlight, func(earlier *batch) bool {
		done := earlier.isDelivered()
		if done && !earlier.refused {
			s.spare = earlier.lines[:0]
		}
		return done
	})
	b := s.filling
	b.delivered = make(chan struct{})
	var after []chan struct{}
	for _, earlier := range s.inFlight {
		if b.rewrites(earlier) {
			after = append(after, earlier.delivered)
		}
	}
	s.inFlight, s.lastSent = append(s.inFlight, b), time.Now()
	s.filling, s.spare = &batch{owner: s, lines: s.spare}, nil
	s.running.Go(func() {
		defer func() { <-slot }()
		for _, delivered := range after {
			select {
			case <-delivered:
			case <-s.lifetime.Done():
				return
			}
		}
		if s.client.deliver(s.lifetime, b, b.lines, b.count) == nil {
			close(b.delivered)
		}
		s.client.setFailure(b, nil)
	})
}

// sendLeftovers sends a batch that is not full whenever the sink's own slot is free.
func (s *sink) sendLeftovers() {
	for {
		select {
		case <-time.After(linger):
		case <-s.lifetime.Done():
			return
		}
		s.lock <- struct{}{}
		if s.filling.count > 0 && len(s.slot) == 0 {
			s.slot <- struct{}{}
			s.send(s.slot)
		}
		<-s.lock
	}
}

func (s *sink) Close() error {
	s.stop()
	s.running.Wait()
	s.client.http.CloseIdleConnections()
	return nil
}
