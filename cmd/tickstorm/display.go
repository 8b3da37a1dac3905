package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/results/report"
)

const barColumns = 12

// display shows a run's progress: one line that redraws itself on a terminal, and plain lines
// elsewhere. One goroutine uses it at a time.
type display struct {
	w       io.Writer
	columns func() int // nil when w is not a terminal
	brief   bool       // no plain lines, for runs that are many and short

	drawn     int // columns that the live line takes
	listening string
	printed   bench.Progress // as of the last plain line
	counted   bench.Progress // as of the last time that the rates were worked out
	rates     string
}

func newDisplay(w io.Writer) *display {
	d := &display{w: w}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		d.columns = func() int {
			if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return d
}

// say prints a line that stays.
func (d *display) say(format string, args ...any) {
	d.clear()
	fmt.Fprintln(d.w, report.Printable(fmt.Sprintf(format, args...)))
}

// clear removes the live line, with the ^C that a terminal may have echoed after it.
func (d *display) clear() {
	if d.drawn > 0 {
		d.draw("")
		fmt.Fprint(d.w, "\r")
	}
}

// draw needs no escape codes, so it works on any console. It stops short of the last column, where
// the cursor would wrap.
func (d *display) draw(line string) {
	const echoColumns = len("^C")
	columns := max(d.columns()-1-echoColumns, 0)
	if len(line) > columns {
		// A figure that is cut would read as another, so only whole ones are kept.
		line = line[:max(strings.LastIndex(line[:columns], "  "), 0)]
	}
	fmt.Fprintf(d.w, "\r%-*s\r%s", min(d.drawn, columns)+echoColumns, "", line)
	d.drawn = len(line)
}

func (d *display) update(p bench.Progress) {
	if p.Listening != d.listening && p.Listening != "" {
		d.listening = p.Listening
		d.say("Listening on %s", p.Listening)
	}
	d.countRates(p)
	// About twenty lines a run, and no more than one a second or fewer than one a minute.
	lineEvery := min(max(p.Total/20, time.Second), time.Minute)
	switch {
	case d.columns != nil:
		d.draw(bar(p) + d.describe(p))
	case !d.brief && (p.Step != d.printed.Step || p.Elapsed/lineEvery > d.printed.Elapsed/lineEvery):
		d.printed = p
		fmt.Fprintln(d.w, d.describe(p))
	}
}

func (d *display) countRates(p bench.Progress) {
	switch span := p.Elapsed - d.counted.Elapsed; {
	case span < 0 || d.counted.Elapsed <= 0:
		// The opening snapshots came before the clock started, and belong to no rate.
		d.counted, d.rates = p, ""
	case span >= time.Second:
		perSec := func(now, before int64) string { return report.Number(float64(now-before) / span.Seconds()) }
		d.rates = "  sent " + perSec(p.Messages.Published, d.counted.Messages.Published) + "/s"
		if p.Messages.Delivered > 0 {
			d.rates += "  delivered " + perSec(p.Messages.Delivered, d.counted.Messages.Delivered) + "/s"
		}
		d.counted = p
	}
}

func (d *display) describe(p bench.Progress) string {
	if p.Elapsed <= 0 {
		return p.Step
	}
	line := fmt.Sprintf("%s %v", p.Step, p.Elapsed.Truncate(time.Second))
	if p.Total < bench.WholeRecording {
		line += fmt.Sprintf("/%v", p.Total.Round(100*time.Millisecond))
	}
	line += d.rates
	for _, percentile := range []float64{99, 50} {
		if ns, ok := p.EndToEnd.Percentile(percentile); ok {
			line += fmt.Sprintf("  p%v %s", percentile, report.Duration(ns))
		}
	}
	if ns, ok := p.SendLag.Percentile(50); ok {
		line += "  sendLag " + report.Duration(ns)
	}
	return line
}

func bar(p bench.Progress) string {
	done := int(barColumns * min(max(p.Elapsed.Seconds()/max(p.Total, 1).Seconds(), 0), 1))
	return "[" + strings.Repeat("#", done) + strings.Repeat(".", barColumns-done) + "] "
}
