package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
)

// sink is an HTTP server that counts the events in the line protocol that it is sent, and discards it.
type sink struct {
	*httptest.Server
	events atomic.Int64
	mu     sync.Mutex
}

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// newSink counts the marker. If inspect is not nil, it is called with each body, one at a time, and with the
// number of events before it.
func newSink(marker string, inspect func(body []byte, before int64)) *sink {
	s := new(sink)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := bodies.Get().(*bytes.Buffer)
		defer bodies.Put(body)
		body.Reset()
		if _, err := body.ReadFrom(r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		n := int64(0)
		for line := range bytes.Lines(body.Bytes()) {
			if bytes.HasPrefix(line, []byte(marker)) {
				n++
			}
		}
		if before := s.events.Add(n) - n; inspect != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			inspect(body.Bytes(), before)
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	return s
}
