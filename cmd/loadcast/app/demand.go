package app

import (
	"sync/atomic"
	"time"
)

// inDemandFor is how long after a request the API counts as being in use.
const inDemandFor = 5 * time.Minute

// demand follows whether anybody uses the worker's API. It is safe for concurrent use.
type demand struct{ asked atomic.Int64 }

func (d *demand) note() { d.asked.Store(time.Now().UnixNano()) }

func (d *demand) present() bool { return time.Since(time.Unix(0, d.asked.Load())) < inDemandFor }
