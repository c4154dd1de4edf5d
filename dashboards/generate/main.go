// Command generate writes the dashboards and the alert rules that the package dashboards embeds.
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"

	"go.yaml.in/yaml/v3"
)

func main() {
	all, err := files()
	if err != nil {
		log.Fatal(err)
	}
	for name, data := range all {
		if err := os.WriteFile(name, data, 0o644); err != nil { //nolint:gosec // source files
			log.Fatal(err)
		}
	}
}

// files returns each file by its path in the package dashboards.
func files() (all map[string][]byte, err error) {
	all = map[string][]byte{}
	for _, b := range boards() {
		built, err := b.build()
		if err != nil {
			return nil, err
		}
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(built); err != nil {
			return nil, err
		}
		all["json/"+b.name+".json"] = text.Bytes()
	}
	all["alerts.yaml"], err = yaml.Marshal(alerts())
	return all, err
}
