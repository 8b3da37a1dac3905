package replay

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/feedcheck"
)

const exchangeStream = `{"op":"connection","connectionId":"1"}
{"op":"mcm","pt":1000,"mc":[{"id":"1.1","img":true,"marketDefinition":{"eventTypeId":"1","marketType":"MATCH_ODDS","status":"OPEN","runners":[{"id":7},{"id":8},{"id":58805}]},"rc":[{"id":7,"atb":[[1.9,5],[2,5]]}]}]}
{"op":"mcm","pt":2000,"mc":[{"id":"1.1","rc":[{"id":7,"atb":[[1.9,50]],"atl":[[2.1,5]],"ltp":2.1}]}]}
{"op":"mcm","pt":3000,"mc":[{"id":"1.1","rc":[{"id":7,"atb":[[2,0]]},{"id":58805,"atb":[[3.45,1]]}]}]}
{"op":"mcm","ct":"HEARTBEAT","pt":3500}
{"op":"mcm","pt":4000,"mc":[{"id":"1.1","img":true,"rc":[{"id":58805,"atb":[[3.45,1]]}]}]}
{"op":"mcm","pt":5000,"mc":[{"id":"1.2","rc":[{"id":1,"hc":-1.5,"batb":[[1,4,9],[0,5,9]]}]},{"id":"1.3","rc":[{"id":2,"ltp":1000}]}]}
{"op":"mcm","pt":6000,"mc":[{"id":"1.2","marketDefinition":{"status":"SUSPENDED","inPlay":true,"runners":[{"id":1,"hc":-1.5,"status":"REMOVED"}]},"rc":[{"id":1,"hc":-1.5,"batb":[[0,0,0]]}]}]}
{"op":"mcm","pt":7000,"mc":[{"id":"1.1","marketDefinition":{"status":"CLOSED"}}]}
{"op":"mcm","pt":8000,"mc":[{"id":"1.1","rc":[{"id":7,"atb":[[9,9]]}]}]}
`

// describe spells what the messages about fixtures say, a line each.
func describe(t *testing.T, messages []message) (lines []string) {
	for _, m := range messages {
		var changes struct {
			Status, EventStatus string
			Outcomes            json.RawMessage
			Markets             []struct{ Outcomes json.RawMessage }
		}
		if err := json.Unmarshal(m.Changes, &changes); err != nil {
			t.Fatal(err)
		}
		for _, market := range changes.Markets {
			changes.Outcomes = market.Outcomes
		}
		if strings.HasPrefix(m.ID, "1.") && !strings.Contains(m.ID, "@") {
			line := fmt.Sprint(m.DatePublished.Sub(start), " ", m.ID, " ", m.Object, " ", changes.Status, changes.EventStatus, strings.ReplaceAll(string(changes.Outcomes), `"`, ""))
			lines = append(lines, line+map[bool]string{true: " last"}[m.Last])
		}
	}
	return lines
}

func TestBetfairPricesBecomeOdds(t *testing.T) {
	want := []string{
		"0s 1.1 fixture scheduled",
		"0s 1.1 market open[{side:home,odds:2},{side:away},{side:draw}]",
		"2s 1.1 odds [{side:home,odds:1.9},{side:draw,odds:3.45}]",
		"3s 1.1 odds [{side:home,odds:null}]",
		"4s 1.2 fixture scheduled",
		"4s 1.2 market open[{side:participant,participant:1@-1.5,odds:5}]",
		"4s 1.3 fixture scheduled",
		"4s 1.3 market open[{side:participant,participant:2,odds:1000}]",
		"5s 1.2 odds [{side:participant,participant:1@-1.5,odds:null,active:false}]",
		"5s 1.2 market suspended",
		"5s 1.2 fixture live",
		"6s 1.1 market closed",
		"6s 1.1 fixture ended last",
		"6s 1.2 fixture  last",
		"6s 1.3 fixture  last",
	}
	if got := describe(t, mustPlay(t, of(exchangeStream), wholeRecording())); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}

	r := of(exchangeStream)
	r.From, r.To = Mark{After: 2500 * time.Millisecond}, Mark{After: 4 * time.Second}
	want = []string{want[0], "0s 1.1 market open[{side:home,odds:1.9},{side:away},{side:draw,odds:3.45}]", "0s 1.1 odds [{side:home,odds:null}]", "0s 1.1 fixture  last"}
	if got := describe(t, mustPlay(t, r, wholeRecording())); !slices.Equal(got, want) {
		t.Errorf("from the middle, got\n%s", strings.Join(got, "\n"))
	}
}

// bestBackPrices follows a stream the plain way, and lists each runner's prices in turn.
func bestBackPrices(t *testing.T, path string) (histories []string) {
	stream, err := gzip.NewReader(strings.NewReader(readFile(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	ladders, best, history := map[int]map[float64]float64{}, map[int]float64{}, map[int]string{}
	for decoder := json.NewDecoder(stream); decoder.More(); {
		var line struct {
			Mc []struct {
				Rc []struct {
					ID  int
					Atb [][2]float64
				}
			}
		}
		if err := decoder.Decode(&line); err != nil {
			t.Fatal(err)
		}
		for _, change := range line.Mc {
			for _, runner := range change.Rc {
				if ladders[runner.ID] == nil {
					ladders[runner.ID] = map[float64]float64{0: 1}
				}
				for _, offer := range runner.Atb {
					ladders[runner.ID][offer[0]] = offer[1]
				}
			}
			for id, ladder := range ladders {
				maps.DeleteFunc(ladder, func(_, size float64) bool { return size == 0 })
				if price := slices.Max(slices.Collect(maps.Keys(ladder))); price != best[id] {
					best[id], history[id] = price, fmt.Sprint(history[id], " ", price)
				}
			}
		}
	}
	return slices.Sorted(maps.Values(history))
}

func TestRecordedBetfairStreamsBecomeValidOpenBookAtTheBestBackPrices(t *testing.T) {
	shared := os.Getenv("TICKSTORM_SHARED")
	if shared == "" {
		t.Skip("set TICKSTORM_SHARED to the folder with the OpenBook schemas and the Betfair recordings")
	}
	standard, err := feedcheck.LoadStandard(os.DirFS(filepath.Join(shared, "openbook")))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"cricket-1.200806927.jsonl.gz", "horse-place-1.181223995.jsonl.gz"} {
		path := filepath.Join(shared, "betfair", name)
		lines, err := play(of(readFile(t, path)), wholeRecording())
		if err != nil {
			t.Fatal(err)
		}
		checker, history := feedcheck.New(standard), map[string]string{}
		for _, line := range lines {
			topic, payload, _ := strings.Cut(line, " ")
			checker.Add(topic, []byte(payload))
			var tick struct {
				Changes struct {
					Markets []struct {
						Outcomes []struct{ Side, Participant, Odds string }
					}
				}
			}
			if err := json.Unmarshal([]byte(payload), &tick); err != nil {
				t.Fatal(err)
			}
			for _, market := range tick.Changes.Markets {
				for _, outcome := range market.Outcomes {
					history[outcome.Side+outcome.Participant] += " " + max(outcome.Odds, "0")
				}
			}
		}
		for _, violation := range checker.Violations {
			// An exchange's best prices need not leave a bookmaker's margin.
			if violation.Rule != feedcheck.Overround && violation.Rule != feedcheck.Contradiction {
				t.Errorf("%s: %+v", name, violation)
			}
		}
		if !slices.Equal(slices.Sorted(maps.Values(history)), bestBackPrices(t, path)) {
			t.Errorf("%s: the odds are not the best back prices", name)
		}
	}
}
