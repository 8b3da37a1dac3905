// Package recording reads a recorded feed, OpenBook or Betfair, as a stream of OpenBook records.
package recording

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/tickstorm/tickstorm/synth/openbook"
	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// Record is one message of a recording. Nothing that it points to changes.
type Record struct {
	*openbook.Topic
	UnixNs     int64 // never falls
	Sequence   uint64
	Members    []byte // the envelope's members that pass through, each after a comma
	References []uint64
	Changes    []byte
	Edits      []Edit // in the order of their places
	Conflated  bool
	// Opening records come first, and are the state that the feed starts from: what a tickstorm run
	// sent before its clock started, or Betfair's markets as they stood at Options.From.
	Opening bool

	// Converted records come from Betfair, and carry their fixture's digest.
	Converted bool
	Digest    uint64
	Last      bool // nothing more will be said about the fixture
}

// Edit is a value in Changes that names something which a replay renames or renumbers.
type Edit struct {
	Kind     EditKind
	From, To int    // in Changes
	Sequence uint64 // the value, for OwnSequence and BasedOn
}

// EditKind says what an Edit's value is.
type EditKind uint8

// The kinds of edit.
const (
	OwnSequence EditKind = iota
	BasedOn
	FixtureID // or another id that copies of a fixture must not share; the span is empty, at its end
	PublisherID
	HeartbeatMs
)

// Options says how to read.
type Options struct {
	Name    string // for errors
	SkipBad bool
	// From and To give the span to read, [From, To), from the time of the first record.
	From, To     func(firstUnixNs int64) (unixNs int64)
	OnePublisher bool // a record of any but the first publisher is bad
	// Check, when set, is a consumer's view of an envelope about odds or a market. An error makes the record bad.
	Check func(envelope []byte) error
	// Waiting is called before each read of the input, which may block. An error ends the input.
	Waiting func() error
}

// Reader reads records in flat memory.
type Reader struct {
	Skipped   int   // bad records
	FirstSkip error // the first of them

	options  Options
	frames   framer
	envelope envelope
	topics   map[string]*openbook.Topic
	key      []byte
	slab     []byte

	betfair             *betfair // nil until the input shows itself to be Betfair's
	publisher           string   // of the first OpenBook record
	pastOpening         bool
	nowNs, fromNs, toNs int64
	started, finished   bool
	ready               []Record
	taken               int
}

// NewReader reads plain, gzip or bzip2 input.
func NewReader(in io.Reader, options Options) (*Reader, error) {
	plain, err := unpack(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", options.Name, err)
	}
	return &Reader{options: options, frames: framer{in: plain, waiting: options.Waiting, line: 1}, topics: map[string]*openbook.Topic{}}, nil
}

// Next gives the next record, which is valid until the next call, or io.EOF.
func (r *Reader) Next() (*Record, error) {
	for r.taken == len(r.ready) {
		if r.finished {
			return nil, io.EOF
		}
		r.ready, r.taken = r.ready[:0], 0
		line, err := r.frames.next(r.envelope.walk)
		bad := errors.As(err, &malformed{})
		if err == nil {
			err = r.interpret()
			bad = true
		}
		switch {
		case err == nil:
		case errors.Is(err, io.EOF):
			return nil, io.EOF
		case !bad:
			return nil, fmt.Errorf("%s:%d: %w", r.options.Name, line, err)
		case !r.options.SkipBad:
			return nil, fmt.Errorf("%s:%d: bad record: %w; --skip-bad counts such records and goes on", r.options.Name, line, err)
		default:
			if r.Skipped++; r.Skipped == 1 {
				r.FirstSkip = fmt.Errorf("%s:%d: %w", r.options.Name, line, err)
			}
		}
	}
	r.taken++
	return &r.ready[r.taken-1], nil
}

// Cut reports whether the input ended within a record, or within its compression.
func (r *Reader) Cut() bool { return r.frames.cut }

func (r *Reader) interpret() error {
	e := &r.envelope
	switch isBetfair := e.betfair && e.object == nil; {
	case isBetfair && r.publisher != "":
		return errors.New("a Betfair message among OpenBook ones")
	case isBetfair:
		return r.convert()
	case r.betfair != nil:
		return errors.New(`not a Betfair stream message: it has neither "op" nor "mc"`)
	}
	record, err := r.fromEnvelope()
	if err != nil {
		return err
	}
	if r.publisher = cmp.Or(r.publisher, record.Publisher); r.options.OnePublisher && record.Publisher != r.publisher {
		return fmt.Errorf("it is from %q, and --keep-identity can keep only one publisher's, %q", record.Publisher, r.publisher)
	}
	// A replay sends heartbeats of its own.
	if r.advance(record.UnixNs) && record.Action != openbook.Heartbeat {
		isSnapshot := record.Action == openbook.Snapshot || record.Action == openbook.SnapshotComplete
		r.pastOpening = r.pastOpening || !isSnapshot || len(e.measurements) == 0
		record.UnixNs, record.Opening = r.nowNs, !r.pastOpening
		r.ready = append(r.ready, record)
	}
	return nil
}

// advance moves the recording's clock, never back, and reports whether it is within the span.
func (r *Reader) advance(unixNs int64) bool {
	if !r.started {
		r.started, r.fromNs, r.toNs = true, r.options.From(unixNs), r.options.To(unixNs)
	}
	r.nowNs = max(r.nowNs, unixNs)
	r.finished = r.nowNs >= r.toNs
	return r.nowNs >= r.fromNs && !r.finished
}

func (r *Reader) convert() error {
	message, err := parseBetfair(r.envelope.text)
	if err != nil || message == nil {
		return err
	}
	if r.betfair == nil {
		r.betfair = &betfair{open: map[string]*market{}, closed: map[string]int{}}
	}
	if len(r.betfair.open) > maxOpenMarkets {
		return fmt.Errorf("more than %d markets are open at once", maxOpenMarkets)
	}
	// Before the span, prices are followed but not published.
	var emit func(Record)
	if r.advance(message.PublishedMs * 1e6) {
		if emit = r.addConverted; !r.pastOpening {
			r.betfair.publishAll(emit)
			r.pastOpening = true
		}
	}
	for i := range message.Markets {
		r.betfair.apply(&message.Markets[i], r.nowNs, emit)
	}
	return nil
}

func (r *Reader) addConverted(record Record) {
	record.UnixNs, record.Opening, record.Converted, record.Changes = r.nowNs, !r.pastOpening, true, r.keep(record.Changes)
	record.Edits = findEdits(record.Object, record.Changes)
	r.ready = append(r.ready, record)
}

// keep copies bytes into a shared block, which costs far less than an allocation each.
func (r *Reader) keep(text []byte) []byte {
	const slabBytes = 64 << 10
	if len(text) > cap(r.slab)-len(r.slab) {
		r.slab = make([]byte, 0, max(slabBytes, len(text)))
	}
	r.slab = append(r.slab, text...)
	return r.slab[len(r.slab)-len(text) : len(r.slab) : len(r.slab)]
}

// findEdits looks through the top level of a document that is known to be valid.
func findEdits(object openbook.Object, changes []byte) (edits []Edit) {
	if object == openbook.ObjectOdds {
		return nil
	}
	c := scan.Start(changes)
	for more := c.Enter('{'); more; more = c.Next('}') {
		name := string(c.Name())
		from := c.At
		value := c.Skip()
		isText, number := value[0] == '"', scan.Start(value)
		sequence := number.Uint()
		isNumber, ofPublisher := number.End() == nil, object == openbook.ObjectPublisher
		switch {
		case name == "sequence" && isNumber:
			edits = append(edits, Edit{OwnSequence, from, c.At, sequence})
		case name == "basedOn" && isNumber:
			edits = append(edits, Edit{BasedOn, from, c.At, sequence})
		case name == "id" && ofPublisher:
			edits = append(edits, Edit{Kind: PublisherID, From: from, To: c.At})
		case name == "heartbeatMs" && ofPublisher:
			edits = append(edits, Edit{Kind: HeartbeatMs, From: from, To: c.At})
		case isText && IsPerFixture(object) && (name == "id" || name == "fixture" || name == "gradeId" || name == "supersedes"):
			edits = append(edits, Edit{Kind: FixtureID, From: c.At - 1, To: c.At - 1})
		}
	}
	return edits
}

// IsPerFixture reports whether each copy of a fixture has an object of its own.
func IsPerFixture(object openbook.Object) bool {
	return object.Scope() == openbook.FixtureScope || object == openbook.ObjectStall || object == openbook.ObjectToss
}

// maxIDLength is OpenBook's limit.
const maxIDLength = 128

// checkLevel refuses what cannot be one level of a topic.
func checkLevel(what, level string, maxLength int) error {
	switch {
	case level == "":
		return fmt.Errorf("the %s is missing", what)
	case len([]rune(level)) > maxLength:
		return fmt.Errorf("the %s is longer than %d characters", what, maxLength)
	case strings.ContainsAny(level, "/+#") || strings.ContainsFunc(level, unicode.IsControl):
		return fmt.Errorf("the %s %q cannot be part of a topic", what, level)
	}
	return nil
}
