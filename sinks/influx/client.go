package influx

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	influxhttp "github.com/influxdata/influxdb-client-go/v2/api/http"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"loadcast/internal/points"
	"loadcast/internal/schema"
	"loadcast/internal/secure"
)

// sharedSlots is how many requests a worker may have in flight beyond one for each partition. InfluxDB 3 answers a
// write only at its next flush, once a second, so each request in flight adds one batch a second.
const sharedSlots = 16

// Client is the connection that the sinks of one worker share. It is safe for concurrent use.
type Client struct {
	settings Settings
	http     *http.Client
	service  influxhttp.Service
	encoder  points.Encoder
	pingURL  string
	writeURL string
	origin   string // the only form of the address that may be shown
	secrets  []string
	metrics  metrics

	sharedSlots chan struct{}

	log                    *slog.Logger
	logFailure, logRefusal rate.Sometimes

	mu       sync.Mutex
	failures map[*batch]error // of the batches that are waiting to be tried again
}

// New returns a client without connecting. A nil log means [slog.Default], and a nil registerer no metrics.
func New(s Settings, log *slog.Logger, registerer prometheus.Registerer) (*Client, error) {
	if s.URL == "" {
		return nil, errors.New("influx.url is not set; give --influx-url, such as http://127.0.0.1:8086")
	}
	address, err := secure.ParseURL(s.URL)
	if err != nil {
		return nil, fmt.Errorf("influx.url %w", err)
	}
	s.BatchSize = cmp.Or(s.BatchSize, Defaults().BatchSize)
	checked := s
	checked.Timeout = Defaults().Timeout // a program may use any, and 0 for none
	if err := schema.Validate("influx", &checked); err != nil {
		return nil, err
	}
	httpClient, err := secure.HTTPClient(s.CAFile, s.Timeout)
	if err != nil {
		return nil, fmt.Errorf("influx.ca_file: %w", err)
	}
	// A usual batch then leaves in one system call, not in one for each 32 KiB. That saves 3 to 4% of an ema worker's CPU time.
	httpClient.Transport.(*http.Transport).WriteBufferSize = batchBytes / 2
	encoder, _ := points.NewEncoder(s.Tags) // checked above
	authorization := ""
	if s.Token != "" {
		authorization = "Token " + s.Token
	}
	password, _ := address.User.Password()
	_, tokenPassword, _ := strings.Cut(s.Token, ":")

	write := address.JoinPath("api/v2/write")
	query := write.Query()
	query.Set("org", s.Org)
	query.Set("bucket", s.Bucket)
	query.Set("precision", "ns")
	write.RawQuery = query.Encode()

	options := influxhttp.DefaultOptions().SetHTTPClient(httpClient).SetApplicationName("loadcast")
	return &Client{
		settings:    s,
		http:        httpClient,
		service:     influxhttp.NewService(secure.Origin(address), authorization, options),
		encoder:     encoder,
		pingURL:     address.JoinPath("ping").String(),
		writeURL:    write.String(),
		origin:      secure.Origin(address),
		secrets:     []string{s.Token, tokenPassword, password, query.Get("p")},
		metrics:     newMetrics(registerer),
		log:         cmp.Or(log, slog.Default()),
		logFailure:  rate.Sometimes{Interval: 30 * time.Second},
		logRefusal:  rate.Sometimes{Interval: 30 * time.Second},
		failures:    map[*batch]error{},
		sharedSlots: make(chan struct{}, sharedSlots),
	}, nil
}

// Ready returns why a sink is waiting for the server, or nil if none is.
func (c *Client) Ready() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, err := range c.failures {
		return err
	}
	return nil
}

// setFailure records the batch's latest failure, or with nil that it has none, and reports whether that ended the
// last wait.
func (c *Client) setFailure(b *batch, err error) (recovered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	waited := len(c.failures) > 0
	if err == nil {
		delete(c.failures, b)
	} else {
		c.failures[b] = err
	}
	waiting := map[*sink]bool{}
	for failed := range c.failures {
		waiting[failed.owner] = true
	}
	c.metrics.waiting.Set(float64(len(waiting)))
	return waited && len(waiting) == 0
}
