package receive

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"loadcast/pipeline"
	"loadcast/sources/decode"
)

// failure is why a request was not stored, or not all of it.
type failure struct {
	status  int
	message string
	// rejected is the number of faulty metrics in a request whose others were stored.
	rejected int
}

func fail(status int, format string, args ...any) *failure {
	return &failure{status: status, message: fmt.Sprintf(format, args...)}
}

// retryLater is the one answer on which every sender keeps its data and sends it again. Prometheus by default, and
// Telegraf's InfluxDB 1 output, drop it on 429.
func retryLater(format string, args ...any) *failure {
	return fail(http.StatusServiceUnavailable, format, args...)
}

// workspace is what one request at a time uses.
type workspace struct {
	decoder *decode.Decoder
	body    body
	events  []pipeline.Event
	encoded []byte
	records []pipeline.Record
}

// encodedBytes is how much of a request's records is held at once.
const encodedBytes = 2 << 20

// push answers a request in its protocol.
func (r *Receiver) push(w http.ResponseWriter, request *http.Request, p *protocol) {
	began := time.Now()
	f := r.admit(w, request)
	if f == nil {
		f = r.store(w, request, p, began)
	}
	if f != nil && r.logs[f.status/100].Allow() {
		r.config.Log.Warn("refused pushed metrics", "protocol", p.name, "sender", request.RemoteAddr, "cause", f.message)
	}
	status, contentType, reply := p.answer(request, f)
	if contentType != "" {
		w.Header().Set("Content-Type", contentType)
	}
	r.metrics.requests.WithLabelValues(p.name, strconv.Itoa(status)).Inc()
	r.metrics.seconds.WithLabelValues(p.name).Observe(time.Since(began).Seconds())
	w.WriteHeader(status)
	_, _ = w.Write(reply)
}

// store returns nil once Kafka has every event of the request.
func (r *Receiver) store(w http.ResponseWriter, request *http.Request, p *protocol, began time.Time) *failure {
	s := &r.config.Settings
	pushed, f := p.describe(request)
	if f != nil {
		return f
	}
	deadline := began.Add(s.Timeout)
	ctx, cancel := context.WithDeadline(request.Context(), deadline)
	defer cancel()
	select {
	case r.turns <- struct{}{}:
		defer func() { <-r.turns }()
	case <-ctx.Done():
		return retryLater("busy with %d requests (receive.max_requests) for all of %v (receive.timeout)", s.MaxRequests, s.Timeout)
	}
	space, err := r.workspace()
	if err != nil {
		return retryLater("%v", err)
	}
	defer r.workspaces.Put(space)

	_ = http.NewResponseController(w).SetReadDeadline(deadline) // so that a slow sender gives up its turn
	if pushed.Body, f = space.body.read(w, request, p.encoding, s); f != nil {
		return f
	}
	pushed.Time = began.UnixNano()
	var tally decode.Tally
	space.events, tally, err = space.decoder.DecodeRequest(space.events[:0], pushed)
	if refusal, refused := errors.AsType[*pipeline.Refusal](err); refused && refusal.Reason == pipeline.TooLarge {
		return fail(http.StatusRequestEntityTooLarge, "%v", err)
	} else if refused {
		return fail(http.StatusBadRequest, "%v", err)
	}
	if err := r.send(ctx, space); err != nil {
		return retryLater("%v", err)
	}

	r.metrics.events.WithLabelValues(p.name).Add(float64(len(space.events)))
	for reason, count := range tally.Drops {
		r.metrics.drops.WithLabelValues(p.name, string(reason)).Add(float64(count))
	}
	if tally.Fault != nil {
		f = fail(http.StatusBadRequest, "partial write: %d events stored and %d metrics rejected; the first fault (%s): %v",
			len(space.events), tally.Rejected, tally.Fault.Reason, tally.Fault)
		f.rejected = tally.Rejected
	}
	return f
}

func (r *Receiver) workspace() (*workspace, error) {
	if space, ok := r.workspaces.Get().(*workspace); ok {
		return space, nil
	}
	decoder, err := decode.New(r.config.Input)
	if err != nil {
		return nil, err
	}
	decoder.ReportTo(&r.survey)
	decoder.OnNotice(func(notice string) {
		if _, repeated := r.notices.LoadOrStore(notice, true); !repeated {
			r.config.Log.Warn(notice)
		}
	})
	return &workspace{decoder: decoder}, nil
}

// send writes each event as one native JSON record, as the agent and the send command do. So no record comes near
// Kafka's size limit, and a worker takes them as they are, whatever its mappings.
func (r *Receiver) send(ctx context.Context, space *workspace) error {
	for events := space.events; len(events) > 0; {
		encoded, records := space.encoded[:0], space.records[:0]
		for ; len(events) > 0 && len(encoded) < encodedBytes; events = events[1:] {
			key := len(encoded)
			encoded = append(encoded, events[0].PartitionKey()...)
			value := len(encoded)
			encoded = decode.AppendJSON(encoded, &events[0])
			records = append(records, pipeline.Record{Key: encoded[key:value], Value: encoded[value:]})
		}
		space.encoded, space.records = encoded, records
		err := r.producer.Send(ctx, records)
		if err != nil {
			err = fmt.Errorf("store the events in Kafka: %w", err)
		}
		if r.unstored.Store(&err); err != nil {
			return err
		}
	}
	return nil
}
