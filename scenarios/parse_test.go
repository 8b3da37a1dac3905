package scenarios

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func mustParse(t testing.TB, source string) *Scenario {
	t.Helper()
	s, err := Parse("test.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func builtinSources(t testing.TB) map[string]string {
	sources := map[string]string{}
	for _, name := range Names() {
		source, err := Source(name)
		if err != nil {
			t.Fatal(err)
		}
		sources[name] = string(source)
	}
	return sources
}

func TestDefaults(t *testing.T) {
	want := &Scenario{
		Name: "test", Seed: 1, Fixtures: 12, Sports: []string{"soccer"}, Sources: 1, Kickoff: Staggered,
		Speed: 1, Warmup: time.Second, Duration: 10 * time.Second, Publishers: 12, Heartbeat: 5 * time.Second,
		Subscribers: []Group{{Name: "all", Count: 1, Books: 1}},
	}
	if got := mustParse(t, "publishers: 12"); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	groups := mustParse(t, "subscribers: [{count: 9}, {count: 9, shared: true}]").Subscribers
	if want := []Group{{Name: "group-1", Count: 9, Books: 1}, {Name: "group-2", Count: 9, Shared: true}}; !reflect.DeepEqual(groups, want) {
		t.Errorf("groups = %+v", groups)
	}
	for _, source := range []string{"subscribers: 0", "subscribers: []"} {
		if n := mustParse(t, source).SubscriberCount(); n != 0 {
			t.Errorf("%q gave %d subscribers", source, n)
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	bomb := "subscribers:\n- &g {filters: [" + strings.Repeat("'#',", 1000) + "]}\n" + strings.Repeat("- *g\n", 200)
	for source, want := range map[string]string{
		"seed: 1\nfixturs: 3":                 `test.yaml:2: unknown key "fixturs"; the nearest valid key is "fixtures"`,
		"conflation: 1s":                      `nearest valid key is "conflate"`,
		"subscribers:\n- name: a\n  cuont: 3": `:3: subscribers[0]: unknown key "cuont"; the nearest valid key is "count"`,
		"seed: 1\n\nduration: 10":             `:3: duration: "10" is not a duration with its unit`,
		"fixtures: 0":                         ":1: fixtures: must be from 1 to 1000000, not 0",
		"fixtures: 1.5":                       "not a whole number",
		"fixtures: 1,000":                     "not a plain number",
		"fixtures: 1e30":                      "too large",
		"fixtures: [1]":                       "must be a single value",
		"fixtures:":                           "fixtures: has no value",
		"speed: NaN":                          "speed: must be from",
		"rate: fast":                          "neither max nor",
		"seed: -1":                            "not a whole number from 0",
		"qos: 3":                              "qos: must be from 0 to 2",
		"name: \"a\\e[2J\"":                   "cannot be printed",
		"seed: 1\nSeed: 2":                    ":2: seed: already set on line 1",
		"sports: [socer]":                     `"socer" is not one of soccer, tennis`,
		"rate: 5\nspeed: 2":                   ":2: speed: speed and rate both",
		"stages: 3":                           "must be a list",
		"stages:\n- {duration: 1s}":           ":2: stages[0]: needs either a rate or a speed",
		"stages:\n- {rate: 1}":                ":2: stages[0].duration: must be from 1ms",
		"stages: [{duration: 1s, rate: 0}]":   "nothing would be sent",
		"rate: max\nstages: [{duration: 1s, rate: 1}]":                    "cannot have stages",
		"rate: 5\nstages: [{duration: 1s, speed: 1}]":                     "both set the pace",
		"duration: 5s\nstages: [{duration: 1s, rate: 1}]":                 ":1: duration: is 5s, but the stages add up to 1s",
		"incidents:\n- {kind: goal, at: 9s, within: 2s}":                  ":2: incidents[0]: runs from 9s to 11s",
		"incidents: [{kind: wicket}]":                                     "needs cricket",
		"subscribers: [{name: a}, {name: A}]":                             "name of its own",
		"subscribers: [{name: publishers}]":                               "name of its own",
		"subscribers: -1":                                                 "must be from 0",
		"subscribers: [{count: 1e6}, {count: 1}]":                         "in all",
		"subscribers: [{follow: 11}]":                                     "10 fixtures",
		"subscribers: [{follow: 1, filters: ['#']}]":                      "keep one",
		"subscribers: [{shared: true, recover: true}]":                    "cannot tell what it missed",
		"subscribers: [{shared: true, books: 1}]":                         "none can keep a book",
		"subscribers: [{count: 2, books: 3}]":                             "count of 2",
		"subscribers: [{shared: maybe}]":                                  "not true or false",
		"subscribers: [{joinAt: 10s}]":                                    "window ends at 10s",
		"subscribers: [{reconnects: [{at: 1s, share: 50}]}]":              "share: must be from",
		"subscribers:\n- filters:\n  - '#'\n  - a/#":                      ":4: subscribers[0].filters[1]",
		"thresholds:\n- lost<=1\n- endToEnd.p99<5":                        ":3: thresholds[1]",
		"rate: max\nthresholds: [endToEnd.p99<5ms]":                       ":2: thresholds[0]",
		"subscribers: 0\nthresholds: [lost<=1]":                           "no subscribers",
		"rate: 5\nthresholds: [staleness.p99<5ms]":                        "an even rate has no staleness",
		"seed: 1\n---\nseed: 2":                                           "second document",
		"stages:\n\t- a":                                                  "not valid YAML: line 2",
		"# nothing":                                                       "is empty",
		"- a":                                                             "keys with values",
		"seed: 1\n\tqos: 1":                                               "not valid YAML: line 2",
		"subscribers: &a [*a]":                                            "keys with values",
		bomb:                                                              "at most 100000 values",
		strings.Repeat("#", maxFileBytes+1):                               "at most 1 MiB",
		"stages: " + strings.Repeat("[", 50_000):                          "not valid YAML",
		"subscribers: [{pauses: [{at: 1s, for: 2s}, {at: 2s, for: 1s}]}]": "before the one above",
		"stages: [{duration: 1s, rate: 1}, {duration: 1s, speed: 1}]":     "all set rate or all set speed",
	} {
		if _, err := Parse("test.yaml", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", source, err, want)
		}
	}
}

func TestFilters(t *testing.T) {
	for filter, want := range map[string]string{
		"#":                                     "whole",
		"openbook/v1/+/soccer/#":                "whole",
		"openbook/v1/+/+/fixture/f1/#":          "whole",
		"openbook/v1/+/+/fixture/+/+/+":         "whole",
		"openbook/v1/+/+/fixture/+/odds/#":      "part",
		"openbook/v1/+/+/fixture/+/+/change":    "part",
		"openbook/v1/+/+/league/#":              "part",
		"openbook/v1/+/publisher/+":             "part",
		"openbook/v1/+/soccer":                  "bad",
		"openbook/v2/#":                         "bad",
		"openbook/v1/#/odds":                    "bad",
		"openbook/v1/p+/#":                      "bad",
		"openbook/v1//#":                        "bad",
		"$share/g/openbook/v1/#":                "bad",
		"openbook/v1/+/+/fixture/+/odds/+/more": "bad",
	} {
		got := "whole"
		for _, c := range []struct {
			recovers bool
			refused  string
		}{{true, "part"}, {false, "bad"}} {
			if (&Scenario{Subscribers: []Group{{Filters: []string{filter}, Recover: c.recovers}}}).Resolve() != nil {
				got = c.refused
			}
		}
		if got != want {
			t.Errorf("%s is %s, want %s", filter, got, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := "sports: [soccer, horse-racing]\nrate: max\nfixtures: 1000\nconflate: 50ms\nsubscribers:\n  - joinAt: 1s\n    recover: true\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := mustParse(t, clean)
	for _, source := range []string{
		"\ufeff" + clean,
		strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "  \n\n"),
		strings.ToUpper(clean),
		string(wide),
		"---\n" + clean + "---\n",
		clean + "description:\nthresholds:\n# - lost<=1\n",
		"sports: Soccer, Horse Racing\nrate: 'max'\nfixtures: 1_000\nconflate: 50 ms\nsubscribers: [{join_at: 1s, recover: yes}]",
	} {
		if got := mustParse(t, source); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v", source, got)
		}
	}
}

func TestLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.yml")
	if err := os.WriteFile(path, []byte("fixtures: 7"), 0o600); err != nil {
		t.Fatal(err)
	}
	if s, err := Load(path); err != nil || s.Name != "mine" || s.Fixtures != 7 {
		t.Errorf("got %+v, %v", s, err)
	}
	if s, err := Load("MatchDay"); err != nil || !reflect.DeepEqual(s, Default()) {
		t.Errorf("got %+v, %v", s, err)
	}
	for name, want := range map[string]string{"goalstrom": `nearest is "goal-storm"`, "absent.yaml": "absent.yaml", t.TempDir(): "reading the scenario"} {
		if _, err := Load(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

// checkStable requires that resolving again, cloning and a trip through JSON all change nothing.
func checkStable(t *testing.T, s *Scenario) {
	t.Helper()
	again := s.Clone()
	if err := again.Resolve(); err != nil || !reflect.DeepEqual(again, s) {
		t.Fatalf("resolving again gave %+v, %v\nwant %+v", again, err, s)
	}
	data, err := json.MarshalIndent(s, "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	var read Scenario
	if err := json.Unmarshal(data, &read); err != nil || !reflect.DeepEqual(&read, s) {
		t.Fatalf("%s\nread back as %+v, %v\nwant %+v", data, read, err, s)
	}
}

func FuzzParse(f *testing.F) {
	for _, source := range builtinSources(f) {
		f.Add(source)
	}
	f.Add("name: </script>😀\nseed: 18446744073709551615\nrate: max\nwarmup: 0\nsubscribers: 0")
	f.Add("rate: 10\nstages: [{duration: 1.5s, rate: 0, ramp: true}, {duration: 1s, rate: 1e6}]")
	f.Fuzz(func(t *testing.T, source string) {
		if s, err := Parse("fuzz.yaml", []byte(source)); err == nil {
			checkStable(t, s)
		} else if !strings.HasPrefix(err.Error(), "fuzz.yaml:") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

func TestSchemaAgreesWithParse(t *testing.T) {
	text, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("scenario.json", document); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("scenario.json")
	validate := func(source string) error {
		var value any
		if err := yaml.Unmarshal([]byte(source), &value); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(value)
	}
	for name, source := range builtinSources(t) {
		s := mustParse(t, source)
		if s.Name != name || s.Description == "" {
			t.Errorf("%s is named %q and described as %q", name, s.Name, s.Description)
		}
		resolved, _ := json.Marshal(s)
		for _, form := range []string{source, string(resolved)} {
			if err := validate(form); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	for _, source := range []string{"fixturs: 1", "duration: 10", "qos: 3", "sports: [golf]", "rate: fast", "stages: [{rate: 1}]", "subscribers: [{cuont: 1}]"} {
		if validate(source) == nil {
			t.Errorf("the schema accepts %q", source)
		}
	}
}
