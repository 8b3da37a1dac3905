package ledger

// JoinAt starts a late joiner's account after the given sequence of each publisher.
func (l *Ledger) JoinAt(sequences map[int]uint64) {
	for publisher := range l.positions {
		l.positions[publisher].joinedAt = sequences[publisher]
	}
}

// Newest is the newest message applied from a publisher.
func (l *Ledger) Newest(publisher int) Message { return l.positions[publisher].newest }

// Confirmed is the sequence up to which the pull side has supplied everything from a publisher.
func (l *Ledger) Confirmed(publisher int) uint64 { return l.positions[publisher].confirmed }

// Fetch reports whether a message from the pull side is the next that its stream needs, and if so
// records it. It is also expected, unless it is from before the subscriber joined. A stream with an older gap is repaired from further back when its next message comes.
func (l *Ledger) Fetch(s *Stream, m *Message) (needed, expected bool) {
	at := &l.positions[m.Publisher]
	if m.Counter <= s.Applied.Counter || m.Sequence <= at.snapshot || s.Gapless && m.Counter != s.Applied.Counter+1 {
		return false, false
	}
	if s.fetched, expected = m.Counter, m.Sequence > at.joinedAt; expected {
		l.fetched++
	}
	return true, expected
}

// Confirm records that the pull side has supplied everything between two sequences.
func (l *Ledger) Confirm(publisher int, after, through uint64) {
	if at := &l.positions[publisher]; after <= at.confirmed {
		at.confirmed = max(at.confirmed, through)
	}
}

// Rebuild moves a stream to where a snapshot of it stands.
func (s *Stream) Rebuild(m *Message) { s.Applied, s.fetched, s.Skipped = *m, m.Counter, false }

// EndSnapshot records that a snapshot has covered a publisher's messages up to a sequence.
func (l *Ledger) EndSnapshot(publisher int, through uint64) {
	at := &l.positions[publisher]
	l.usedSnapshot, at.snapshot, at.confirmed, at.newest.Sequence = true, through, through, through
}

// UsedSnapshot reports whether a snapshot stands in for some messages, without naming them.
func (l *Ledger) UsedSnapshot() bool { return l.usedSnapshot }

// OnlyFetched counts the messages that came from the pull side and not from the broker.
func (l *Ledger) OnlyFetched() int64 { return l.fetched }

// HasConfirmed reports whether the pull side has supplied everything up to each publisher's sequence.
func (l *Ledger) HasConfirmed(sequences map[int]uint64) bool {
	for publisher, at := range l.positions {
		if at.confirmed < sequences[publisher] {
			return false
		}
	}
	return true
}
