LINTER_VERSION := 2.12.2
LINTER_HOME := $(CURDIR)/bin/golangci-lint-$(LINTER_VERSION)
LINTER := $(LINTER_HOME)/bin/golangci-lint

PACKAGES ?= ./...

.PHONY: build test lint demo bench

build:
	go build -o bin/sqlward ./cmd/sqlward

test:
	go build -race -o bin/sqlward-race ./cmd/sqlward
	SQLWARD_TEST_BINARY="$(CURDIR)/bin/sqlward-race" go run ./test/testdb/withservers go test -race -timeout 20m $(ARGS) $(PACKAGES)

lint:
	go vet $(PACKAGES)
	@test -x "$(LINTER)" || \
		{ command -v micromamba >/dev/null && \
			micromamba create --yes --quiet --prefix "$(LINTER_HOME)" --override-channels --channel conda-forge golangci-lint=$(LINTER_VERSION); } || \
		GOBIN="$(LINTER_HOME)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION)
	"$(LINTER)" run $(PACKAGES)

# These two are built rather than run with `go run`, which ends on Ctrl-C without waiting for them to clean up.
demo: build
	go build -o bin/demo ./test/demo
	@bin/demo -sqlward bin/sqlward

bench: build
	go build -o bin/bench ./test/bench
	@bin/bench -sqlward bin/sqlward $(ARGS)
