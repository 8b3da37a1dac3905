//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// versus is a row that two Go benchmarks decide. Their names are a prefix and a side.
type versus struct {
	pkg, prefix  string
	ours, theirs string
	cores        string
	// allocates excuses a benchmark whose operation is a whole run.
	allocates bool
}

func benchmarkContests() []contest {
	odds := func(load string) versus {
		return versus{pkg: "bench/book", prefix: "OddsApply/" + load, ours: "with=tickstorm", theirs: "with=sonic-decode-alone", cores: nearCore}
	}
	patch := func(shapes string) versus {
		return versus{pkg: "bench/mergepatch", prefix: "MergePatch/shape=" + shapes, ours: "with=tickstorm", theirs: "with=evanphx", cores: nearCore}
	}
	encode := versus{pkg: "synth", prefix: "Encode", ours: "fragments", theirs: "sonic-EncodeInto", cores: nearCore}
	shared := versus{pkg: "bench", prefix: "SharedGroup", ours: "cores=2", theirs: "cores=1", cores: bothCores, allocates: true}
	const sonicDecode, evanphx = "sonic's decode alone", "evanphx/json-patch"
	return []contest{
		{
			name: "shared", work: "A shared group of 8 on two cores, flooded from memory with no socket or broker", baseline: "the same on one core",
			unit: "deliveries/s", target: 1.7, round: shared.round,
		},
		{name: "encode", work: "Encode an `odds/change`", baseline: "sonic `EncodeInto`", unit: "ops/s", target: 3, round: encode.round},
		{name: "apply", work: "Decode and apply an `odds/change`", baseline: sonicDecode, unit: "ops/s", target: 2, round: odds("order=own/fixtures=500").round},
		{name: "apply-foreign", work: "The same in another field order", baseline: sonicDecode, unit: "ops/s", target: 0.8, round: odds("order=(sorted|indented)/fixtures=500").round},
		{name: "patch", work: "Merge Patch on OpenBook documents", baseline: evanphx, unit: "ops/s", target: 30, round: patch("openbook.*").round},
		{name: "patch-any", work: "Merge Patch on any shape, 200 B to 200 kB", baseline: evanphx, unit: "ops/s", target: 15, round: patch(".*").round},
	}
}

// round gives the worst of the cases that the prefix matches.
func (v versus) round(ctx context.Context) (worst outcome, err error) {
	pattern := "^Benchmark" + strings.ReplaceAll(v.prefix, "/", "$/^") + "$/^(" + v.ours + "|" + v.theirs + ")$"
	out, err := output(on(ctx, bothCores, "go", "test", "-exec", "taskset --cpu-list "+v.cores, "-run", "^$", "-bench", pattern, "-benchtime", "300ms", "./"+v.pkg))
	if err != nil {
		return worst, err
	}
	rates := map[string]float64{}
	for lines := benchfmt.NewReader(bytes.NewReader(out), v.pkg); lines.Scan(); {
		line, ok := lines.Result().(*benchfmt.Result)
		if !ok {
			continue
		}
		name := strings.TrimSuffix(line.Name.String(), "-2")
		seconds, _ := line.Value("sec/op")
		rates[name] = 1 / seconds
		if allocations, _ := line.Value("allocs/op"); allocations > 0 && !v.allocates && strings.HasSuffix(name, v.ours) {
			return worst, fmt.Errorf("%s allocates", name)
		}
	}
	for name, rate := range rates {
		if stem, ours := strings.CutSuffix(name, "/"+v.ours); ours {
			if o := (outcome{ours: rate, theirs: rates[stem+"/"+v.theirs]}); worst.ours == 0 || o.ratio() < worst.ratio() {
				if worst = o; len(rates) > 2 {
					worst.note = fmt.Sprintf(" (worst of %d: %s)", len(rates)/2, strings.Split(stem, "/")[1])
				}
			}
		}
	}
	if worst.theirs == 0 {
		err = fmt.Errorf("%s matches no pair of benchmarks", pattern)
	}
	return worst, err
}
