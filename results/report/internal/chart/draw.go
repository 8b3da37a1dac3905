package chart

import (
	"fmt"
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Sizes are about the pixels that the page gives them.
const (
	wideWidth, narrowWidth = 990, 480
	height                 = 270
	timelineGutter         = 110
	eventRowHeight         = 16
	margin                 = 8
)

// drawing is a chart on its way to SVG. It is the plotter of everything but the axes and grid.
type drawing struct {
	Chart
	colours []Colour
}

// SVG draws a chart that is not empty, as an element to put in a page.
func (c Chart) SVG() (string, error) {
	d := &drawing{Chart: c}
	width, xLabels := vg.Length(narrowWidth), 7.0
	if c.Wide {
		width, xLabels = wideWidth, 12
	}
	p := plot.New()
	p.BackgroundColor = nil
	lines := plotter.NewGrid()
	lines.Horizontal = draw.LineStyle{Color: d.paint(grid), Width: 1}
	lines.Vertical = lines.Horizontal
	p.Add(lines, d)
	xs, ys := d.places()
	c.X.fit(&p.X, xs, xLabels)
	c.Y.fit(&p.Y, ys, 8)
	d.style(&p.X, c.X)
	d.style(&p.Y, c.Y)

	eventsHeight := vg.Length(eventRowHeight*len(c.Events) + margin*min(len(c.Events), 1))
	canvas := vgsvg.New(width, height+eventsHeight)
	area := draw.Crop(draw.New(canvas), 1, -margin, 2, -margin-eventsHeight)
	if c.X.Scale == Seconds && c.Wide { // so that timelines line up, and their events' names fit
		area = draw.Crop(area, max(timelineGutter-p.DataCanvas(area).Min.X, 0), 0, 0, 0)
	}
	p.Draw(area)
	var out strings.Builder
	if _, err := canvas.WriteTo(&out); err != nil {
		return "", err
	}
	_, element, _ := strings.Cut(out.String(), "<svg ") // after the XML prolog
	return "<svg " + d.toVariables(element), nil
}

// paint stands a numbered colour in for a named one, since the SVG writer takes only RGB.
func (d *drawing) paint(colour Colour) color.NRGBA {
	if !slices.Contains(d.colours, colour) {
		d.colours = append(d.colours, colour)
	}
	return color.NRGBA{R: 0xFF, B: uint8(slices.Index(d.colours, colour)), A: 0xFF}
}

func (d *drawing) toVariables(svg string) string {
	var pairs []string
	for number, colour := range d.colours {
		pairs = append(pairs, fmt.Sprintf(":#FF00%02X", number), fmt.Sprintf(":var(--%s)", colour))
	}
	return strings.NewReplacer(pairs...).Replace(svg)
}

func (d *drawing) style(axis *plot.Axis, a Axis) {
	face := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 12}
	axis.Label.Text, axis.Label.Padding = a.Title, 4
	axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = face, d.paint(muted)
	axis.Tick.Label.Font, axis.Tick.Label.Color = face, d.paint(muted)
	axis.Width, axis.Tick.Width, axis.Padding = 0, 0, 4
}

// places lists where on each axis something is drawn.
func (d *drawing) places() (xs, ys []float64) {
	for _, series := range d.Series {
		for _, point := range series.Points {
			if point.drawable() {
				xs, ys = append(xs, d.X.place(point.X)), append(ys, d.Y.place(point.Y))
			}
		}
	}
	for _, rule := range d.Rules {
		if rule.Upright {
			xs = append(xs, d.X.place(rule.At))
		} else {
			ys = append(ys, d.Y.place(rule.At))
		}
	}
	return xs, ys
}

// Plot draws the shades, rules, series and events, in that order.
func (d *drawing) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	x := func(value float64) vg.Length { return toX(min(max(d.X.place(value), p.X.Min), p.X.Max)) }
	y := func(value float64) vg.Length { return toY(d.Y.place(value)) }

	for _, shade := range d.Shades {
		fillRectangle(c, d.paint(tint), x(shade.From), max(x(shade.Until), x(shade.From)+2), c.Min.Y, c.Max.Y)
	}
	for _, rule := range d.Rules {
		line := draw.LineStyle{Color: d.paint(rule.Colour), Width: 1.2, Dashes: []vg.Length{5, 5}}
		if rule.Upright {
			c.StrokeLine2(line, x(rule.At), c.Min.Y, x(rule.At), c.Max.Y)
		} else {
			c.StrokeLine2(line, c.Min.X, y(rule.At), c.Max.X, y(rule.At))
		}
	}
	for _, series := range d.Series {
		var piece []vg.Point
		for i, point := range series.Points {
			if point.drawable() {
				piece = append(piece, vg.Point{X: x(point.X), Y: y(point.Y)})
			}
			if len(piece) > 0 && (!point.drawable() || i == len(series.Points)-1) {
				d.drawPiece(c, series, piece, toX(series.BarWidth)-toX(0))
				piece = nil
			}
		}
	}
	d.drawEvents(c, x, p.Y.Tick.Label)
}

// drawEvents draws a row of small bars for each kind, all on one scale.
func (d *drawing) drawEvents(c draw.Canvas, x func(float64) vg.Length, label draw.TextStyle) {
	most, crowd := 1.0, 1
	for _, events := range d.Events {
		crowd = max(crowd, len(events.Counts))
		for _, count := range events.Counts {
			most = max(most, count.Y)
		}
	}
	halfWidth := min(3, c.Size().X/vg.Length(3*crowd))
	for row, events := range d.Events {
		bottom := c.Max.Y + 2*margin + vg.Length((len(d.Events)-1-row)*eventRowHeight)
		c.StrokeLine2(draw.LineStyle{Color: d.paint(grid), Width: 1}, c.Min.X, bottom, c.Max.X, bottom)
		c.FillText(label, vg.Point{X: c.Min.X - margin, Y: bottom + 5}, events.Name)
		for _, count := range events.Counts {
			tallness := vg.Length(3 + (eventRowHeight-5)*max(count.Y, 0)/most)
			fillRectangle(c, d.paint(Palette(3)), x(count.X)-halfWidth, x(count.X)+halfWidth, bottom, bottom+tallness)
		}
	}
}

// drawPiece draws an unbroken run of a series' points.
func (d *drawing) drawPiece(c draw.Canvas, s Series, points []vg.Point, barWidth vg.Length) {
	colour := d.paint(s.Colour)
	switch s.Style {
	case Line:
		c.StrokeLines(draw.LineStyle{Color: colour, Width: 1.8}, points)
	case Dashed:
		c.StrokeLines(draw.LineStyle{Color: colour, Width: 1.8, Dashes: []vg.Length{4, 6}}, points)
	case Band:
		c.StrokeLines(draw.LineStyle{Color: colour, Width: 7}, points)
	}
	for _, point := range points {
		switch {
		case s.Style == Bars:
			fillRectangle(c, colour, point.X-0.42*barWidth, point.X+0.42*barWidth, c.Min.Y, max(point.Y, c.Min.Y+1))
		case s.Style == Crosses:
			const arm = 6
			stroke := draw.LineStyle{Color: colour, Width: 2}
			c.StrokeLine2(stroke, point.X-arm, point.Y-arm, point.X+arm, point.Y+arm)
			c.StrokeLine2(stroke, point.X-arm, point.Y+arm, point.X+arm, point.Y-arm)
		case s.Style == Dots || s.Dots || len(points) == 1:
			c.DrawGlyphNoClip(draw.GlyphStyle{Shape: draw.CircleGlyph{}, Color: colour, Radius: 3.5}, point)
		}
	}
}

func fillRectangle(c draw.Canvas, colour color.Color, left, right, bottom, top vg.Length) {
	c.FillPolygon(colour, []vg.Point{{X: left, Y: bottom}, {X: right, Y: bottom}, {X: right, Y: top}, {X: left, Y: top}})
}
