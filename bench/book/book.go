// Package book is the consumer's side of an OpenBook feed: it applies messages and holds what they
// add up to.
//
// An odds/change lists only what moved, so its markets and outcomes are merged by identity.
// Everything else follows RFC 7386. Markets keep the members that the standard defines; other
// documents keep all of theirs.
//
// Book is the simple way in. Decoder and State let a caller route, drop or time messages between
// reading the envelope and applying it.
package book

import (
	"cmp"
	"slices"

	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Book is the state of any number of publishers' feeds. One goroutine at a time may use it.
type Book struct {
	decoder *Decoder
	streams map[uint64]*Stream
}

// Stream is one fixture, or a publisher's entities, or its own record.
type Stream struct {
	Scope     openbook.Scope
	Publisher string
	Sport     string // a fixture's
	Fixture   string // a fixture's id
	Counter   uint64 // the latest x_n
	Ended     bool   // the latest message had x_last
	State
	frozen bool
}

// Freeze stops the stream from changing, so that any goroutine can read it. The book carries on
// with a copy, which it makes only when it has a message to apply.
func (s *Stream) Freeze() {
	if !s.frozen {
		s.Digest() // fills in what it would otherwise write later
		s.frozen = true
	}
}

// New makes an empty book.
func New() *Book {
	return &Book{decoder: NewDecoder(synth.Fragments), streams: map[uint64]*Stream{}}
}

// Apply applies one message, and keeps none of its bytes. The caller drops duplicates and keeps each
// fixture's messages in order. After an error the book is as it was.
func (b *Book) Apply(payload []byte) error {
	header, err := b.decoder.Decode(payload)
	if err != nil {
		return err
	}
	stream, known := b.streams[header.Stream]
	if !known {
		stream = &Stream{Scope: header.Object.Scope(), Publisher: string(header.Publisher)}
		if stream.Scope == openbook.FixtureScope {
			stream.Sport, stream.Fixture = string(header.Sport), string(header.ID)
		}
	} else if stream.frozen {
		stream = new(*stream)
		stream.frozen = false
		stream.unshare()
		b.streams[header.Stream] = stream
	}
	if err := b.decoder.Apply(&stream.State); err != nil {
		return err
	}
	stream.Counter, stream.Ended = max(stream.Counter, header.Counter), header.Last
	if stream.deleted {
		delete(b.streams, header.Stream)
	} else if !known && !header.isControl() {
		b.streams[header.Stream] = stream
	}
	return nil
}

// Fixture gives a fixture's stream, which later messages change, or nil if the book has none.
func (b *Book) Fixture(publisher, id string) *Stream { return b.streams[FixtureStream(publisher, id)] }

// Streams lists each publisher's record, then its entities, then its fixtures by id.
func (b *Book) Streams() []*Stream {
	streams := make([]*Stream, 0, len(b.streams))
	for _, stream := range b.streams {
		streams = append(streams, stream)
	}
	slices.SortFunc(streams, func(a, b *Stream) int {
		return cmp.Or(cmp.Compare(a.Publisher, b.Publisher), cmp.Compare(b.Scope, a.Scope), cmp.Compare(a.Fixture, b.Fixture))
	})
	return streams
}
