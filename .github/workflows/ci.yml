name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go vet ./...
      - run: go test ./...

  smoke-macos:
    runs-on: macos-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go build -o bin/ ./cmd/tickstorm
      - run: bin/tickstorm run smoke --out results/runs/smoke
      - if: ${{ !cancelled() && hashFiles('results/runs/smoke/result.json') != '' }}
        run: bin/tickstorm report results/runs/smoke --format markdown >> "$GITHUB_STEP_SUMMARY"

  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # A pull request is checked out as a merge, whose first parent is the base.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make gate BASE=HEAD^ GATE_FLAGS="--summary $GITHUB_STEP_SUMMARY"
