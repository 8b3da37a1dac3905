package feedcheck

import (
	"math"
	"slices"
	"strings"
	"time"
)

// Pace describes how the price messages of one market are spread in time.
type Pace struct {
	PerSecond float64
	GapCV     float64 // the gaps' standard deviation over their mean: 1 for a Poisson stream
	Fano      float64 // the variance over the mean of the counts in fanoWindow: also 1
	Outcomes  float64 // prices moved, a message
}

const (
	fanoWindow = 10 * time.Second
	rushWindow = 10 * time.Minute
)

// mainHistory is the life of a fixture's main market.
type mainHistory struct {
	market           *market
	listedAt, liveAt time.Time
	openAt, shutAt   time.Time     // when it last opened, and last stopped being open
	openInPlay       time.Duration // up to shutAt
	moves            []move
}

type move struct {
	at     time.Time
	prices int
}

// Figures describes a sport's main markets: medians over the fixtures seen from before the start
// to the end.
type Figures struct {
	Fixtures  int
	Pre, Live Pace    // the ten minutes before the start, and from there until betting ends
	Uptime    float64 // the share of live time that the market is open
}

// Figures reports on a sport, by its name on the wire.
func (c *Checker) Figures(sport string) Figures {
	var pre, live []Pace
	var uptimes []float64
	for _, h := range c.finished[sport] {
		pre = append(pre, h.pace(h.liveAt.Add(-min(rushWindow, h.liveAt.Sub(h.listedAt))), h.liveAt))
		live = append(live, h.pace(h.liveAt, h.shutAt))
		uptimes = append(uptimes, h.openInPlay.Seconds()/h.shutAt.Sub(h.liveAt).Seconds())
	}
	return Figures{len(live), medianPace(pre), medianPace(live), median(uptimes)}
}

// followMain notes a change of status, and how many prices moved, if the market is the main one.
func (c *Checker) followMain(f *fixture, m *market, prices int) {
	h := &f.main
	if h.market == nil && m.isMain() && f.score.EventStatus == "scheduled" {
		h.market, h.listedAt = m, c.now()
	}
	if h.market != m {
		return
	}
	now, wasOpen := c.now(), h.openAt.After(h.shutAt)
	if prices > 0 {
		h.moves = append(h.moves, move{now, prices})
	}
	switch isOpen := m.Status == "open"; {
	case isOpen && !wasOpen:
		h.openAt = now
	case !isOpen && wasOpen:
		if h.shutAt = now; !h.liveAt.IsZero() {
			h.openInPlay += min(now.Sub(h.openAt), now.Sub(h.liveAt))
		}
	}
}

func (c *Checker) now() time.Time {
	at, err := time.Parse(time.RFC3339Nano, c.current.DatePublished)
	if err != nil {
		c.fail(Schema, "%v", err)
	}
	return at
}

// isMain picks the winner of the whole contest. The first source to list it is the one followed.
func (id marketID) isMain() bool {
	return id.kind() == "outright-winner" || id.kind() == "moneyline" && strings.HasSuffix(id.Segment, ":full-time")
}

func (h *mainHistory) pace(from, to time.Time) Pace {
	var gaps, prices []float64
	var last time.Time
	counts := make([]float64, to.Sub(from)/fanoWindow)
	for _, m := range h.moves {
		if m.at.Before(from) || !m.at.Before(to) {
			continue
		}
		if prices = append(prices, float64(m.prices)); !last.IsZero() {
			gaps = append(gaps, m.at.Sub(last).Seconds())
		}
		last = m.at
		if window := int(m.at.Sub(from) / fanoWindow); window < len(counts) {
			counts[window]++
		}
	}
	gap, gapVariance := meanAndVariance(gaps)
	count, countVariance := meanAndVariance(counts)
	outcomes, _ := meanAndVariance(prices)
	return Pace{float64(len(prices)) / to.Sub(from).Seconds(), math.Sqrt(gapVariance) / gap, countVariance / count, outcomes}
}

func meanAndVariance(values []float64) (mean, variance float64) {
	for _, value := range values {
		mean += value / float64(len(values))
	}
	for _, value := range values {
		variance += (value - mean) * (value - mean) / float64(len(values))
	}
	return mean, variance
}

func medianPace(all []Pace) Pace {
	var rates, cvs, fanos, outcomes []float64
	for _, p := range all {
		rates, cvs, fanos, outcomes = append(rates, p.PerSecond), append(cvs, p.GapCV), append(fanos, p.Fano), append(outcomes, p.Outcomes)
	}
	return Pace{median(rates), median(cvs), median(fanos), median(outcomes)}
}

func median(values []float64) float64 {
	values = slices.DeleteFunc(values, math.IsNaN)
	if slices.Sort(values); len(values) == 0 {
		return math.NaN()
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
