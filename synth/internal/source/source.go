// Package source is the seam between a feed and where its messages come from: the simulator or a
// recording. A source says what happens and when, in match time. The feed adds due times,
// sequences, counters, heartbeats and the envelope.
package source

import "io"

// Source makes one publisher's messages, in order. The first should be the publisher's record.
type Source interface {
	// Next moves to the next item, which is valid until the following call. Opening items come
	// first. It returns nil and true if the next item is at or after untilSec, and nil and false
	// if there is none. Either way the feed then calls Finish.
	Next(untilSec float64) (item *Item, more bool)
	// Finish makes Next return, whatever untilSec is, only what leaves consumers consistent:
	// items already under way, then one with Last for each fixture that has not had it.
	Finish()

	// AppendChanges appends the current item's changes as JSON.
	AppendChanges(dst []byte) []byte
	// Changes gives the same as a value to marshal, such as a json.RawMessage. It must marshal
	// without error.
	Changes() any

	// Proves reports whether fixtures carry digests.
	Proves() bool
	// Forced counts the scripted incidents of a kind that have happened so far.
	Forced(kind string) int
	// Err says why the source ended early.
	Err() error
	// WriteBook writes an openbook.FinalState line for each live fixture.
	WriteBook(w io.Writer) error
}

// Item is a message without its envelope.
type Item struct {
	Route *Route
	// Sequence is set by the feed before it next calls the source, which can then cite it in
	// references and basedOn.
	Sequence uint64

	AtSec  float64 // match time, from 0; it never falls
	AgeSec float64 // match time since the oldest tick folded into the item
	Ticks  int
	Digest uint64

	Opening   bool
	Conflated bool
	HasDigest bool
	Last      bool // the fixture's last message

	Incident string
	Notes    *Notes
}

// Notes are the envelope's members that few messages have.
type Notes struct {
	MsgType    string
	Reason     string
	References []uint64
	// Extra is written as it is after changes: JSON members, each with a comma before it.
	Extra []byte
}

// FeedOf holds package synth's function that makes a Feed of any Source, so that package replay can
// call it without users seeing it. It has no type here because synth imports this package.
var FeedOf any
