package view

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

//go:embed openapi.yaml
var openAPI []byte

// route answers a request with a value to send as JSON, an [http.Handler] to send anything else, or an error.
type route func(*query) (any, error)

// routes returns everything that needs the token, apart from the dashboard's own data, which is no promise.
func (v *View) routes() map[string]route {
	metrics := v.metricsHandler()
	return map[string]route{
		"GET /api/v1/forecasts":     v.forecasts,
		"GET /api/v1/accuracy":      v.accuracy,
		"GET /api/v1/alerts":        v.alerts,
		"GET /api/v1/groups":        v.listGroups,
		"GET /api/v1/curve":         v.onceLoaded(v.curve),
		"GET /api/v1/quietest":      v.onceLoaded(v.quietest),
		"GET /api/v1/rank":          v.onceLoaded(v.rank),
		"POST /api/v1/rank":         v.onceLoaded(v.rank),
		"GET /api/v1/headroom":      v.onceLoaded(v.listHeadroom),
		"GET /api/v1/quantile":      v.onceLoaded(v.quantile),
		"GET /api/v1/io/estimate":   v.onceLoaded(v.estimate),
		"POST /extender/prioritize": v.onceLoaded(v.prioritize),
		"GET /watcher":              v.onceLoaded(v.watcher),
		"GET /metrics":              func(*query) (any, error) { return metrics, nil },
	}
}

// Handler returns every route, for serving without [View.Listen].
func (v *View) Handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range v.routes() {
		mux.Handle(pattern, v.guard(answer))
	}
	for pattern, answer := range v.dashboardRoutes() {
		mux.Handle(pattern, v.guard(answer))
	}
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", v.readiness)
	mux.HandleFunc("GET /watcher/health", v.readiness)
	mux.HandleFunc("GET /api/v1/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(openAPI)
	})
	handleDashboard(mux)
	if v.config.Settings.MetricsOnly {
		mux = v.onlyMetrics(mux)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		mux.ServeHTTP(w, r)
	})
}

// failure is an error with its HTTP status.
type failure struct {
	status  int
	message string
}

func fail(status int, format string, args ...any) error {
	return &failure{status, fmt.Sprintf(format, args...)}
}

func (f *failure) Error() string { return f.message }

func (v *View) guard(answer route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var reply any
		err := v.admit(r)
		if err == nil {
			reply, err = answer(newQuery(r))
		}
		if handler, ok := reply.(http.Handler); ok && err == nil {
			handler.ServeHTTP(w, r)
			return
		}
		var body []byte
		if err == nil {
			body, err = json.Marshal(reply)
		}
		status := http.StatusOK
		if err != nil {
			status = http.StatusInternalServerError
			if known, ok := errors.AsType[*failure](err); ok {
				status = known.status
			}
			body, _ = json.Marshal(map[string]string{"error": err.Error()})
		}
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Bearer realm="loadcast"`)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(append(body, '\n'))
	}
}

// admit returns nil if the request may see the cluster.
func (v *View) admit(r *http.Request) error {
	if status, err := v.config.Settings.endpoint().Admit(r); err != nil {
		return fail(status, "%v", err)
	}
	return nil
}

// onceLoaded keeps a scheduler from choosing among the few hosts that happen to have been read first.
func (v *View) onceLoaded(answer route) route {
	return func(q *query) (any, error) {
		if !v.config.Loaded() {
			return nil, fail(http.StatusServiceUnavailable, "the server has not read the whole feed yet; /readyz says why")
		}
		return answer(q)
	}
}

// readiness needs no token, for probes. The causes name servers and topics, so those do need it.
func (v *View) readiness(w http.ResponseWriter, r *http.Request) {
	problems := func(checks []Check, withoutToken string) string {
		var lines strings.Builder
		for _, check := range checks {
			if err := check.Ready(); err != nil && v.admit(r) == nil {
				fmt.Fprintf(&lines, "%s: %v\n", check.Name, err)
			} else if err != nil {
				fmt.Fprintf(&lines, "%s: %s\n", check.Name, withoutToken)
			}
		}
		return lines.String()
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	status := problems(v.config.Checks, "not ready")
	if status == "" {
		status = "ok\n"
	} else {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprint(w, status, problems(v.config.Warnings, "warning"))
}
