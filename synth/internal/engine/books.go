package engine

import (
	"strconv"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const (
	bookBits = 8
	maxBooks = 1 << bookBits
)

// book is one of the sources that price every fixture.
type book struct {
	marginScale float32
	isSharp     bool
	reactionSec float64 // the mean time that it takes to reprice after an event
	provenance  string
	openbook.Source
}

func (b *book) marginOn(market *sport.Market) float32 {
	if b.isSharp && market.SharpMargin > 0 {
		return float32(market.SharpMargin)
	}
	return float32(market.Margin) * b.marginScale
}

// newBooks starts with a mass-market book and a sharp one. The rest cycle through a range.
func newBooks(count int) []book {
	styles := []book{
		{marginScale: 1, reactionSec: 1.2, provenance: "official"},
		{marginScale: 0.53, isSharp: true, reactionSec: 0.5, provenance: "licensed"},
		{marginScale: 1.25, reactionSec: 2.5, provenance: "observed"},
		{marginScale: 0.8, reactionSec: 0.9, provenance: "licensed"},
		{marginScale: 1.1, reactionSec: 1.8, provenance: "observed"},
	}
	books := make([]book, count)
	for i := range books {
		number := strconv.Itoa(i + 1)
		books[i] = styles[i%len(styles)]
		books[i].Source = openbook.Source{ID: "book-" + number, Name: "Book " + number, SourceType: "sportsbook"}
	}
	return books
}

func (e *Engine) sendPublisher(heartbeat time.Duration) {
	record := &openbook.Publisher{
		ID: e.router.Publisher(), Name: "tickstorm simulated feed", BaseCurrency: "GBP",
		HeartbeatMs: (heartbeat + time.Millisecond - 1).Milliseconds(),
	}
	for _, b := range e.books {
		record.Sources = append(record.Sources, b.Source)
	}
	e.push(e.router.Own(openbook.Snapshot)).document = record
}
