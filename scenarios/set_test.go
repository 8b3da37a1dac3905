package scenarios

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// override applies settings such as "rate=max" in turn to a copy, and resolves it.
func override(s *Scenario, settings ...string) (*Scenario, error) {
	s = s.Clone()
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		if err := s.Set(key, value); err != nil {
			return nil, err
		}
	}
	return s, s.Resolve()
}

func TestSetWins(t *testing.T) {
	for _, c := range []struct{ source, settings, want string }{
		{"speed: 30", "rate=500", "rate: 500"},
		{"rate: 500", "speed=30", "speed: 30"},
		{"stages: [{duration: 2s, speed: 5}, {duration: 1s, speed: 9}]", "rate=7", "rate: 7\nduration: 3s"},
		{"stages: [{duration: 2s, rate: 5}, {duration: 1s, rate: 9}]", "duration=30s", "stages: [{duration: 20s, rate: 5}, {duration: 10s, rate: 9}]"},
		{"incidents: [{kind: goal, at: 4s, within: 2s}]", "duration=1s", "duration: 1s\nincidents: [{kind: goal, at: 400ms, within: 200ms}]"},
		{
			"subscribers: [{joinAt: 1s, joinOver: 2s, slow: 1ms, pauses: [{at: 3s, for: 1s}], reconnects: [{at: 5s, for: 5s}]}]", "duration=20s",
			"duration: 20s\nsubscribers: [{joinAt: 2s, joinOver: 4s, slow: 1ms, pauses: [{at: 6s, for: 2s}], reconnects: [{at: 10s, for: 10s}]}]",
		},
		{"subscribers: [{follow: 2}, {slow: 1ms}]", "subscribers=3", "subscribers: 3"},
		{"subscribers: 5", "subscribers=3 recover=true", "subscribers: [{count: 3, recover: true}]"},
		{"subscribers: [{follow: 5}]", "fixtures=2", "fixtures: 2\nsubscribers: [{follow: 2}]"},
		{"subscribers: [{name: a}, {name: b, count: 9, books: 2}]", "group:A=50 group:b=20", "subscribers: [{name: a, count: 50}, {name: b, count: 20, books: 2}]"},
		{"incidents: [{kind: goal}, {kind: suspension}]", "sports=Tennis,cricket", "sports: [tennis, cricket]\nincidents: [{kind: suspension}]"},
		{"conflate: 1s", "conflate=0 warmup=0 seed=0 qos=2", "warmup: 0\nseed: 0\nqos: 2"},
		{"thresholds: [endToEnd.p99<5ms, lost<=1, apply.p50<1ms]", "rate=max", "rate: max\nthresholds: [lost<=1, apply.p50<1ms]"},
		{"subscribers: [{thresholds: [endToEnd.p99<5ms]}]", "rate=max", "rate: max"},
		{"thresholds: [endToEnd.p99<5ms, lost<=1, sendLag.p50<1ms]", "subscribers=0", "subscribers: 0\nthresholds: [sendLag.p50<1ms]"},
		{"thresholds: [endToEnd.p99<5ms, endToEnd.p50<1ms]", "threshold=endToEnd.p99<1s", "thresholds: [endToEnd.p50<1ms, endToEnd.p99<1s]"},
	} {
		base := mustParse(t, c.source)
		got, err := override(base, strings.Fields(c.settings)...)
		if want := mustParse(t, c.want); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q with %s:\ngot  %+v, %v\nwant %+v", c.source, c.settings, got, err, want)
		}
		if !reflect.DeepEqual(base, mustParse(t, c.source)) {
			t.Errorf("%s on a clone changed %q", c.settings, c.source)
		}
	}
}

func TestSetRefuses(t *testing.T) {
	for settings, want := range map[string]string{
		"rate=0":                                 "must be from",
		"duration=10":                            "with its unit",
		"sports=,":                               "1 to 1000 items",
		"fixtuers=3":                             `"fixtures"`,
		"group:nobody=3":                         `has ["traders"]`,
		"group:traders=0":                        "must be from 1",
		"threshold=endToEnd.p99<5":               "unit",
		"rate=max threshold=endToEnd.p99<5ms":    "max",
		"subscribers=0 threshold=lost<=5":        "no subscribers",
		"subscribers=0 threshold=connect.max<1s": "no subscribers",
	} {
		if _, err := override(Default(), strings.Fields(settings)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestBuiltinsTakeAnyDuration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, err := Builtin(rapid.SampledFrom(Names()).Draw(t, "scenario"))
		if err != nil {
			t.Fatal(err)
		}
		window := time.Duration(rapid.Int64Range(int64(20*time.Millisecond), int64(720*time.Hour)).Draw(t, "window"))
		if s, err = override(s, "duration="+window.String()); err != nil || s.Duration != window {
			t.Fatalf("got %+v, %v", s, err)
		}
	})
}
