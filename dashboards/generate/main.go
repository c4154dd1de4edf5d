// Command generate takes the query layer's panels and alert rules, lays them out,
// and writes the files that the package dashboards embeds. It has no SQL of its own.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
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
func files() (map[string][]byte, error) {
	rules, err := yaml.Marshal(alerts())
	if err != nil {
		return nil, err
	}
	all := map[string][]byte{"alerts.yaml": rules}
	for _, b := range boards() {
		text, err := b.encode()
		if err != nil {
			return nil, fmt.Errorf("the dashboard %s: %w", b.name, err)
		}
		all["json/"+b.name+".json"] = text
	}
	return all, nil
}

func (b board) encode() ([]byte, error) {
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
	return text.Bytes(), nil
}
