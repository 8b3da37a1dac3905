package engine

import (
	"strconv"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// shown is the score document as consumers hold it.
type shown struct {
	sequence   uint64 // of the latest score message
	status     sport.Status
	reason     string // the statusReason
	ownReason  string // the sport's, which a correction overwrites
	correction *bool
	current    sport.Ref
	server     sport.Ref
	clock      sport.Clock
	hasClock   bool
	segments   []sport.SegmentStatus
	downAt     []string
	scoresSum  uint64 // a checksum of the scores and their parts
	// What the clock and the scores add to the digest.
	clockCell, scoreCells uint64
}

// scoreScratch is the memory of the one score message that a step can queue.
type scoreScratch struct {
	document openbook.Score
	clock    openbook.Clock
	segments []openbook.Segment
	tallies  []openbook.Tally
	parts    []map[string]int
}

func (f *fixture) introduceScore() {
	f.shown.segments = make([]sport.SegmentStatus, len(f.wire.Segments))
	f.shown.downAt = make([]string, len(f.wire.Segments))
	f.showScore(false)
	f.introduce(openbook.ObjectScore, f.wholeScore()).record = &f.shown.sequence
}

func (f *fixture) updateScore(correction bool) {
	if patch, changed := f.showScore(correction); changed {
		f.send(scoreUpdate, patch).record = &f.shown.sequence
	}
}

// showScore brings what is shown up to the state of play, and gives the patch that does the same.
func (f *fixture) showScore(correction bool) (patch *openbook.Score, changed bool) {
	state, s := f.state, &f.shown
	patch = &f.engine.score.document
	*patch = openbook.Score{}
	differs := func(differs bool) bool {
		if differs {
			f.flush()
			changed = true
		}
		return differs
	}
	if differs(state.Status != s.status) {
		f.replaceFact("score", "", string(s.status), string(state.Status))
		s.status, patch.EventStatus = state.Status, string(state.Status)
		if s.status != sport.Scheduled {
			f.liveMargin = liveMargin
		}
	}
	if differs(state.Reason != s.ownReason) {
		s.ownReason, s.reason, patch.StatusReason = state.Reason, state.Reason, state.Reason
	}
	if differs(state.Status != sport.Scheduled && s.current != sport.Some(state.Current)) {
		s.current, patch.CurrentSegment = sport.Some(state.Current), f.wire.segmentIDs[state.Current]
	}
	if server, ok := state.Server.Get(); differs(ok && state.Server != s.server) {
		s.server, patch.Server = state.Server, f.entrants[server].ID
	}
	if differs(state.Clock != s.clock) {
		s.clock, s.hasClock = state.Clock, true
		f.replaceCells(&s.clockCell, openbook.FactCell("clock", "", strconv.Itoa(s.clock.ElapsedSec)))
		patch.Clock = f.clockDocument()
	}
	newSegments := false
	for segment, status := range state.Segments {
		if differs(status != s.segments[segment]) {
			f.showSegment(segment, status)
			newSegments = true
		}
	}
	if newSegments {
		patch.Segments = f.segmentsDocument()
	}
	if sum := checksum(state.Scores); differs(sum != s.scoresSum) {
		s.scoresSum, patch.Scores = sum, f.talliesDocument()
		var cells uint64
		for _, tally := range *patch.Scores {
			cells += openbook.FactCell(tally.Unit, tally.Participant, strconv.Itoa(tally.Total))
		}
		f.replaceCells(&s.scoreCells, cells)
	}
	// A patch keeps what it does not mention, so the message after a correction says that it is not one.
	if differs(correction) {
		s.reason, patch.StatusReason = "correction", "correction"
		s.correction, patch.Correction = new(true), new(true)
	} else if changed && s.correction != nil && *s.correction {
		s.correction, patch.Correction = new(false), new(false)
	}
	return patch, changed
}

func (f *fixture) showSegment(segment int, status sport.SegmentStatus) {
	was := ""
	if shown := f.shown.segments[segment]; shown != sport.Unlisted {
		was = shown.String()
	} else {
		f.listMarkets(segment)
	}
	f.replaceFact("segment", f.wire.segmentIDs[segment], was, status.String())
	// A segment that was down before the feed began has no time on record.
	if f.shown.segments[segment] = status; status == sport.Down && !f.engine.opening {
		f.shown.downAt[segment] = f.engine.date(f.engine.nowUs)
	}
}

// replaceFact changes a fact in the digest. One that was empty was not there.
func (f *fixture) replaceFact(kind, subject, was, now string) {
	if was != "" {
		f.digest -= openbook.FactCell(kind, subject, was)
	}
	f.digest += openbook.FactCell(kind, subject, now)
}

func (f *fixture) replaceCells(held *uint64, cells uint64) {
	f.digest += cells - *held
	*held = cells
}

func checksum(scores []sport.Score) (sum uint64) {
	add := func(value int) { sum = (sum + uint64(value) + 1<<32) * 0x9e3779b97f4a7c15 }
	for i := range scores {
		add(scores[i].Total)
		for _, part := range scores[i].BySegment {
			add(part.Total)
		}
	}
	return sum
}

// wholeScore is the document that consumers hold.
func (f *fixture) wholeScore() *openbook.Score {
	s, score := &f.shown, &f.engine.score.document
	*score = openbook.Score{
		Fixture: f.id, EventStatus: string(s.status), StatusReason: s.reason, Correction: s.correction,
		Segments: f.segmentsDocument(), Scores: f.talliesDocument(),
	}
	if current, ok := s.current.Get(); ok {
		score.CurrentSegment = f.wire.segmentIDs[current]
	}
	if server, ok := s.server.Get(); ok {
		score.Server = f.entrants[server].ID
	}
	if s.hasClock {
		score.Clock = f.clockDocument()
	}
	return score
}

func (f *fixture) clockDocument() *openbook.Clock {
	clock := &f.engine.score.clock
	*clock = openbook.Clock{Elapsed: f.shown.clock.ElapsedSec, Running: f.shown.clock.Running}
	return clock
}

func (f *fixture) segmentsDocument() []openbook.Segment {
	scratch := &f.engine.score
	scratch.segments = scratch.segments[:0]
	for segment, status := range f.shown.segments {
		if status != sport.Unlisted {
			scratch.segments = append(scratch.segments,
				openbook.Segment{Segment: f.wire.segmentIDs[segment], Status: status.String(), DownAt: f.shown.downAt[segment]})
		}
	}
	return scratch.segments
}

func (f *fixture) talliesDocument() *[]openbook.Tally {
	scratch := &f.engine.score
	if scratch.tallies == nil {
		scratch.tallies = []openbook.Tally{}
	}
	scratch.tallies = scratch.tallies[:0]
	for i, score := range f.state.Scores {
		if i == len(scratch.parts) {
			scratch.parts = append(scratch.parts, map[string]int{})
		}
		parts := scratch.parts[i]
		clear(parts)
		for _, part := range score.BySegment {
			parts[f.wire.segmentIDs[part.Segment]] = part.Total
		}
		scratch.tallies = append(scratch.tallies,
			openbook.Tally{Participant: f.entrants[score.Participant].ID, Unit: score.Unit, Total: score.Total, BySegment: parts})
	}
	return &scratch.tallies
}
