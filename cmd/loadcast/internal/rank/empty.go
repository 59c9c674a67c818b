package rank

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"loadcast/internal/ranking"
	"loadcast/internal/secure"
	"loadcast/sources/probe"
)

// Empty returns nil if the answer has a candidate, and otherwise says why not.
func (r *Request) Empty(ctx context.Context, a *ranking.Answer) error {
	if len(a.Candidates) > 0 {
		return nil
	}
	if a.ShortOfMemory+a.MemoryUnknown > 0 {
		return fmt.Errorf("no host is known to have %s of memory free for %s: %d have less, and %d have no forecast of their memory",
			probe.Size(r.Memory), r.Duration, a.ShortOfMemory, a.MemoryUnknown)
	}
	fact, advice := fmt.Sprintf("the server has no %s forecast", a.Resource), ""
	if a.Stale > 0 {
		fact = fmt.Sprintf("every %s forecast is stale (%d in all)", a.Resource, a.Stale)
		if a.By == ranking.ByPeak {
			fact = fmt.Sprintf("every %s forecast is stale or has no peak yet (%d in all)", a.Resource, a.Stale)
		}
		advice = "; either the hosts have stopped reporting, or a worker is stopped or waiting for Kafka or InfluxDB " +
			"(see its /readyz); for an old trace, add --newest"
	} else if len(a.Unknown) > 0 {
		fact += " for the hosts that were named"
		advice = "; name each host in full, or a group as @name"
	}
	if outage := r.outage(ctx); outage != "" {
		return fmt.Errorf("%s; the server is waiting for %s", fact, outage)
	}
	return fmt.Errorf("%s%s", fact, advice)
}

// outage returns the checks that the server's /readyz fails, or nothing if it fails none or does not say.
func (r *Request) outage(ctx context.Context) string {
	response, err := r.send(ctx, http.MethodGet, r.Server.JoinPath("readyz"))
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusServiceUnavailable || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 8<<10)) // whatever has arrived is worth showing
	var checks []string
	for line := range strings.Lines(string(text)) {
		checks = append(checks, secure.Excerpt(line, r.Token))
	}
	return strings.Join(checks, "; and for ")
}
