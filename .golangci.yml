version: "2"
run:
  build-tags: [conda, bench, sample]
linters:
  enable: [bodyclose, containedctx, copyloopvar, depguard, errorlint, gosec, misspell, nilerr, noctx, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      # Imports point down the layers of internal/, in the order below. A test may import any layer.
      rules:
        below-app:
          files: ["**/internal/{collector,ui,query,storage,source,deliver,process,model,base}/**", "!$test"]
          deny:
            - {pkg: github.com/toolspan/toolspan/internal/app, desc: imports point down the layers}
        below-collector:
          files: ["**/internal/{ui,query,storage,source,deliver,process,model,base}/**", "!$test"]
          deny:
            - {pkg: github.com/toolspan/toolspan/internal/collector, desc: imports point down the layers}
            - {pkg: github.com/toolspan/toolspan/receiver, desc: only app and collector know the components}
            - {pkg: github.com/toolspan/toolspan/processor, desc: only app and collector know the components}
            - {pkg: github.com/toolspan/toolspan/exporter, desc: only app and collector know the components}
            - {pkg: github.com/toolspan/toolspan/extension, desc: only app and collector know the components}
        below-ui:
          files: ["**/internal/{query,storage,source,deliver,process,model,base}/**", "!$test", "!**/storetest/**"]
          deny:
            - {pkg: github.com/toolspan/toolspan/internal/ui, desc: imports point down the layers}
        below-query:
          files: ["**/internal/{storage,source,deliver,process,model,base}/**", "!$test"]
          deny:
            - {pkg: github.com/toolspan/toolspan/internal/query, desc: imports point down the layers}
        below-storage:
          files: ["**/internal/{source,deliver,process,model,base}/**", "!$test"]
          deny:
            - {pkg: github.com/toolspan/toolspan/internal/storage, desc: imports point down the layers}
        below-source:
          files: ["**/internal/{deliver,process,model,base}/**", "!$test"]
          deny:
            - {pkg: github.com/toolspan/toolspan/internal/source, desc: imports point down the layers}
        below-deliver:
          files: ["**/internal/{process,model,base}/**", "!$test"]
          deny:
            - {pkg: github.com/toolspan/toolspan/internal/deliver, desc: imports point down the layers}
        below-process:
          files: ["**/internal/{model,base}/**", "!$test"]
          deny:
            - {pkg: github.com/toolspan/toolspan/internal/process, desc: imports point down the layers}
        below-model:
          files: ["**/internal/{base}/**", "!$test"]
          deny:
            - {pkg: github.com/toolspan/toolspan/internal/model, desc: imports point down the layers}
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
      - path: (_test\.go|internal/base/testkit/|internal/\w+/\w+test/)
        linters: [gosec]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/toolspan/toolspan]
