package history

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"loadcast/internal/secure"
)

const (
	// The pauses between attempts double, and add up to about a minute.
	firstPause = 250 * time.Millisecond
	attempts   = 9
	// longestPause bounds what a server may ask for with Retry-After.
	longestPause = time.Minute
)

// client sends queries to one database.
type client struct {
	// name is that of the database and its address, without secrets.
	name    string
	address *url.URL
	header  http.Header
	secrets []string
	http    *http.Client
	log     *slog.Logger

	// answered says that a query has succeeded. Until then an address that cannot be reached is more likely wrong than down.
	answered atomic.Bool
	// received counts the bytes of the present page, and divisible says that a shorter page can be tried in its place.
	received  atomic.Int64
	divisible bool
}

func newClient(q *Query, o *Options) (*client, error) {
	address, err := secure.ParseURL(q.Prometheus + q.InfluxDB)
	if err != nil {
		return nil, err
	}
	product, scheme := "Prometheus", "Bearer "
	if q.InfluxDB != "" {
		product, scheme = "InfluxDB", "Token "
	}
	c := &client{name: product + " at " + secure.Origin(address), address: address, log: o.Log}
	c.header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	user, password, basic := strings.Cut(o.Token, ":")
	if o.Token == "" && address.User != nil {
		user, basic = address.User.Username(), true
		password, _ = address.User.Password()
	}
	if basic {
		(&http.Request{Header: c.header}).SetBasicAuth(user, password)
	} else if o.Token != "" {
		c.header.Set("Authorization", scheme+o.Token)
	}
	if o.Tenant != "" {
		c.header.Set("X-Scope-OrgID", o.Tenant)
	}
	_, sent, _ := strings.Cut(c.header.Get("Authorization"), " ")
	c.secrets = []string{sent, password, address.RawQuery}
	c.http, err = secure.HTTPClient(o.CAFile, o.Timeout)
	return c, err
}

// failure is an error of one attempt, with what may cure it.
type failure struct {
	error
	// tooLarge says that a shorter period may succeed, and passing that a later attempt may.
	tooLarge, passing bool
	// wait is the least time until that attempt.
	wait time.Duration
}

func (f *failure) Unwrap() error { return f.error }

var errPageBytes = errors.New("the replies for one step are too large; choose fewer series with --where or --kind")

// query sends a form, and passes the reply to read, until that succeeds or further attempts are in vain. Read may return
// a *failure; any other error of it says that the reply is not in the expected format.
func (c *client) query(ctx context.Context, method, path string, form url.Values, read func(*jsontext.Decoder) error) error {
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, 2*pause {
		failed := c.attempt(ctx, method, path, form, read)
		switch {
		case failed == nil:
			c.answered.Store(true)
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !failed.passing || failed.tooLarge && c.divisible:
			return fmt.Errorf("%s: %w", c.name, failed)
		case attempt == attempts:
			return fmt.Errorf("%s, after %d attempts: %w", c.name, attempts, failed)
		}
		wait := max(pause, min(failed.wait, longestPause))
		c.log.Warn("a query failed, and is tried again", "database", c.name, "cause", failed.error, "in", wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *client) attempt(ctx context.Context, method, path string, form url.Values, read func(*jsontext.Decoder) error) *failure {
	address, body := c.address.JoinPath(path), form.Encode()
	if method == http.MethodGet {
		address.RawQuery, body = strings.TrimPrefix(address.RawQuery+"&"+body, "&"), ""
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), strings.NewReader(body))
	if err != nil {
		return &failure{error: secure.Cause(err)}
	}
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	if err != nil {
		return c.broken(secure.Cause(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return c.refused(response)
	}
	reply := &countingReader{Reader: response.Body, client: c}
	err = read(jsontext.NewDecoder(reply, jsontext.AllowInvalidUTF8(true)))
	switch failed, classified := errors.AsType[*failure](err); {
	case err == nil:
		return nil
	case reply.err != nil:
		return c.broken(reply.err)
	case classified:
		return failed
	}
	return &failure{error: fmt.Errorf("the reply to %s is not that of its query API, so check the address: %s", path, c.excerpt(err.Error()))}
}

func (c *client) excerpt(reply string) string { return secure.Excerpt(reply, c.secrets...) }

// broken classifies a fault of the connection.
func (c *client) broken(err error) *failure {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return &failure{error: fmt.Errorf("%w; name the certificates to trust in history.ca_file (LOADCAST_HISTORY_CA_FILE)", err)}
	}
	timeout, _ := errors.AsType[net.Error](err)
	tooLarge := errors.Is(err, errPageBytes)
	return &failure{error: err, tooLarge: tooLarge || timeout != nil && timeout.Timeout(), passing: !tooLarge && c.answered.Load()}
}

// refused classifies a status. Servers word their limits in many ways, so any refusal of a query as such is taken for
// one. The first page has a single step, and shows at once a query that no length would suit.
func (c *client) refused(response *http.Response) *failure {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // the status says enough
	failed := &failure{error: fmt.Errorf("%s: %s", c.excerpt(response.Status), c.excerpt(string(body)))}
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		failed.error = fmt.Errorf("%w; give a token, or user:password, in LOADCAST_HISTORY_TOKEN", failed.error)
	case status == http.StatusNotFound || status/100 == 3:
		failed.error = fmt.Errorf("%w; give the address under which it serves its API, with any prefix of the path", failed.error)
	case status == http.StatusTooManyRequests || status >= 500:
		seconds, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32)
		failed.passing, failed.wait = true, time.Duration(seconds)*time.Second
		failed.tooLarge = status == http.StatusGatewayTimeout || strings.Contains(string(body), `"timeout"`) // Prometheus' errorType
	default:
		failed.tooLarge = true
	}
	return failed
}

// countingReader adds what it reads to the client's page, and fails once that is too large.
type countingReader struct {
	io.Reader
	client *client
	err    error // other than the end
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if received := r.client.received.Add(int64(n)); received > maxStepBytes || received > maxPageBytes && r.client.divisible {
		n, err = 0, errPageBytes // the decoder overlooks an error that comes with bytes
	}
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// number is a JSON number, or one in quotes as Prometheus writes its values. Null is NaN.
type number float64

func (n *number) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	text, err := d.ReadValue()
	value := math.NaN()
	if err == nil && text.Kind() != 'n' {
		value, err = strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	}
	*n = number(value)
	return err
}
