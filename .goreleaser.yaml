version: 2
project_name: toolspan

before:
  hooks:
    # The archive for this machine's platform carries the engine. The others' folders stay empty.
    - go run ./internal/storage/engine/bundle build/engine

builds:
  - main: ./cmd/toolspan
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/toolspan/toolspan/internal/app/cli.version={{.Version}}"]
    targets: [linux_amd64, linux_arm64, darwin_arm64, darwin_amd64, windows_amd64]

archives:
  - format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README.md
      - docs
      - deploy/team.yaml
      - deploy/toolspan.service
      - {src: "build/engine/{{.Os}}_{{.Arch}}/*", strip_parent: true, dst: .}
