package engine

// prefetch reads what the ticks of a batch of turns will touch. A tick follows a chain of five
// pointers into memory that, with thousands of fixtures, is in no cache, and would wait for each in
// turn. Following one link of every chain at a time lets the waits overlap.
func (e *Engine) prefetch(batch []turn) {
	var ticking [largestBatch]struct {
		f *fixture
		o *offer
	}
	var sum, count int
	for _, t := range batch {
		f := e.fixtures[t.index()]
		sum += int(f.digest) + int(f.ticks) + len(f.cells) + cap(f.pending) + len(f.oddsRoute.Key) + len(f.oddsRoute.Tail)
		ticking[count].f = f
		if f.tickUs != neverUs {
			count++
		}
	}
	ticks := ticking[:count]
	for i := range ticks {
		f := ticks[i].f
		ticks[i].o = &f.offers[f.tickOffer()]
		sum += int(f.oddsRoute.Tail[0]) + int(f.oddsRoute.Topic[0])
	}
	for _, t := range ticks {
		sum += len(t.o.rows) + int(t.o.firstCell)
	}
	for _, t := range ticks {
		bookmaker := t.f.tickBookmaker()
		market, row := &t.o.markets[bookmaker], &t.o.rows[t.f.tickRow(t.o)]
		sum += int(t.f.cells[t.o.firstCell]+t.f.cells[t.o.header(bookmaker)]) + int(market.key) + int(market.line) + len(row.head)
	}
	for _, t := range ticks {
		head := t.o.markets[t.f.tickBookmaker()].head
		sum += int(head[0]) + int(head[len(head)/2]) + int(head[len(head)-1]) + int(t.o.rows[t.f.tickRow(t.o)].head[0])
	}
	e.prefetched = sum
}
