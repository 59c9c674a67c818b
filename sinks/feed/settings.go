package feed

import (
	"cmp"
	"regexp"
	"time"
)

// Settings says where the forecasts are published.
type Settings struct {
	Topic     string        `yaml:"topic" help:"Topic of per-host forecasts; empty means <group>-forecasts."`
	Retention time.Duration `yaml:"retention" min:"5m" help:"How long the topic keeps a forecast, when loadcast creates it."`
	Format    string        `yaml:"format" oneof:"json binary" help:"binary costs less, but the first release's serve and programs that read the topic as JSON cannot read it."`
}

// Defaults returns the default settings.
func Defaults() Settings { return Settings{Retention: time.Hour, Format: "json"} }

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{0,249}$`)

// Check returns what is wrong with the settings, by key.
func (s *Settings) Check() map[string]string {
	if !topicName.MatchString(s.Topic) {
		return map[string]string{"topic": "a topic name has at most 249 letters, digits, dots, hyphens and underscores"}
	}
	return nil
}

// TopicFor returns the name of the topic that the given consumer group publishes to.
func (s *Settings) TopicFor(group string) string {
	return cmp.Or(s.Topic, group+"-forecasts")
}
