package view

import (
	"context"
	"time"

	"loadcast/internal/schema"
	"loadcast/internal/secure"
)

// Server is a view that is bound to its address.
type Server struct{ bound *secure.Server }

// Listen binds the configured address. The caller must then call [Server.Serve], which releases it.
func (v *View) Listen() (*Server, error) {
	settings := &v.config.Settings
	if err := schema.Validate("http", settings); err != nil {
		return nil, err
	}
	bound, err := settings.endpoint().Bind(v.Handler(), v.config.Log)
	if err != nil {
		return nil, err
	}
	return &Server{bound}, nil
}

// URL returns the address of the dashboard, with no final slash.
func (s *Server) URL() string { return s.bound.URL }

// Serve answers requests until the context ends, lets those in progress finish briefly, and returns nil.
func (s *Server) Serve(ctx context.Context) error { return s.bound.Serve(ctx, time.Second) }
