version: "2"
run:
  build-tags: [long]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocognit, intrange, lll, misspell, nestif, nolintlint, revive, unconvert, usetesting]
  exclusions:
    presets: [std-error-handling]
    rules:
      # avo programs read as assembly only with dot imports.
      - text: "dot imports"
        source: mmcloughlin/avo
      # It misses methods that are called through a generic interface.
      - linters: [unused]
        path: filters/(boost|contender)\.go
  settings:
    gocognit:
      min-complexity: 20
    lll:
      line-length: 120
      tab-width: 4
    nestif:
      min-complexity: 4
    misspell:
      ignore-rules: [licence]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
