// Package chart draws inline SVG with gonum/plot. Its colours are CSS variables, so one drawing
// serves a light page and a dark one.
package chart

import (
	"fmt"
	"math"
	"slices"
)

// Chart is one drawing. Its legend is left to the page, where long names can wrap.
type Chart struct {
	X, Y   Axis
	Wide   bool     // takes the page's whole width, not half
	Series []Series // drawn in order
	Rules  []Rule
	Shades []Shade
	Events []Events
}

// Point is a place in the axes' own units.
type Point struct{ X, Y float64 }

// Style is how a series is drawn.
type Style int

// The styles.
const (
	Line Style = iota
	Dashed
	Band // a broad line, for others to lie on
	Dots
	Crosses
	Bars
)

// Series is one set of points. Series that share a name share a key in the legend.
type Series struct {
	Name     string
	Colour   Colour
	Style    Style
	Dots     bool    // marks each point of a line too
	BarWidth float64 // along the x axis; in decades if that is logarithmic
	Points   []Point
}

// Add appends a point.
func (s *Series) Add(x, y float64) { s.Points = append(s.Points, Point{x, y}) }

// Break leaves a gap in a line.
func (s *Series) Break() { s.Add(math.NaN(), math.NaN()) }

// AddSegment appends a level line that stands by itself.
func (s *Series) AddSegment(fromX, untilX, y float64) {
	s.Add(fromX, y)
	s.Add(untilX, y)
	s.Break()
}

func (p Point) drawable() bool { return !math.IsNaN(p.X+p.Y) && !math.IsInf(p.X+p.Y, 0) }

func (s Series) drawable() bool { return slices.ContainsFunc(s.Points, Point.drawable) }

// Rule is a dashed line across the chart, such as a limit.
type Rule struct {
	Name    string
	Colour  Colour
	At      float64
	Upright bool // At is on the x axis
}

// Shade tints a range of the x axis.
type Shade struct {
	Name        string
	From, Until float64
}

// Events is a named row of marks above a wide timeline, each as tall as its count.
type Events struct {
	Name   string
	Counts []Point // Y is the count
}

// Colour is the name of a CSS variable, and of a class, that the page defines.
type Colour string

// The colours with a meaning.
const (
	Ink   Colour = "ink"
	Faint Colour = "faint"
	Good  Colour = "good"
	Alarm Colour = "alarm"
	muted Colour = "muted"
	grid  Colour = "grid"
	tint  Colour = "tint"
)

// Palette is the nth of the colours that only tell things apart.
func Palette(n int) Colour { return Colour(fmt.Sprint("c", n%8)) }

// Empty reports whether there is nothing to draw.
func (c Chart) Empty() bool { return !slices.ContainsFunc(c.Series, Series.drawable) }

// Key is one entry of a legend. Shape is a class that the page defines.
type Key struct {
	Name   string
	Colour Colour
	Shape  string
}

// Legend lists what is drawn.
func (c Chart) Legend() []Key {
	var keys []Key
	add := func(key Key) {
		if key.Name != "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	shapes := map[Style]string{Line: "line", Dashed: "dashed", Band: "band", Dots: "dot", Crosses: "cross", Bars: "band"}
	for _, series := range c.Series {
		if series.drawable() {
			add(Key{series.Name, series.Colour, shapes[series.Style]})
		}
	}
	for _, rule := range c.Rules {
		add(Key{rule.Name, rule.Colour, "dashed"})
	}
	for _, shade := range c.Shades {
		add(Key{shade.Name, tint, "shade"})
	}
	return keys
}
