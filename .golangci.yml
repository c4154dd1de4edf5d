version: "2"
run:
  build-tags: [conda, bench]
linters:
  enable: [bodyclose, containedctx, copyloopvar, errorlint, gosec, misspell, nilerr, noctx, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    gosec:
      # A command-line tool opens the files and runs the programs that its user names.
      excludes: [G204, G304, G702, G703]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # The second dashboard schema needs a newer Grafana than the plugin does.
      - path: dashboards/generate/
        text: SA1019
      # Tests use seeded randomness, small numbers and loopback.
      - path: (_test\.go|internal/testkit/)
        linters: [gosec]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/toolspan/toolspan]
