package engine

import (
	"strconv"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const (
	bookmakerBits = 8
	maxBookmakers = 1 << bookmakerBits
)

// bookmaker is one of the sources that price every fixture.
type bookmaker struct {
	marginScale float32
	isSharp     bool
	reactionSec float64 // the mean time that it takes to reprice after an event
	provenance  string
	openbook.Source
}

func (b *bookmaker) marginOn(market *sport.Market) float32 {
	if b.isSharp && market.SharpMargin > 0 {
		return float32(market.SharpMargin)
	}
	return float32(market.Margin) * b.marginScale
}

// newBookmakers starts with a mass-market bookmaker and a sharp one. The rest cycle through a range.
func newBookmakers(count int) []bookmaker {
	styles := []bookmaker{
		{marginScale: 1, reactionSec: 1.2, provenance: "official"},
		{marginScale: 0.53, isSharp: true, reactionSec: 0.5, provenance: "licensed"},
		{marginScale: 1.25, reactionSec: 2.5, provenance: "observed"},
		{marginScale: 0.8, reactionSec: 0.9, provenance: "licensed"},
		{marginScale: 1.1, reactionSec: 1.8, provenance: "observed"},
	}
	bookmakers := make([]bookmaker, count)
	for i := range bookmakers {
		number := strconv.Itoa(i + 1)
		bookmakers[i] = styles[i%len(styles)]
		bookmakers[i].Source = openbook.Source{ID: "book-" + number, Name: "Book " + number, SourceType: "sportsbook"}
	}
	return bookmakers
}

func (e *Engine) sendPublisher(heartbeat time.Duration) {
	record := &openbook.Publisher{
		ID: e.router.Publisher(), Name: "tickstorm simulated feed", BaseCurrency: "GBP",
		HeartbeatMs: (heartbeat + time.Millisecond - 1).Milliseconds(),
	}
	for _, b := range e.bookmakers {
		record.Sources = append(record.Sources, b.Source)
	}
	e.push(e.router.Own(openbook.Snapshot)).document = record
}
