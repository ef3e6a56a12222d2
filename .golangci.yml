version: "2"

run:
  build-tags: [soak]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - dupl
    - durationcheck
    - errname
    - errorlint
    - funlen
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - intrange
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - predeclared
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    # Who may import whom. Of two prefixes that match an import, the longer wins.
    depguard:
      rules:
        policy:
          list-mode: lax
          files: ["${base-path}/policy/**"]
          allow: [github.com/sqlward/sqlward/policy, github.com/sqlward/sqlward/test]
          deny:
            - {pkg: github.com/sqlward/sqlward, desc: policy judges statements and imports nothing else of ours}
        wire:
          list-mode: lax
          files: ["${base-path}/wire/**"]
          allow: [github.com/sqlward/sqlward/wire, github.com/sqlward/sqlward/test]
          deny:
            - {pkg: github.com/sqlward/sqlward, desc: wire knows no rules and imports nothing else of ours}
        mcp:
          list-mode: lax
          files: ["${base-path}/mcp/**"]
          allow: [github.com/sqlward/sqlward/mcp, github.com/sqlward/sqlward/proxy/roleapi, github.com/sqlward/sqlward/test]
          deny:
            - {pkg: github.com/sqlward/sqlward, desc: mcp is a client like any other and imports only the role API}
        roleapi:
          list-mode: lax
          files: ["${base-path}/proxy/roleapi/**"]
          allow: [github.com/sqlward/sqlward/proxy/roleapi, github.com/sqlward/sqlward/test]
          deny:
            - {pkg: github.com/sqlward/sqlward, desc: whatever the role API imports would reach mcp}
        proxy:
          list-mode: lax
          files: ["${base-path}/proxy/**"]
          deny:
            - {pkg: github.com/sqlward/sqlward/mcp, desc: only cmd/sqlward joins the proxy and mcp}
        product:
          list-mode: lax
          files: ["!$test", "!${base-path}/test/**"]
          deny:
            - {pkg: github.com/sqlward/sqlward/test, desc: test helpers are for tests}
    funlen:
      lines: 70
      statements: 50
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    presets: [comments, std-error-handling]
    rules:
      - {path: _test\.go$, linters: [funlen, dupl]} # tables of cases are long and alike

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sqlward/sqlward]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
