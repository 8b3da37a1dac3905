package engine

// Every odds change goes through here. A changed quote is held, by identity, with its unsent rows
// marked; a flush sends their latest values as one message.

// hold notes that a quote has something unsent.
func (f *fixture) hold(q quote) {
	if *q.head()&listed == 0 {
		*q.head() |= listed
		f.pending = append(f.pending, q.ref)
	}
}

// holdStatus changes a quote's status in the next odds change, which must not be delayed.
func (f *fixture) holdStatus(q quote, to status) {
	f.setStatus(q, to)
	*q.head() |= unsent
	f.hold(q)
}

// countTick ends a tick. The first of a window sets the window's end.
func (f *fixture) countTick() {
	f.ticks++
	if e := f.engine; e.conflateUs == 0 {
		f.flush()
	} else if f.ticks == 1 {
		f.flushUs = e.nowUs + e.conflateUs
	}
}

// flushTick ends a tick that changed a status, and sends it at once.
func (f *fixture) flushTick() {
	f.ticks++
	f.flush()
}

// flush sends the ticks that are held, if any. It must come before any change of state other than
// a tick, or the message's digest would run ahead of it.
func (f *fixture) flush() {
	if f.ticks == 0 {
		return
	}
	e := f.engine
	message := f.push(&f.oddsRoute)
	message.Ticks, message.Conflated, message.first = int(f.ticks), f.ticks > 1, len(e.entries)
	if f.flushUs != neverUs {
		message.AgeSec = seconds(e.nowUs - (f.flushUs - e.conflateUs))
	}
	for _, ref := range f.pending {
		q := f.quote(ref.offerIndex(), ref.bookmaker())
		first, cells := len(e.prices), q.cells()[1:]
		for i, c := range cells {
			if c&unsent != 0 {
				cells[i] = c &^ unsent
				e.prices = append(e.prices, price{&q.rows[i].rowWire, c.rung()})
			}
		}
		if len(e.prices) == first {
			// The standard wants an outcome in every entry, so a change of status repeats one.
			e.prices = append(e.prices, price{&q.rows[0].rowWire, cells[0].rung()})
		}
		changed := absent
		if *q.head()&unsent != 0 {
			changed = q.status()
		}
		*q.head() &^= unsent | listed
		e.entries = append(e.entries, entry{q.market(), int32(first), int32(len(e.prices)), changed})
	}
	message.end = len(e.entries)
	f.pending, f.ticks, f.flushUs = f.pending[:0], 0, neverUs
}
