//go:generate go run ./generate

// Package dashboards holds the Grafana dashboards and alert rules, and writes the files that provision them.
package dashboards

import (
	"embed"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	//go:embed json
	boards embed.FS
	//go:embed alerts.yaml
	rules []byte
)

// SourceUID is the data source that the alert rules query.
const SourceUID = "toolspan"

// Provisioning says how Grafana reaches a store, and where it finds the files.
type Provisioning struct {
	Host, Database, User, Password string
	Port                           int
	HTTP, TLS                      bool
	// Path is the folder as Grafana sees it.
	Path string
	// Webhook, if set, receives the alerts.
	Webhook string
}

type object = map[string]any

// literal keeps Grafana from taking a dollar sign for the start of a variable.
var literal = strings.NewReplacer("$", "$$").Replace

// Write fills a provisioning folder. Its files are all named for toolspan, so others can share it.
func (p Provisioning) Write(dir string) error {
	alerts, err := p.alerts()
	errs := []error{err}
	save := func(name string, data []byte, err error, mode os.FileMode) {
		path := filepath.Join(dir, name)
		errs = append(errs, errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, mode))) //nolint:gosec // Grafana runs as another user
	}
	provider := object{"name": "toolspan", "folder": "toolspan", "type": "file", "options": object{"path": literal(p.Path) + "/dashboards/toolspan"}}
	for kind, content := range map[string]object{"datasources": p.source(), "alerting": alerts, "dashboards": {"apiVersion": 1, "providers": []object{provider}}} {
		data, err := yaml.Marshal(content)
		save(kind+"/toolspan.yaml", data, err, 0o600) // they hold a password and a webhook's address
	}
	names, _ := boards.ReadDir("json") // it is embedded
	for _, file := range names {
		data, err := boards.ReadFile("json/" + file.Name())
		save("dashboards/toolspan/"+file.Name(), data, err, 0o644)
	}
	return errors.Join(errs...)
}

func (p Provisioning) source() object {
	database := literal(p.Database)
	explore := func(table string) object {
		return object{"defaultDatabase": database, "defaultTable": table, "otelEnabled": true, "otelVersion": "latest"}
	}
	traces := explore("otel_traces")
	traces["durationUnit"] = "nanoseconds"
	return object{"apiVersion": 1, "datasources": []object{{
		"name": "toolspan", "uid": SourceUID, "type": "grafana-clickhouse-datasource", "secureJsonData": object{"password": literal(p.Password)},
		"jsonData": object{
			"host": literal(p.Host), "port": p.Port, "protocol": map[bool]string{true: "http", false: "native"}[p.HTTP], "secure": p.TLS,
			"username": p.User, "defaultDatabase": database, "logs": explore("otel_logs"), "traces": traces,
		},
	}}}
}

// alerts routes each rule by itself, since a provisioned policy would replace all that a Grafana already has.
func (p Provisioning) alerts() (object, error) {
	var file object
	if err := yaml.Unmarshal(rules, &file); err != nil || p.Webhook == "" {
		return file, err
	}
	for _, rule := range file["groups"].([]any)[0].(object)["rules"].([]any) {
		rule.(object)["notification_settings"] = object{"receiver": "toolspan"}
	}
	file["contactPoints"] = []object{{"orgId": 1, "name": "toolspan", "receivers": []object{
		{"uid": "toolspan-webhook", "type": "webhook", "settings": object{"url": literal(p.Webhook)}},
	}}}
	return file, nil
}
