package operators

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"loadcast/internal/schema"
	"loadcast/internal/timezone"
	"loadcast/operators/internal/alerting"
	"loadcast/operators/internal/idle"
	"loadcast/operators/internal/request"
	"loadcast/operators/internal/sampled"
	"loadcast/operators/model"
	"loadcast/pipeline"
)

// Config is everything that an [Engine] is made from. Start from [Defaults].
type Config struct {
	Models Settings
	Limits Limits
	Alerts AlertSettings
	// Aggregate is the interval of [pipeline.Aggregate] output, or 0 for none.
	Aggregate time.Duration
	// Methods holds a program's own methods, which the Model of any sampled kind may name.
	Methods []model.Method
	// Groups defines groups of hosts, and Scope says what the engine does for them.
	Groups []Group
	Scope  Scope
	// RenewalsPerSummary bounds the series whose look-ahead one call of [Engine.Summarize] renews, at a few hundred
	// microseconds each. The others wait for later calls, and have no Horizons while theirs are out of date. With a
	// bound, a series gets only Horizons until its sixth sample. 0 is no bound.
	RenewalsPerSummary int
}

// Settings chooses the method of each kind of result.
type Settings struct {
	Coverage     float64          `yaml:"coverage" min:"0.5" max:"0.99" help:"Share of actual values that an interval should cover."`
	Horizons     []time.Duration  `yaml:"horizons" min:"1s" max:"168h" help:"Spans over which the mean of a CPU load, GPU utilisation or metric is forecast; at most four, shortest first."`
	Timezone     string           `yaml:"timezone" help:"Zone whose days and weeks the cluster's load follows, such as Europe/Berlin. By default that of input.timezone, or UTC."`
	Curves       CurveSettings    `yaml:"curves"`
	ResetChanged bool             `yaml:"reset_changed" help:"Start afresh the models whose settings differ from the checkpoint's, where a worker would otherwise stop."`
	CPU          sampled.Settings `yaml:"cpu"`
	GPUUtil      sampled.Settings `yaml:"gpu_util"`
	Disk         sampled.Settings `yaml:"disk"`
	Metric       sampled.Settings `yaml:"metric"`
	IO           request.Settings `yaml:"io"`
	GPUIdle      idle.Settings    `yaml:"gpu_idle"`
}

// CurveSettings schedules the curves that are stored and scored.
type CurveSettings struct {
	Every time.Duration `yaml:"every" max:"168h" help:"Whole hours between a series' stored curves; 0 stores and scores none, nor any span mean."`
	Ahead time.Duration `yaml:"ahead" max:"168h" help:"Whole hours that a stored curve covers, in steps of one hour."`
}

const maxHorizons = 4

func (s *Settings) zone() (*time.Location, error) { return timezone.Load(s.Timezone) }

// Limits bounds a partition's state.
type Limits struct {
	Series   int           `yaml:"series" min:"2" help:"Series per partition. A GPU is two, and a host's requests are one."`
	InFlight int           `yaml:"in_flight" min:"1" max:"1048576" help:"Unfinished requests per host."`
	Expiry   time.Duration `yaml:"expiry" min:"1m" max:"87600h" help:"A series is forgotten after this much event time without an event."`
	// YoungExpiry may be 0, which leaves every series to Expiry.
	YoungExpiry time.Duration `yaml:"young_expiry" max:"87600h" help:"A series with 2 to 29 samples is forgotten sooner: after this much event time and 20 of its steps. 0 leaves it to limits.expiry."`
	Gap         time.Duration `yaml:"gap" min:"1s" max:"8760h" help:"A pause longer than this, and than 20 steps, is a gap: nothing is scored across it."`
}

// AlertSettings tunes the alert rules.
type AlertSettings = alerting.Settings

// Defaults returns the configuration that needs no tuning.
func Defaults() Config {
	return Config{
		Models: Settings{
			Coverage: 0.8,
			Horizons: []time.Duration{5 * time.Minute, time.Hour},
			Curves:   CurveSettings{Every: 6 * time.Hour, Ahead: 24 * time.Hour},
			CPU:      sampled.Defaults(),
			GPUUtil:  sampled.Defaults(),
			Disk:     sampled.Defaults(),
			Metric:   sampled.Defaults(),
			IO:       request.Defaults(),
			GPUIdle:  idle.Defaults(),
		},
		Limits: Limits{Series: 200_000, InFlight: 65_536, Expiry: 14 * 24 * time.Hour, YoungExpiry: time.Hour, Gap: time.Hour},
		Alerts: alerting.Defaults(),
	}
}

// Models returns the names of the built-in methods that forecast a kind.
func Models(kind pipeline.Kind) []string { return new(Settings).Models(kind) }

// Models returns the names of the methods that forecast a kind, those given to [Settings.Add] included.
func (s *Settings) Models(kind pipeline.Kind) []string {
	if kinds := s.kinds(); int(kind) < len(kinds) {
		return kinds[kind].methods
	}
	return nil
}

// Add offers a program's own methods to every sampled kind, whose Model may then name one. A method whose name has
// been added before is left out.
func (s *Settings) Add(methods ...model.Method) {
	for _, k := range s.kinds() {
		for _, m := range methods {
			if k.sampled != nil && !slices.ContainsFunc(k.sampled.Custom, func(old model.Method) bool { return old.Name == m.Name }) {
				k.sampled.Custom = append(slices.Clip(k.sampled.Custom), m)
			}
		}
	}
}

// Choose selects the named method for every kind that has it. The other kinds keep theirs.
func (s *Settings) Choose(name string) error {
	var all []string
	for _, k := range s.kinds() {
		if slices.Contains(k.methods, name) {
			*k.model = name
		}
		all = append(all, k.methods...)
	}
	if !slices.Contains(all, name) {
		slices.Sort(all)
		return fmt.Errorf("unknown model %q; use one of %s", name, strings.Join(slices.Compact(all), ", "))
	}
	return nil
}

// Check returns what is wrong, by key.
func (s *Settings) Check() map[string]string {
	problems := map[string]string{}
	for kind, k := range s.kinds() {
		if !slices.Contains(k.methods, *k.model) {
			problems[pipeline.Kind(kind).String()+".model"] = fmt.Sprintf("unknown model %q; use one of %s", *k.model, strings.Join(k.methods, ", "))
		}
	}
	if len(s.Horizons) > maxHorizons || !slices.IsSorted(s.Horizons) || len(slices.Compact(slices.Clone(s.Horizons))) < len(s.Horizons) {
		problems["horizons"] = "use at most four different spans, shortest first"
	}
	if c := s.Curves; c.Every < 0 || c.Every%time.Hour != 0 {
		problems["curves.every"] = "use whole hours, or 0"
	} else if c.Every > 0 && (c.Ahead <= 0 || c.Ahead%time.Hour != 0) {
		problems["curves.ahead"] = "use whole hours, one or more"
	}
	if _, err := s.zone(); err != nil {
		problems["timezone"] = err.Error()
	}
	return problems
}

// check returns an error that names each faulty setting.
func (c *Config) check() error {
	var problems []string
	for key, problem := range schema.Check(&c.Models) {
		problems = append(problems, "models."+key+": "+problem)
	}
	if c.Alerts.Enabled {
		for key, problem := range schema.Check(&c.Alerts) {
			problems = append(problems, "alerts."+key+": "+problem)
		}
	}
	for i := range c.Groups {
		for key, problem := range c.Groups[i].Check() {
			problems = append(problems, fmt.Sprintf("groups[%d].%s: %s", i, key, problem))
		}
	}
	if l := c.Limits; l.Series < 1 || l.InFlight < 1 || l.Expiry <= 0 || l.Gap <= 0 {
		problems = append(problems, "every limit must be positive")
	}
	if len(problems) == 0 {
		return nil
	}
	slices.Sort(problems)
	return errors.New(strings.Join(problems, "; "))
}
