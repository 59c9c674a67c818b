package notify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"loadcast/internal/secure"
)

// Settings say who receives alerts. The log always does.
type Settings struct {
	Alertmanagers     []string          `yaml:"alertmanagers" help:"Address of each Alertmanager replica, such as http://127.0.0.1:9093."`
	AlertmanagerToken string            `yaml:"alertmanager_token" help:"Bearer token for the Alertmanagers." secret:"true"`
	Webhook           string            `yaml:"webhook" help:"URL that is sent each change of an alert as JSON."`
	WebhookToken      string            `yaml:"webhook_token" help:"Bearer token for the webhook." secret:"true"`
	CAFile            string            `yaml:"ca_file" help:"PEM file of the certificates to trust, in place of the system's."`
	Labels            map[string]string `yaml:"labels" help:"Labels to add to every alert, such as the cluster's name."`
	MinSeverity       string            `yaml:"min_severity" help:"Least severity that Alertmanager and the webhook are sent." oneof:"info warning page"`
	Resend            time.Duration     `yaml:"resend" help:"How often firing alerts are repeated to Alertmanager, which ends them after four missed repeats." min:"1s"`
	MaxAge            time.Duration     `yaml:"max_age" help:"Events older than this by the wall clock are history, and raise no notification." min:"1s"`
}

// Defaults returns the settings that notify only the log.
func Defaults() Settings {
	return Settings{MinSeverity: "info", Resend: time.Minute, MaxAge: time.Hour}
}

var (
	labelName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
	ownLabels = []string{"alertname", "rule", "kind", "host", "device", "measure"}
)

// Check returns what is wrong, by key.
func (s *Settings) Check() map[string]string {
	problems := map[string]string{}
	for i, address := range s.Alertmanagers {
		if _, err := secure.ParseURL(address); err != nil {
			problems["alertmanagers"] = fmt.Sprintf("entry %d %v", i+1, err)
		}
	}
	if _, err := secure.ParseURL(s.Webhook); err != nil && s.Webhook != "" {
		problems["webhook"] = err.Error()
	}
	for key, token := range map[string]string{"alertmanager_token": s.AlertmanagerToken, "webhook_token": s.WebhookToken} {
		if strings.ContainsFunc(token, unicode.IsControl) {
			problems[key] = "holds a line break or another control character"
		}
	}
	for name := range s.Labels {
		if !labelName.MatchString(name) || slices.Contains(ownLabels, name) {
			problems["labels"] = fmt.Sprintf("%q is not allowed; a name is letters, digits and _, and none of %s", name, strings.Join(ownLabels, ", "))
		}
	}
	return problems
}
