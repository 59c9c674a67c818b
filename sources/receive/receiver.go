// Package receive takes metrics that are pushed over HTTP, and writes their events to Kafka, keyed by host. It speaks
// Prometheus remote write, InfluxDB's write APIs, OTLP and native JSON.
//
// A request is answered with success only once Kafka has its events, so the sender's queue is the only buffer. A
// receiver keeps no state, and any number can run side by side.
package receive

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"loadcast/internal/kafkaconn"
	"loadcast/internal/schema"
	"loadcast/internal/secure"
	"loadcast/sources/decode"
)

const (
	probeEvery = 5 * time.Second
	// Of the requests that fail, logBurst are logged at once, and then one in logEvery.
	logBurst = 5
	logEvery = 10 * time.Second
)

// Config is what a [Receiver] is made of. Log and Registry may be nil.
type Config struct {
	Settings Settings
	// Input says which metrics become events.
	Input decode.Settings
	Kafka kafkaconn.Settings
	Topic string
	Log   *slog.Logger
	// Registry gets the receiver's metrics, and is what its /metrics serves.
	Registry *prometheus.Registry
}

// Receiver is an HTTP server in front of one topic.
type Receiver struct {
	config   Config
	server   *secure.Server
	cluster  *kafkaconn.Cluster
	producer *kafkaconn.Producer
	// turns holds a value for each request that is being handled, and workspaces what such requests reuse.
	turns      chan struct{}
	workspaces sync.Pool

	metrics *metrics
	survey  decode.Survey
	notices sync.Map
	// logs has a limiter for each class of status, so that one sender's bad data does not hide an outage.
	logs [6]*rate.Limiter
	// unreachable is the outcome of the last probe of Kafka, and unstored that of the last write.
	unreachable, unstored atomic.Pointer[error]
}

// Listen binds the configured address, and does not connect to Kafka yet. The caller must call [Receiver.Close].
func Listen(c Config) (*Receiver, error) {
	c.Settings.Listen = cmp.Or(c.Settings.Listen, DefaultListen)
	c.Log, c.Registry = cmp.Or(c.Log, slog.Default()), cmp.Or(c.Registry, prometheus.NewRegistry())
	if err := cmp.Or(schema.Validate("receive", &c.Settings), schema.Validate("input", &c.Input)); err != nil {
		return nil, err
	}
	cluster, err := kafkaconn.OpenFor(c.Kafka, c.Topic)
	if err != nil {
		return nil, err
	}
	r := &Receiver{
		config: c, cluster: cluster, producer: kafkaconn.NewProducer(cluster, c.Topic), turns: make(chan struct{}, c.Settings.MaxRequests),
	}
	for i := range r.logs {
		r.logs[i] = rate.NewLimiter(rate.Every(logEvery), logBurst)
	}
	r.unreachable.Store(new(fmt.Errorf("connecting to %q", cluster.Brokers())))
	r.unstored.Store(new(error))
	if r.server, err = c.Settings.endpoint().Bind(r.routes(), c.Log); err != nil {
		cluster.Close()
		return nil, err
	}
	r.metrics = newMetrics(r)
	return r, nil
}

// URL returns the receiver's address, with no final slash.
func (r *Receiver) URL() string { return r.server.URL }

// Close releases the address and the connections to Kafka.
func (r *Receiver) Close() {
	r.server.Close()
	r.cluster.Close()
}

// Serve takes requests until the context ends, answers those in progress, and returns nil.
func (r *Receiver) Serve(ctx context.Context) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watcher.Go(func() { r.watch(ctx) })
	r.config.Log.Info("receiving metrics", "url", r.URL(), "topic", r.config.Topic)
	return r.server.Serve(ctx, r.config.Settings.Timeout+time.Second)
}

// watch probes Kafka. Readiness cannot rest on the writes, since a load balancer sends none to a server that is not ready.
func (r *Receiver) watch(ctx context.Context) {
	for {
		probe, cancel := context.WithTimeout(ctx, r.config.Settings.Timeout)
		err := r.cluster.Ping(probe)
		cancel()
		if ctx.Err() != nil {
			return
		}
		if r.unreachable.Store(&err); err != nil && r.logs[5].Allow() {
			r.config.Log.Warn("the receiver cannot reach Kafka", "cause", err)
		}
		r.survey.Log(r.config.Log, time.Now())
		select {
		case <-time.After(probeEvery):
		case <-ctx.Done():
			return
		}
	}
}

// Warning returns nil, or why what is pushed comes to nothing: Kafka refused the last write, or no request has held an
// event. It does not block.
func (r *Receiver) Warning() error { return cmp.Or(*r.unstored.Load(), r.survey.Warning()) }

func (r *Receiver) routes() http.Handler {
	mux := http.NewServeMux()
	for _, p := range protocols {
		for _, path := range p.paths {
			mux.HandleFunc("POST "+path, func(w http.ResponseWriter, request *http.Request) { r.push(w, request, p) })
		}
	}
	mux.HandleFunc("GET /ping", influxPing)
	mux.Handle("/query", r.guard(http.HandlerFunc(influxQuery)))
	mux.Handle("GET /metrics", r.guard(promhttp.HandlerFor(r.config.Registry, promhttp.HandlerOpts{})))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", r.readiness)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, request)
	})
}

// admit returns nil if the request has the token, or needs none.
func (r *Receiver) admit(w http.ResponseWriter, request *http.Request) *failure {
	status, err := r.config.Settings.endpoint().Admit(request)
	if err == nil {
		return nil
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="loadcast"`)
	}
	return fail(status, "%v", err)
}

func (r *Receiver) guard(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if f := r.admit(w, request); f != nil {
			http.Error(w, f.message, f.status)
			return
		}
		handler.ServeHTTP(w, request)
	})
}

// readiness needs no token, for probes. The causes name servers and metrics, so those do need it.
func (r *Receiver) readiness(w http.ResponseWriter, request *http.Request) {
	_, refused := r.config.Settings.endpoint().Admit(request)
	switch err, warning := *r.unreachable.Load(), r.Warning(); {
	case err != nil && refused != nil:
		http.Error(w, "kafka: not ready", http.StatusServiceUnavailable)
	case err != nil:
		http.Error(w, "kafka: "+err.Error(), http.StatusServiceUnavailable)
	case warning != nil && refused != nil:
		fmt.Fprintln(w, "ok\nreceiver: warning")
	case warning != nil:
		fmt.Fprintln(w, "ok\nreceiver:", warning)
	default:
		fmt.Fprintln(w, "ok")
	}
}
