package sport

// State is what a match shows. The sport changes it in Play and Force; the engine only reads it,
// and publishes what has changed.
type State struct {
	// Entrants is the number of participants, which never changes. Elsewhere a participant is an
	// index below it.
	Entrants int
	// Stalls gives each participant's gate, from 1, in a race. It never changes.
	Stalls []int
	// Toss is nil until a toss has been made.
	Toss *Toss

	Status Status
	Reason string // the standard's statusReason, such as "retirement", or empty; never cleared
	// Segments has a status for each of Sport.Segments. When the match ends, each must be Down
	// or Unlisted.
	Segments []SegmentStatus
	Current  int // the segment in play, or last played; ignored while Scheduled
	// Clock is left off the wire until it first differs from its zero value. Every change of it
	// is a message, so move it on at events, not every second.
	Clock Clock
	// Scores has a row for each participant and unit. Rows may be appended, never removed.
	Scores []Score
	Server Ref // the participant serving
	Winner Ref // set when a match of a Series sport ends

	// Suspended stops betting on the whole board. Lines do not move, and decided markets do not
	// close, until it is lifted, so a score can be given and taken back under it.
	Suspended bool
	// Activity is how many times a second, on average, a source re-quotes a market of Weight 1
	// between events. Nearly every re-quote moves a price. It may be 0.
	Activity float64
	// Burstiness, from -1 to 1, splits Activity into quiet and busy spells. At 0 re-quotes are a
	// Poisson stream; at 1 a third of the time has all of them; at -1 they are evenly spaced.
	Burstiness float64
}

// End ends the match and puts every listed segment Down.
func (s *State) End() {
	s.Status, s.Suspended, s.Activity = Ended, false, 0
	for segment, status := range s.Segments {
		if status != Unlisted {
			s.Segments[segment] = Down
		}
	}
}

// Status is a match's eventStatus.
type Status string

// The statuses that a match goes through. Breaks in play are shown by segments, not by status.
const (
	Scheduled Status = "scheduled"
	Live      Status = "live"
	Ended     Status = "ended"
)

// SegmentStatus is how far a segment has got. Its markets are offered while it is Pending,
// Playing or Paused, and are closed and graded when it goes Down, which is final.
type SegmentStatus uint8

// The segment statuses.
const (
	Unlisted SegmentStatus = iota // not on the wire yet; a listed segment never returns to this
	Pending
	Playing
	Paused
	Down
)

// String spells the status as the wire does.
func (s SegmentStatus) String() string {
	return [...]string{"unlisted", "pending", "live", "paused", "down"}[s]
}

// Clock is the game clock, in whole seconds within the current segment.
type Clock struct {
	ElapsedSec int
	Running    bool
}

// Score is one participant's count in one unit.
type Score struct {
	Participant int
	Unit        string // the standard's scoreUnit: "goals", "position"
	Total       int
	BySegment   []Part
}

// Part is the share of a score made in one segment.
type Part struct {
	Segment int
	Total   int
}

// Add adds to the total, and to the part of each segment given, which it lists if need be.
func (s *Score) Add(amount int, segments ...int) {
	s.Total += amount
	for _, segment := range segments {
		s.part(segment).Total += amount
	}
}

// In is the score made in a segment.
func (s *Score) In(segment int) int {
	for _, part := range s.BySegment {
		if part.Segment == segment {
			return part.Total
		}
	}
	return 0
}

func (s *Score) part(segment int) *Part {
	for i := range s.BySegment {
		if s.BySegment[i].Segment == segment {
			return &s.BySegment[i]
		}
	}
	s.BySegment = append(s.BySegment, Part{Segment: segment})
	return &s.BySegment[len(s.BySegment)-1]
}

// Toss is the result of a cricket toss.
type Toss struct {
	Winner  int
	Elected string // "bat" or "bowl"
}

// Ref is an optional index or count. Its zero value is none.
type Ref int

// Some makes a Ref.
func Some(value int) Ref { return Ref(value + 1) }

// Get returns the value, and whether there is one.
func (r Ref) Get() (int, bool) { return int(r) - 1, r != 0 }
