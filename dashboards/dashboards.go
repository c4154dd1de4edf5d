//go:generate go run ./generate

// Package dashboards takes the address and login of a store, and gives the files with which Grafana provisions
// its data source, the dashboards and the alert rules.
package dashboards

import (
	"embed"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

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

const (
	// boardsFolder is within the provisioning folder.
	boardsFolder = "dashboards/toolspan"
	// Grafana runs as another user, who can read a publicFile. A secretFile may hold a password or a webhook's address.
	publicFile = 0o644
	secretFile = 0o600
)

// Provisioning says how Grafana reaches a store, and where it finds the files.
type Provisioning struct {
	Host, Database, User, Password string
	Port                           int
	HTTP, TLS, SkipVerify          bool
	// HTTPPath is where the server's HTTP interface is, if not at the root.
	HTTPPath string
	// DialTimeout and QueryTimeout are the plugin's own while they are zero.
	DialTimeout, QueryTimeout time.Duration
	// Path is the folder as Grafana sees it.
	Path string
	// Webhook, if set, receives the alerts.
	Webhook string
}

// object is a mapping in one of Grafana's files.
type object = map[string]any

// escape keeps Grafana from taking a dollar sign for the start of a variable.
var escape = strings.NewReplacer("$", "$$").Replace

// Write fills a provisioning folder. Its files are all named for toolspan, so others can share it.
func (p Provisioning) Write(dir string) error {
	alerts, err := p.alerts()
	if err != nil {
		return err
	}
	for kind, content := range map[string]object{"datasources": p.source(), "alerting": alerts, "dashboards": p.provider()} {
		data, err := yaml.Marshal(content)
		if err != nil {
			return err
		}
		if err := save(filepath.Join(dir, kind, "toolspan.yaml"), data, secretFile); err != nil {
			return err
		}
	}
	return writeBoards(filepath.Join(dir, boardsFolder))
}

func writeBoards(dir string) error {
	files, err := boards.ReadDir("json")
	if err != nil {
		return err
	}
	for _, file := range files {
		data, err := boards.ReadFile("json/" + file.Name())
		if err != nil {
			return err
		}
		if err := save(filepath.Join(dir, file.Name()), data, publicFile); err != nil {
			return err
		}
	}
	return nil
}

func save(path string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // Grafana runs as another user
		return err
	}
	return os.WriteFile(path, data, mode)
}

// provider tells Grafana where the dashboards are.
func (p Provisioning) provider() object {
	options := object{"path": escape(p.Path) + "/" + boardsFolder}
	return object{"apiVersion": 1, "providers": []object{{"name": "toolspan", "folder": "toolspan", "type": "file", "options": options}}}
}

// source is the data source, set up for Explore's logs and traces too.
func (p Provisioning) source() object {
	database := escape(p.Database)
	explore := func(view string) object {
		return object{"defaultDatabase": database, "defaultTable": view, "otelEnabled": true, "otelVersion": "latest"}
	}
	traces := explore("otel_traces")
	traces["durationUnit"] = "nanoseconds"
	protocol := "native"
	if p.HTTP {
		protocol = "http"
	}
	settings := object{
		"host": escape(p.Host), "port": p.Port, "protocol": protocol, "secure": p.TLS, "tlsSkipVerify": p.SkipVerify,
		"username": escape(p.User), "defaultDatabase": database, "logs": explore("otel_logs"), "traces": traces,
	}
	if p.HTTP && p.HTTPPath != "" {
		settings["path"] = escape(p.HTTPPath)
	}
	for name, timeout := range map[string]time.Duration{"dialTimeout": p.DialTimeout, "queryTimeout": p.QueryTimeout} {
		if timeout > 0 {
			settings[name] = fmt.Sprintf("%.0f", math.Ceil(timeout.Seconds()))
		}
	}
	return object{"apiVersion": 1, "datasources": []object{{
		"name":           "toolspan",
		"uid":            SourceUID,
		"type":           "grafana-clickhouse-datasource",
		"secureJsonData": object{"password": escape(p.Password)},
		"jsonData":       settings,
	}}}
}

// alerts routes each rule by itself, since a provisioned policy would replace all that a Grafana already has.
func (p Provisioning) alerts() (object, error) {
	var file object
	if err := yaml.Unmarshal(rules, &file); err != nil {
		return nil, err
	}
	if p.Webhook == "" {
		return file, nil
	}
	group := file["groups"].([]any)[0].(object)
	for _, rule := range group["rules"].([]any) {
		rule.(object)["notification_settings"] = object{"receiver": "toolspan"}
	}
	webhook := object{"uid": "toolspan-webhook", "type": "webhook", "settings": object{"url": escape(p.Webhook)}}
	file["contactPoints"] = []object{{"orgId": 1, "name": "toolspan", "receivers": []object{webhook}}}
	return file, nil
}
