export CGO_ENABLED = 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
BIN ?= bin
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: run build test test-race test-brokers lint bench bench-peers dist help

run: ## Run the default scenario; ARGS go to tickstorm run
	go run ./cmd/tickstorm run $(ARGS)

build: ## Build bin/tickstorm
	go build -trimpath -ldflags '-s -w -X github.com/tickstorm/tickstorm/results.version=$(VERSION)' -o $(BIN)/ ./cmd/tickstorm

test: ## Run the tests that need only Go
	go test ./...

test-race: ## Run the concurrent packages under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -race -short -p 1 ./bench ./bench/internal/... ./bench/broker ./bench/fleet ./bench/watch ./bench/transport/...

test-brokers: ## Also test against installed brokers, Chromium and Kubernetes; see docs/development.md
	go test -tags brokers -p 1 -timeout 20m ./...

lint: ## Run golangci-lint and go vet
	$(GOLANGCI_LINT) run ./...
	go vet -tags brokers ./...

bench: build ## Time the main job and the hot path, each beside its baseline
	go run ./bench/internal/peers -rounds 1 -only '^(relay-20|publish|publish-qos1|latency|encode|apply|patch)$$'

bench-peers: build ## Time every row of docs/performance.md, with the peers that are on PATH
	go run ./bench/internal/peers

dist: ## Build static archives and their checksums in dist/
	.ci/dist '$(VERSION)' $(PLATFORMS)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

include .ci/gate.mk
