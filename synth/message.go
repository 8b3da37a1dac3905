// Package synth makes OpenBook feeds. A feed is a pure function of its scenario and seed: the
// package opens no file or socket and reads no clock.
package synth

import (
	"time"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Phase is the part of a run that a message belongs to.
type Phase uint8

// The phases, in order.
const (
	Opening Phase = iota // the publisher record, reference data and snapshots: sent before the clock starts
	Live                 // due at Message.Due
	Closing              // the flush of conflation, then a last digest for each live fixture
)

// Message describes the message that a Feed is about to encode. It is valid until the feed's
// next call of Next. The bytes of Topic and Key never change, so they can be kept.
type Message struct {
	Phase Phase
	// Due is the run time, from the start of the warm-up, at which a Live message is due. It
	// never falls, and is 0 in an unpaced feed.
	Due      time.Duration
	Topic    []byte
	Key      []byte // what must stay in order: the fixture's id, or else the publisher's
	Object   openbook.Object
	Action   openbook.Action
	Sequence uint64
	// Slot is the place that the fixture holds among the scenario's live ones, and -1 outside a
	// fixture's topics. Slot 0 is the most popular. Slot s belongs to publisher s % Publishers.
	Slot     int
	Ticks    int    // price ticks folded into the message
	Last     bool   // the fixture's last message, with its digest
	Incident string // what this message reports that a chart should mark, such as "goal"
	// SentOffset is where the digits of x_sent start, counted from the start of the payload.
	// Append sets it when the feed has a run id.
	SentOffset int
}

// Options is what a feed needs besides its scenario.
type Options struct {
	RunID       string // empty leaves x_run and x_sent out
	PublisherID string // "{n}" stands for the publisher's number from 1; default "tickstorm-{n}"
	Codec       Codec
	// SequenceBase is the number before the first message's sequence.
	SequenceBase uint64
	// Start is the time that documents give to match time 0, as in startDate. The zero value is
	// a fixed date, which keeps the feed byte-stable.
	Start time.Time
}

// Codec chooses how messages are encoded and decoded.
type Codec string

// The codecs.
const (
	Fragments Codec = ""       // append cached fragments; scan in place
	Sonic     Codec = "sonic"  // marshal and unmarshal structs with sonic
	Stdlib    Codec = "stdlib" // the same with encoding/json
)
