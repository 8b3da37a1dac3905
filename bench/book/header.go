package book

import (
	"errors"
	"fmt"
	"math/bits"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tickstorm/tickstorm/synth/openbook"
	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// Header is a message's envelope, with the x_ fields that tickstorm adds. Its bytes are read-only.
type Header struct {
	Run, Publisher, Sport, ID []byte
	Object                    openbook.Object
	Action                    openbook.Action
	// Stream names the State that the message belongs to: its fixture's, or its publisher's
	// entities, or its publisher's own record.
	Stream       uint64
	PublisherKey uint64 // openbook.Hash of Publisher
	Sequence     uint64
	Counter      uint64 // x_n, or 0
	DueUnixNs    int64  // datePublished
	SentNs       int64  // x_sent, or -1
	WaitNs       int64  // the part of SentNs that x_seal puts down to the broker, or 0
	AgeNs        int64  // x_age, or 0
	Digest       uint64 // x_sum, if HasDigest
	HasDigest    bool
	Last         bool // x_last
	Conflated    bool
}

// Topic spells the topic that the message belongs on.
func (h *Header) Topic() string {
	return openbook.Topic{Publisher: string(h.Publisher), Sport: string(h.Sport), ID: string(h.ID), Object: h.Object, Action: h.Action}.String()
}

// FixtureStream gives the Header.Stream of a fixture's messages.
func FixtureStream(publisher, fixture string) uint64 {
	return streamKey(openbook.Hash(publisher), openbook.FixtureScope, []byte(fixture))
}

func streamKey(publisherKey uint64, scope openbook.Scope, id []byte) uint64 {
	if scope == openbook.FixtureScope {
		return xxh3.Hash(id) ^ bits.RotateLeft64(publisherKey, 1)
	}
	return bits.RotateLeft64(publisherKey, 16*int(scope))
}

func (h *Header) isControl() bool {
	return h.Action == openbook.Heartbeat || h.Action == openbook.SnapshotComplete
}

func (h *Header) isWhole() bool {
	return h.Action == openbook.Snapshot || h.Action == openbook.Create
}

// members is a set of an envelope's members.
type members uint16

const (
	hasVersion members = 1 << iota
	hasSequence
	hasDate
	hasPublisher
	hasObject
	hasAction
	hasSport
	hasChanges
	hasID
	hasRun
	hasSent
	hasCounter
	hasAge
	hasDigest
	hasLast
	hasConflated

	required = hasID - 1
)

var requiredNames = [...]string{"openbookVersion", "sequence", "datePublished", "publisher", "object", "action", "sport", "changes"}

// envelope is a Header on its way to being read.
type envelope struct {
	Header
	seen  members
	scope openbook.Scope
}

// complete checks that nothing is missing, and names the stream.
func (e *envelope) complete() error {
	if missing := required &^ e.seen; missing != 0 {
		return fmt.Errorf("the envelope has no %s", requiredNames[bits.TrailingZeros16(uint16(missing))])
	}
	if len(e.ID) == 0 && e.scope != openbook.PublisherScope && !e.isControl() {
		return errors.New("the envelope has no id")
	}
	e.Stream = streamKey(e.PublisherKey, e.scope, e.ID)
	return nil
}

// readMembers reads an envelope's members up to its end, from the start of one. It returns true
// instead, at the start of changes, if everything that routes the message came first.
func (d *Decoder) readMembers(c *scan.Cursor) (stopped bool) {
	e := &d.envelope
	for more := true; more; more = c.Next('}') {
		start, member := c.At, members(0)
		switch string(c.Name()) {
		case "openbookVersion":
			member = hasVersion.unlessEmpty(c.Text())
		case "sequence":
			member, e.Sequence = hasSequence, c.Uint()
		case "datePublished":
			member, e.DueUnixNs = hasDate, readTime(c)
		case "publisher":
			e.Publisher = c.Text()
			member, e.PublisherKey = hasPublisher.unlessEmpty(e.Publisher), xxh3.Hash(e.Publisher)
		case "object":
			text := c.Text()
			member, e.Object = hasObject.unlessEmpty(text), openbook.Object(d.shared.word(text).text)
			e.scope = e.Object.Scope()
		case "action":
			text := c.Text()
			member, e.Action = hasAction.unlessEmpty(text), openbook.Action(d.shared.word(text).text)
		case "sport":
			e.Sport = c.Text()
			member = hasSport.unlessEmpty(e.Sport)
		case "id":
			member, e.ID = hasID, c.Text()
		case "x_run":
			member, e.Run = hasRun, c.Text()
		case "x_sent":
			member, e.SentNs = hasSent, int64(readHex(c, openbook.SentWidth))
		case "x_n":
			member, e.Counter = hasCounter, c.Uint()
		case "x_age":
			member, e.AgeNs = hasAge, int64(c.Uint())
		case "x_sum":
			member, e.Digest, e.HasDigest = hasDigest, readHex(c, digestWidth), true
		case "x_last":
			member, e.Last = hasLast, c.Bool()
		case "conflated":
			member, e.Conflated = hasConflated, c.Bool()
		case "changes":
			if d.reachChanges(c) {
				return true
			}
			member = hasChanges
			c.Skip()
		default:
			c.Skip()
		}
		if e.seen&member != 0 && c.At >= 0 { // said twice
			c.At = start
			c.Fail()
		}
		e.seen |= member
	}
	return false
}

// reachChanges notes where the changes start, and reports whether they can be left unread: the
// members that route the message are known, and the payload ends as it would if changes came last.
func (d *Decoder) reachChanges(c *scan.Cursor) bool {
	if c.Peek() != '{' {
		c.Fail()
		return false
	}
	d.changesAt = c.At
	const routing = required&^hasChanges | hasID
	if d.envelope.seen&(required|hasID) != routing || !scan.Has(c.Data, d.tailAt-1, "}") || c.Data[len(c.Data)-1] != '}' {
		return false
	}
	d.envelope.seen |= hasChanges
	return true
}

func (m members) unlessEmpty(text []byte) members {
	if len(text) == 0 {
		return 0
	}
	return m
}

const digestWidth = 16

func readHex(c *scan.Cursor, width int) uint64 {
	if c.Peek() == '"' && scan.Peek(c.Data, c.At+width+1) == '"' {
		if value, ok := scan.Hex(c.Data[c.At+1:][:width]); ok {
			c.At += width + 2
			return value
		}
	}
	c.Fail()
	return 0
}

func readTime(c *scan.Cursor) int64 {
	start := c.At
	var at time.Time
	if text := c.Text(); c.At >= 0 && at.UnmarshalText(text) != nil {
		c.At = start
		c.Fail()
	}
	return at.UnixNano()
}
