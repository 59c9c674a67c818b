package history

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"loadcast/pipeline"
	"loadcast/sources/decode"
	"loadcast/sources/internal/fields"
	"loadcast/sources/internal/parse"
)

// names tells what the mappings call a stored metric. They are written for what collectors send, and a database often
// holds that under another name:
//
//	collector      sends                           Prometheus holds                   InfluxDB holds
//	exporters      node_load1                      the same                           the same
//	Telegraf       system, field load1             system_load1                       the same
//	OpenTelemetry  system.memory.usage, host.name  system_memory_usage_bytes,         the same
//	                                               host_name
//	collectd       load, field shortterm           collectd_load_shortterm            load_shortterm
type names struct {
	mappings []decode.Mapping
	builder  *fields.Builder
	// dotted holds the metrics and tags with dots in their names, by the names that Prometheus gives them.
	dotted map[string]string
	where  []condition
}

// stored is a stored metric, or one field of it, as the mappings know it.
type stored struct {
	metric, field string
	mappings      []*decode.Mapping
	// translate, if set, changes a series' tags into those that the collector sent. The mappings' own conditions are
	// then not for the database to apply.
	translate func(tags map[string]string)
}

// condition says that the whole value of a tag must match a regular expression, or must not.
type condition struct {
	tag, pattern string
	negated      bool
}

// Mappings with these measures give a host's number of processors. That with a series per processor is not read, as it
// would be most of the data.
const processorCount, eachProcessor = "cpu_count", "cpu_online"

func newNames(input decode.Settings, q *Query) (*names, error) {
	input.CollectdRates = false // collectd writes counters to a database as they are
	mappings, err := decode.Mappings(input)
	if err != nil {
		return nil, err
	}
	n := &names{dotted: map[string]string{}}
	n.mappings = slices.DeleteFunc(mappings, func(m decode.Mapping) bool {
		wanted := q.Kind == "" || m.Kind == q.Kind || q.Kind == pipeline.CPUEvent.String() && m.Measure == processorCount
		return !wanted || m.Metric == "" || m.Kind == pipeline.IOEvent.String() || m.Measure == eachProcessor
	})
	n.builder = fields.NewBuilder(parse.Times{}, n.mappings)
	n.builder.WantTags(input.Tags)
	mentioned := slices.Clone(input.Tags)
	for i := range n.mappings {
		mentioned = append(append(mentioned, n.mappings[i].Metric), tagsOf(&n.mappings[i])...)
	}
	for _, name := range mentioned {
		if strings.Contains(name, ".") {
			n.dotted[strings.ReplaceAll(name, ".", "_")] = name
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(q.Where)) {
		n.where = append(n.where, condition{tag: tag, pattern: anyOf(q.Where[tag])})
	}
	return n, nil
}

// tagsOf returns the tags that a mapping names.
func tagsOf(m *decode.Mapping) []string {
	return slices.Concat(m.Host, m.Device, slices.Collect(maps.Keys(m.Where)), []string{m.CPUs, m.Capacity})
}

// known lists the metrics that the mappings name.
func (n *names) known() []string {
	var metrics []string
	for i := range n.mappings {
		if m := &n.mappings[i]; !slices.Contains(metrics, m.Metric) {
			metrics = append(metrics, m.Metric)
		}
	}
	return metrics
}

// exact returns the metric and field as they are, and whether a mapping reads them.
func (n *names) exact(metric, field string) (stored, bool) {
	s := stored{metric: metric, field: field, mappings: n.builder.MappingsOf(metric, field)}
	return s, len(s.mappings) > 0
}

// single resolves the name of a metric that has one value.
func (n *names) single(name string) (stored, bool) {
	if s, ok := n.exact(name, "value"); ok {
		return s, true
	}
	if s, ok := n.ofCollectd(name); ok {
		return s, true
	}
	// OpenTelemetry's exporters add the unit, and _total for a counter.
	for _, unit := range []string{"", "_bytes", "_seconds", "_ratio"} {
		if metric := n.dotted[strings.TrimSuffix(strings.TrimSuffix(name, "_total"), unit)]; metric != "" {
			return n.exact(metric, "value")
		}
	}
	for i := range len(name) - 1 {
		if name[i] != '_' {
			continue
		}
		if s, ok := n.exact(name[:i], name[i+1:]); ok {
			if slices.ContainsFunc(s.mappings, usesPluginInstance) {
				s.translate = func(tags map[string]string) { rename(tags, "instance", "plugin_instance") }
			}
			return s, true
		}
	}
	return stored{}, false
}

func usesPluginInstance(m *decode.Mapping) bool { return slices.Contains(m.Device, "plugin_instance") }

// ofCollectd resolves a name of collectd's write_prometheus plugin, or of collectd_exporter:
//
//	collectd_PLUGIN[_TYPE, unless that is PLUGIN][_FIELD, unless that is value][_total]
//
// The label PLUGIN holds the plugin instance, and type the type instance. With no plugin instance, PLUGIN holds that.
func (n *names) ofCollectd(name string) (stored, bool) {
	for i := range n.mappings {
		m := &n.mappings[i]
		plugin, dataType := m.Metric, cmp.Or(m.Where["type"], m.Metric)
		parts := slices.Compact([]string{"collectd", plugin, dataType, m.Field})
		if strings.TrimSuffix(name, "_total") != strings.TrimSuffix(strings.Join(parts, "_"), "_value") {
			continue
		}
		s, ok := n.exact(plugin, m.Field)
		s.translate = func(tags map[string]string) {
			if tags["type"] == "" && m.Where["type_instance"] != "" {
				rename(tags, plugin, "type")
			}
			rename(tags, "type", "type_instance")
			rename(tags, plugin, "plugin_instance")
			rename(tags, "exported_instance", "instance") // Prometheus has put the target's address in its place
			tags["type"] = dataType
		}
		return s, ok
	}
	return stored{}, false
}

func rename(tags map[string]string, from, to string) {
	if value, found := tags[from]; found {
		delete(tags, from)
		tags[to] = value
	}
}

// series returns a series of a stored metric, with no samples yet.
func (n *names) series(s *stored, storedTags map[string]string) series {
	tags := make(map[string]string, len(storedTags))
	for name, value := range storedTags {
		if value == "" {
			continue
		}
		if tags[name] = value; n.dotted[name] != "" {
			tags[n.dotted[name]] = value
		}
	}
	if s.translate != nil {
		s.translate(tags)
	}
	return series{metric: s.metric, field: s.field, tags: tags}
}

// conditions returns those of the query, and those that spare reading series which every mapping would pass over.
func (n *names) conditions(s *stored) []condition {
	all, first := slices.Clone(n.where), s.mappings[0]
	if s.translate != nil {
		return all
	}
	for _, tag := range slices.Sorted(maps.Keys(first.Where)) {
		var values []string
		for _, m := range s.mappings {
			if value, found := m.Where[tag]; found && (value == "*" || !strings.Contains(value, "*")) {
				values = append(values, value)
			}
		}
		if len(values) == len(s.mappings) && !strings.Contains(tag, ".") {
			all = append(all, condition{tag: tag, pattern: strings.ReplaceAll(anyOf(values...), ".*", ".+")})
		}
	}
	if len(s.mappings) == 1 && len(first.Device) == 1 && len(first.IgnoreDevices) > 0 && labelName.MatchString(first.Device[0]) {
		all = append(all, condition{tag: first.Device[0], pattern: anyOf(first.IgnoreDevices...), negated: true})
	}
	return all
}

var labelName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

// anyOf returns the regular expression for any of some texts, in each of which * stands for any text.
func anyOf(texts ...string) string {
	patterns := make([]string, len(texts))
	for i, text := range texts {
		patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*")
	}
	return strings.Join(patterns, "|")
}
