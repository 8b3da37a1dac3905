package engine

import (
	"github.com/tickstorm/tickstorm/synth/internal/source"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// react is a bookmaker catching up with play: it grades what is finished and, unless betting is
// stopped, opens and closes lines and reprices its whole board.
func (f *fixture) react(bookmaker int) {
	f.settle(bookmaker)
	if f.isSuspended {
		return
	}
	if f.duties[bookmaker].lines {
		f.followLines(bookmaker)
	}
	f.sweep(bookmaker)
}

// followLines creates the markets that a bookmaker lacks, and closes those no longer wanted.
func (f *fixture) followLines(bookmaker int) {
	unfinished := false
	for i := range f.offers {
		switch q := f.quote(i, bookmaker); {
		case q.isWanted && q.status() == absent && f.isOffered(q.family()):
			f.createMarket(q)
			unfinished = unfinished || q.status() == absent
		case !q.isWanted && q.status().isTrading():
			f.updateStatus(q, closed)
		}
	}
	f.duties[bookmaker].lines = unfinished
}

// createMarket prices a new market and sends it, unless it is already decided.
func (f *fixture) createMarket(q quote) {
	digest := f.digest
	_, priced := f.reprice(q, 0, len(q.rows))
	f.digest = digest
	if !priced {
		return
	}
	f.flush()
	for i := range q.cells() {
		q.cells()[i] &^= unsent
	}
	if *q.head() = cell(open); f.isSuspended {
		*q.head() = cell(suspended)
	}
	f.digest += f.wholeCell(q)
	f.introduce(openbook.ObjectMarket, f.marketDocument(q)).record = &f.createdBy[f.number(q)]
}

func (f *fixture) updateStatus(q quote, to status) *queued {
	f.flush()
	f.setStatus(q, to)
	return f.send(marketUpdate, &openbook.Market{MarketID: q.market().id, Status: statusNames[to]})
}

// sweep reprices a bookmaker's board as one tick. It opens what has a price and closes what is decided.
func (f *fixture) sweep(bookmaker int) {
	anyMoved, anyStatus := false, false
	for i := range f.offers {
		if !f.offers[i].isWanted {
			continue
		}
		q := f.quote(i, bookmaker)
		was := q.status()
		if !was.isTrading() && was != closed {
			continue
		}
		moved, priced := f.reprice(q, 0, len(q.rows))
		now := closed
		if priced {
			now = open
		}
		if now != was {
			f.holdStatus(q, now)
			anyStatus = true
		} else if moved {
			f.hold(q)
			anyMoved = true
		}
	}
	if anyStatus {
		f.flushTick()
	} else if anyMoved {
		f.countTick()
	}
}

// stop moves the trading markets of the chosen families to a status at once, in a message of its
// own from each bookmaker.
func (f *fixture) stop(to status, chosen func(*family) bool) {
	for bookmaker := range f.engine.bookmakers {
		stopped := false
		for i := range f.offers {
			if q := f.quote(i, bookmaker); q.status().isTrading() && q.status() != to && chosen(q.family()) {
				f.flush()
				f.holdStatus(q, to)
				stopped = true
			}
		}
		if stopped {
			f.flushTick()
		}
	}
}

// void cancels the bets on a market, citing the message that introduced it.
func (f *fixture) void(q quote, reason string) {
	message := f.updateStatus(q, void)
	message.Notes, message.cite = &source.Notes{MsgType: "cancel", Reason: reason}, &f.createdBy[f.number(q)]
}

// retractMarket has a bookmaker void one of its side markets as a pricing error, and delete it.
func (f *fixture) retractMarket() {
	if len(f.offers) == 0 {
		return
	}
	q := f.quote(f.random.IntN(len(f.offers)), f.random.IntN(len(f.engine.bookmakers)))
	if q.family().isMain || !q.status().isTrading() {
		return
	}
	f.void(q, "palpable error")
	f.digest -= f.wholeCell(q)
	*q.head() = cell(deleted)
	f.send(marketDelete, &openbook.Market{MarketID: q.market().id})
}
