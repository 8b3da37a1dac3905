package chart

import (
	"encoding/xml"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot"
	"pgregory.net/rapid"
)

func label(value float64) string { return fmt.Sprintf("%.3g", value) }

func TestAxesHoldTheirDataAndAFewLabels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := Axis{Scale: rapid.SampledFrom([]Scale{Linear, Log, Seconds}).Draw(t, "scale"), Label: label}
		var places []float64
		for _, thousandths := range rapid.SliceOfN(rapid.Int64Min(0), 1, 3).Draw(t, "values") {
			places = append(places, a.place(float64(thousandths)/1000))
		}
		var axis plot.Axis
		a.fit(&axis, places, 8)
		ticks := axis.Tick.Marker.Ticks(axis.Min, axis.Max)
		if axis.Min > slices.Min(places) || axis.Max < slices.Max(places) || axis.Min >= axis.Max || len(ticks) == 0 || len(ticks) > 11 {
			t.Fatalf("%v to %v with %v, for %v", axis.Min, axis.Max, ticks, places)
		}
	})
}

func TestPointsLieOnTheirGridLines(t *testing.T) {
	series := Series{Colour: Ink}
	series.AddSegment(0, 10, 1000)
	series.AddSegment(0, 10, 100_000)
	svg, err := Chart{X: Axis{Scale: Seconds}, Y: Axis{Scale: Log, Label: label}, Series: []Series{series}}.SVG()
	if err != nil {
		t.Fatal(err)
	}
	var drawn struct {
		Paths []struct {
			Data  string `xml:"d,attr"`
			Style string `xml:"style,attr"`
		} `xml:"g>path"`
		Texts []struct {
			Y    float64 `xml:"y,attr"`
			Text string  `xml:",chardata"`
		} `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(svg), &drawn); err != nil {
		t.Fatal(err)
	}
	var beside []string
	for _, path := range drawn.Paths {
		var x, y float64
		if _, err := fmt.Sscanf(path.Data, "M%g,%g", &x, &y); err != nil || !strings.Contains(path.Style, "--ink") {
			continue
		}
		for _, text := range drawn.Texts {
			if math.Abs(y+text.Y) < 6 { // text is flipped, and sits on its baseline
				beside = append(beside, text.Text)
			}
		}
	}
	if !slices.Equal(beside, []string{"1e+03", "1e+05"}) {
		t.Errorf("the lines are beside %q", beside)
	}
}

func TestEverythingTakesItsColourFromThePage(t *testing.T) {
	c := Chart{
		X: Axis{Label: label}, Y: Axis{Label: label}, Rules: []Rule{{Colour: Alarm, At: 1}}, Shades: []Shade{{From: 1, Until: 2}},
		Events: []Events{{Name: "goal", Counts: []Point{{1, 1}}}},
	}
	want := []Colour{Alarm, tint, grid, muted}
	for style := Line; style <= Bars; style++ {
		c.Series = append(c.Series, Series{Colour: Palette(int(style)), Style: style, Points: []Point{{1, 1}, {2, 2}}})
		want = append(want, Palette(int(style)))
	}
	svg, err := c.SVG()
	if fixed := regexp.MustCompile(`:#\w+`).FindString(svg); err != nil || fixed != "" {
		t.Fatal(fixed, err)
	}
	for _, colour := range want {
		if !strings.Contains(svg, ":var(--"+string(colour)+")") {
			t.Errorf("nothing is drawn in %s", colour)
		}
	}
}
