package book

import (
	"encoding/json"
	"errors"

	"github.com/bytedance/sonic"

	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// Decoder reads messages and applies them to States. It holds scratch space and bounded caches,
// which any number of States may share. One goroutine at a time may use it.
type Decoder struct {
	// Clock, if set, times every RFC 7386 apply. The durations are appended to PatchNs, which the
	// caller empties.
	Clock   func() int64
	PatchNs []int64

	envelope  envelope
	payload   []byte // nil unless the last Decode succeeded
	changesAt int
	tailAt    int  // where the seal starts, or else the closing brace
	tailRead  bool // what follows the changes has been checked
	changes   changes

	shared          interner
	quick           quickPath
	library         *library // nil when scanning in place
	market, outcome spelling
	patched         []byte
}

// NewDecoder makes a decoder that scans in place or, for synth.Sonic and synth.Stdlib, unmarshals
// into structs with that library.
func NewDecoder(codec synth.Codec) *Decoder {
	switch codec {
	case synth.Sonic:
		return &Decoder{library: &library{unmarshal: sonic.Unmarshal}}
	case synth.Stdlib:
		return &Decoder{library: &library{unmarshal: json.Unmarshal}}
	default:
		return &Decoder{}
	}
}

// Decode reads a message's envelope, and leaves its changes to Validate or Apply. The header is
// valid until the next Decode, and while the payload is. An error means that the payload is not an
// OpenBook envelope.
func (d *Decoder) Decode(payload []byte) (*Header, error) {
	d.payload = nil
	waitNs, sealed := openbook.SealedWaitNs(payload)
	if d.tailAt = len(payload) - 1; sealed {
		d.tailAt = len(payload) - openbook.SealBytes
	}
	var err error
	if d.library != nil {
		err = d.library.decode(d, payload)
	} else {
		err = d.scanEnvelope(payload)
	}
	if err == nil {
		err = d.envelope.complete()
	}
	if err != nil {
		return nil, err
	}
	d.payload, d.envelope.WaitNs = payload, waitNs
	return &d.envelope.Header, nil
}

func (d *Decoder) scanEnvelope(payload []byte) error {
	c := scan.Cursor{Data: payload}
	more := d.quickEnvelope(&c)
	if !more {
		d.envelope = envelope{Header: Header{SentNs: -1}}
		c = scan.Start(payload)
		more = c.Enter('{')
	}
	if d.tailRead = !more || !d.readMembers(&c); d.tailRead {
		return c.End()
	}
	return nil
}

// Validate checks the rest of the decoded message without applying it.
func (d *Decoder) Validate() error { return d.readChanges() }

// Apply checks the rest of the decoded message and applies it to the State of its stream. After
// an error the State is as it was.
func (d *Decoder) Apply(state *State) error {
	if err := d.readChanges(); err != nil {
		return err
	}
	header := &d.envelope.Header
	if header.isControl() {
		return nil
	}
	if state.deleted {
		*state = State{}
	}
	switch {
	case header.Object == openbook.ObjectOdds || header.Object == openbook.ObjectMarket:
		state.applyMarkets(header, &d.changes)
	case header.Object == openbook.ObjectFixture && header.Action == openbook.Delete:
		*state = State{sum: state.Digest(), deleted: true}
	default:
		return d.applyDocument(state)
	}
	return nil
}

// readChanges fills in d.changes.
func (d *Decoder) readChanges() error {
	if d.payload == nil {
		return errors.New("no message has been decoded")
	}
	d.changes.reset()
	object := d.envelope.Object
	if d.envelope.isControl() {
		object = ""
	}
	var err error
	if d.library != nil {
		err = d.library.readChanges(d, object)
	} else {
		err = d.scanChanges(object)
	}
	if err != nil {
		return err
	}
	return d.changes.check(object)
}

func (d *Decoder) scanChanges(object openbook.Object) error {
	c := scan.Cursor{Data: d.payload, At: d.changesAt, Depth: 1}
	switch object {
	case openbook.ObjectOdds:
		d.readOdds(&c)
	case openbook.ObjectMarket:
		d.changes.markets = append(d.changes.markets, d.readMarket(&c))
	default:
		d.changes.document = c.Skip()
	}
	if d.tailRead = d.tailRead || c.At == d.tailAt; d.tailRead {
		return c.Err()
	}
	if c.Next('}') {
		d.readMembers(&c)
	}
	err := c.End()
	d.tailRead = err == nil
	return err
}
