package operators

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadcast/internal/state"
	"loadcast/pipeline"
)

const maxSettings = 1024

// fingerprint saves the settings that a kind's models depend on, or loads them and notes how the present ones differ.
// A setting that only one side knows is no difference, so a release can add one.
func (p *snapshot) fingerprint(kind pipeline.Kind) {
	present := map[string]string{}
	for key, value := range p.engine.kinds[kind].fingerprint() {
		present["models."+kind.String()+"."+key] = value
	}
	keys := slices.Sorted(maps.Keys(present))
	state.Len(p.Codec, &keys, maxSettings)
	var changes []string
	for _, key := range keys {
		stored := present[key]
		p.String(&key)
		p.String(&stored)
		if now, known := present[key]; known && now != stored {
			changes = append(changes, fmt.Sprintf("%s was %s and is now %s", key, stored, now))
		}
	}
	if len(changes) > 0 {
		p.changes[kind] = strings.Join(changes, ", ")
	}
}
