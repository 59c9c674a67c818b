package influx

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
)

// deliver returns nil once each of the count lines, which are part of b, is stored or counted as rejected. It returns an
// error only when the context ends.
//
// Servers differ in whether they keep the good lines of a refused batch. Unless the reply says so, the batch is
// halved until the bad lines stand alone. That writes some points twice, which changes nothing.
func (c *Client) deliver(ctx context.Context, b *batch, lines []byte, count int) error {
	rejected := 0
	answer, err := c.postWithRetries(ctx, b, lines, count)
	switch {
	case err != nil:
		return err
	case answer.stored():
	case answer.dropped() > 0:
		rejected = min(answer.dropped(), count)
	case count == 1:
		rejected = 1
	default:
		cut := bytes.LastIndexByte(lines[:len(lines)/2], '\n') + 1
		if cut == 0 {
			cut = bytes.IndexByte(lines, '\n') + 1
		}
		before := bytes.Count(lines[:cut], []byte{'\n'})
		if err := c.deliver(ctx, b, lines[:cut], before); err != nil {
			return err
		}
		return c.deliver(ctx, b, lines[cut:], count-before)
	}
	c.metrics.written.Add(float64(count - rejected))
	if rejected > 0 {
		c.metrics.rejected.Add(float64(rejected))
		c.logRefusal.Do(func() {
			c.log.Warn("InfluxDB can never store some points; they are counted and skipped", "points", rejected, "error", c.explain(answer))
		})
	}
	return nil
}

// postWithRetries repeats the request until the server stores the lines, blames them, or asks for fewer.
func (c *Client) postWithRetries(ctx context.Context, b *batch, lines []byte, count int) (reply, error) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		start := time.Now()
		answer := c.post(ctx, lines)
		c.metrics.seconds.Observe(time.Since(start).Seconds())
		b.refused = b.refused || !answer.stored()
		if answer.stored() || answer.blamesPoints() || answer.status == http.StatusRequestEntityTooLarge && count > 1 {
			if c.setFailure(b, nil) {
				c.log.Info("InfluxDB takes writes again")
			}
			return answer, nil
		}
		if ctx.Err() != nil {
			return answer, ctx.Err()
		}
		failure := c.explain(answer)
		c.setFailure(b, failure)
		c.metrics.retries.Inc()
		c.logFailure.Do(func() { c.log.Warn("waiting for InfluxDB; nothing is lost meanwhile", "error", failure) })
		select {
		case <-time.After(max(answer.retryAfter, pause/2+rand.N(pause/2))):
		case <-ctx.Done():
			return answer, ctx.Err()
		}
	}
}
