LINTER_VERSION := 2.12.2
LINTER_HOME := $(CURDIR)/bin/golangci-lint-$(LINTER_VERSION)
LINTER := $(LINTER_HOME)/bin/golangci-lint

PACKAGES ?= ./...

# The race detector otherwise sleeps for a second as each process exits.
export GORACE ?= atexit_sleep_ms=0

VERSION ?= $(shell git describe --tags --always --dirty)
ARCHIVE = sqlward-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)
# macOS has no static binaries.
STATIC = $(if $(filter linux,$(shell go env GOOS)),-linkmode external -extldflags -static)

.PHONY: portable release test-release build test soak lint demo bench

build:
	go build -o bin/sqlward ./cmd/sqlward

test:
	go build -race -o bin/sqlward-race ./cmd/sqlward
	SQLWARD_TEST_BINARY="$(CURDIR)/bin/sqlward-race" go run ./test/testdb/withservers go test -race -timeout 40m $(ARGS) $(PACKAGES)

soak:
	nice -n 15 go test -tags soak -run Soak -v -timeout 0 $(PACKAGES) $(ARGS)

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

# This build needs nothing of the machine that runs it.
portable:
	CGO_ENABLED=1 go build -trimpath -tags netgo,osusergo -ldflags '-s -w -X main.release=$(VERSION) $(STATIC)' -o bin/portable/sqlward ./cmd/sqlward

release: portable
	rm -rf bin/$(ARCHIVE) && mkdir bin/$(ARCHIVE)
	git ls-files -z LICENSE README.md configs docs | tar -cf - --null -T - | tar -xf - -C bin/$(ARCHIVE)
	cp bin/portable/sqlward bin/$(ARCHIVE)
	cd bin && tar -czf $(ARCHIVE).tar.gz $(ARCHIVE) && rm -r $(ARCHIVE) && shasum -a 256 $(ARCHIVE).tar.gz >$(ARCHIVE).tar.gz.sha256

# It builds everything twice over, and the image's part needs root.
test-release:
	nice go test -tags release -count 1 -timeout 60m -v $(ARGS) ./test/release
