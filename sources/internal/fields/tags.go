package fields

import (
	"bytes"
	"slices"
	"strings"

	"loadcast/pipeline"
	"loadcast/sources/internal/parse"
)

// TagPrefix begins the key of a tag in native JSON, where the bare name might be a field's.
const TagPrefix = "tags."

const (
	// A group's name is made of a tag's name and value, and must be a valid host name.
	maxTagNameBytes, maxTagValueBytes = 63, 190
	maxTagsBytes                      = 2048
)

// WantTags names the tags, labels and columns that events are to carry.
func (b *Builder) WantTags(names []string) { b.wantedTags = names }

// WantsTag reports whether a tag, label, column or flattened JSON key gives one of them.
func (b *Builder) WantsTag(key []byte) bool { return b.wantedTag(key) != "" }

func (b *Builder) wantedTag(key []byte) string {
	if len(b.wantedTags) == 0 {
		return ""
	}
	nested := bytes.TrimPrefix(bytes.TrimPrefix(key, []byte(TagPrefix)), []byte("labels."))
	i := slices.IndexFunc(b.wantedTags, func(name string) bool {
		return strings.EqualFold(name, parse.View(key)) || strings.EqualFold(name, parse.View(nested))
	})
	if i < 0 {
		return ""
	}
	return b.wantedTags[i]
}

// SetTag gives the row a tag, if that is wanted, and reports whether it is. A value that cannot name a group is left out.
func (b *Builder) SetTag(key, value []byte) bool {
	name := b.wantedTag(key)
	if name != "" {
		b.addTag(name, value)
	}
	return name != ""
}

// SetNativeTag is [Builder.SetTag] for a key of a native JSON event. One with [TagPrefix] is taken even if it is not
// wanted, so that an event is read back as it was written.
func (b *Builder) SetNativeTag(key, value []byte) bool {
	if b.SetTag(key, value) {
		return true
	}
	name, found := strings.CutPrefix(parse.View(key), TagPrefix)
	if found && len(name) <= maxTagNameBytes && isName(name) {
		b.addTag(name, value)
	}
	return found
}

func (b *Builder) addTag(name string, value []byte) {
	value = bytes.TrimSpace(value)
	if !parse.Missing(value) && len(value) <= maxTagValueBytes && len(b.tags) < maxTagsBytes && isName(parse.View(value)) {
		b.tags = append(append(append(append(b.tags, name...), '\n'), value...), '\n')
	}
}

func isName(text string) bool { return (&pipeline.Event{Host: text}).Validate() == nil }

// Tags returns the tags of the row.
func (b *Builder) Tags() pipeline.Tags { return pipeline.Tags(b.tags) }

// tagsOf returns the wanted tags of a point.
func (b *Builder) tagsOf(p *Point) pipeline.Tags {
	if len(b.wantedTags) == 0 {
		return ""
	}
	b.Reset()
	for _, pair := range p.Pairs {
		b.SetTag(pair.Name, pair.Text)
	}
	return b.Tags()
}
