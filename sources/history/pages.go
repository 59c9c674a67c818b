package history

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	// maxSteps is far below Prometheus' 11,000 points per series. The cost of a sample's timestamp() grows with the length
	// of the query, and the page after an empty one may be full.
	maxSteps = 256
	// growth is how many times longer than the last a page may be.
	growth = 4
	// Pages are sized for replies of pageBytes in all. One of several steps is given up at maxPageBytes, and one of a
	// single step at maxStepBytes, which is some million series.
	pageBytes, maxPageBytes, maxStepBytes = 8 << 20, 32 << 20, 512 << 20
	// parallelQueries is how many a server is given at once.
	parallelQueries = 3
)

// eachPage calls use with all series of each stretch of the period, in order. A page begins as one step, and grows until
// its replies have the wanted size. If the server finds it too large, no later page is more than half as long.
func (r *reading) eachPage(ctx context.Context, requests []request, use func([]series) error) error {
	step, end := int64(r.Step), r.To.UnixNano()
	start := (r.From.UnixNano() - 1) / step * step
	steps, most := int64(1), int64(maxSteps)
	for from := start; from < end; {
		steps = min(steps, (end-from+step-1)/step)
		page, bytes, err := r.fetchPage(ctx, requests, from, steps)
		if failed, _ := errors.AsType[*failure](err); failed != nil && failed.tooLarge && steps > 1 {
			if steps /= 2; !errors.Is(err, errPageBytes) {
				most = steps
			}
			continue
		}
		if err == nil {
			err = use(page)
		}
		if err != nil {
			return err
		}
		if from += steps * step; r.Progress != nil {
			r.Progress("reading", from-start, end-start)
		}
		steps = max(1, min(growth*steps, most, steps*pageBytes/max(bytes, 1)))
	}
	return nil
}

// fetchPage returns the series of all requests, and the size of the replies.
func (r *reading) fetchPage(ctx context.Context, requests []request, from, steps int64) (page []series, bytes int64, err error) {
	r.client.received.Store(0)
	r.client.divisible = steps > 1
	found := make([][]series, len(requests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueries)
	for i, request := range requests {
		group.Go(func() (err error) {
			if found[i], err = request.fetch(ctx, from, from+steps*int64(r.Step)); err != nil {
				err = fmt.Errorf("read %s: %w", some([]string{request.name}, 1), err)
			}
			return err
		})
	}
	err = group.Wait()
	return slices.Concat(found...), r.client.received.Load(), err
}
