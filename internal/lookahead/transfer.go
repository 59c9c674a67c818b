package lookahead

import (
	"errors"
	"fmt"
	"time"

	"loadcast/internal/state"
)

// Part returns the history as a named and versioned piece of saved state.
func (h *History) Part() state.Part {
	return state.Part{Name: "history", Version: 1, Serialize: h.serialize}
}

// Pack returns a history together with the zone that its forecasts follow, for another process to [Unpack].
func Pack(h *History, zone *time.Location) []byte {
	c, name := state.Saver(nil), zone.String()
	_, offset := time.Unix(0, h.Next()).In(zone).Zone()
	c.String(&name)
	state.Int(c, &offset)
	c.Parts(h.Part())
	return c.Bytes()
}

// Unpack reads what [Pack] wrote. A zone that has no name in the zone database keeps its offset of that time.
func Unpack(packed []byte) (*History, *time.Location, error) {
	c, h := state.Loader(packed), new(History)
	var name string
	var offset int
	c.String(&name)
	state.Int(c, &offset)
	if c.Parts(h.Part()); h.Empty() || max(offset, -offset) > dayHours*3600 {
		c.Fail(errors.New("it has no samples or no valid zone"))
	}
	if err := c.Finish(); err != nil {
		return nil, nil, fmt.Errorf("read a series' history: %w", err)
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		zone = time.FixedZone(name, offset)
	}
	return h, zone, nil
}
