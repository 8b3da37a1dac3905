package main

import (
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench"
)

const denseDryRun = "run --dry-run --json --speed 1000000 --fixtures 10000"

func TestDryRunScalesUpAPartOfADenseSecond(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "tickstorm", strings.Fields(denseDryRun)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	var outline bench.Outline
	if err := json.Unmarshal(output, &outline); err != nil || outline.Covered <= 0 || outline.Covered >= time.Second || outline.PeakRate < 1e9 {
		t.Errorf("%+v, %v", outline, err)
	}
}

func TestDryRunHeedsAnInterruption(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var output strings.Builder
	if code := execute(ctx, strings.Fields(denseDryRun), nil, &output, &output); code != 130 || output.Len() > 0 {
		t.Errorf("exit code %d: %s", code, &output)
	}
}
