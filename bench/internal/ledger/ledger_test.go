package ledger

import "testing"

func TestArrivalsAndTheAccountThatTheyLeave(t *testing.T) {
	l, s := New(1), &Stream{Gapless: true}
	l.JoinAt(map[int]uint64{0: 10})
	message := func(counter uint64) *Message { return &Message{Counter: counter, Sequence: 10 + counter} }
	arrive := func(m *Message, want Arrival) {
		t.Helper()
		got := l.Classify(s, m)
		if got != want {
			t.Errorf("%+v is %+v, want %+v", m, got, want)
		}
		if got.Kind == InOrder || got.Kind == Reordered {
			l.Deliver(s, m, got)
		}
		if got == (Arrival{}) {
			l.Apply(s, m)
		}
	}
	arrive(&Message{Counter: 1, Sequence: 10}, Arrival{Kind: BeforeJoining})
	arrive(message(1), Arrival{})
	arrive(message(1), Arrival{Kind: Duplicate})
	outOfTurn, _ := l.Fetch(s, message(3))
	if got := l.Classify(s, message(4)); !got.AfterGap || outOfTurn {
		t.Errorf("the gap before 4 went unseen, or was mended out of turn: %+v", got)
	}
	for _, counter := range []uint64{2, 3} {
		if needed, _ := l.Fetch(s, message(counter)); needed {
			l.Apply(s, message(counter))
		}
	}
	arrive(message(4), Arrival{})
	arrive(message(2), Arrival{Kind: Reordered, Fetched: true})
	// Of five messages, the third was only fetched and the fifth never came.
	if got := l.Settle(5); got.Lost != 2 || got.Recovered != 1 || s.Skipped {
		t.Errorf("%+v, skipped: %v", got, s.Skipped)
	}
}
