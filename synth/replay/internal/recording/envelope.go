package recording

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tickstorm/tickstorm/synth/openbook"
	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// maxUnixSeconds is early in 2200, which keeps every difference of two times within a Duration.
const maxUnixSeconds = 7_258_118_400

// maxCachedTopics bounds the topics that a reader remembers having checked.
const maxCachedTopics = 1 << 14

// envelope is the top level of a record, each value as it is spelled and nil when absent.
type envelope struct {
	text                                 []byte
	publisher, object, action, sport, id []byte
	sequence, date, references, changes  []byte
	conflated                            []byte
	members                              []byte // those that pass through
	measurements                         []int  // where the members of an earlier measurement start
	betfair                              bool
}

func (e *envelope) walk(c *scan.Cursor) {
	*e = envelope{members: e.members[:0], measurements: e.measurements[:0]}
	for more := c.Enter('{'); more; more = c.Next('}') {
		start := c.At
		name := c.Name()
		value := c.Skip()
		if value == nil {
			return
		}
		switch string(name) {
		case "openbookVersion":
		case "publisher":
			e.publisher = value
		case "object":
			e.object = value
		case "action":
			e.action = value
		case "sport":
			e.sport = value
		case "id":
			e.id = value
		case "sequence":
			e.sequence = value
		case "datePublished":
			e.date = value
		case "references":
			e.references = value
		case "conflated":
			e.conflated = value
		case "changes":
			e.changes = value
		case "x_run", "x_sent", "x_n", "x_age", "x_sum", "x_last", "x_seal":
			e.measurements = append(e.measurements, start)
		case "op", "mc":
			e.betfair = true
			fallthrough
		default:
			if !e.betfair || e.object != nil {
				e.members = append(append(e.members, ','), c.Data[start:c.At]...)
			}
		}
	}
	e.text = c.Data[:max(c.At, 0)]
}

func (r *Reader) fromEnvelope() (Record, error) {
	e := &r.envelope
	if e.object == nil || e.action == nil || scan.Peek(e.changes, 0) != '{' {
		return Record{}, errors.New(`neither an OpenBook envelope, which has "object", "action" and an object of "changes", nor a Betfair stream message`)
	}
	topic, err := r.topic()
	if err != nil {
		return Record{}, err
	}
	record := Record{Topic: topic, Conflated: string(e.conflated) == "true"}
	c := scan.Start(e.sequence)
	if record.Sequence = c.Uint(); c.End() != nil {
		return Record{}, errors.New(`"sequence" must be a whole number`)
	}
	var published time.Time
	if published.UnmarshalText(unquoted(e.date)) != nil || published.Unix() < 0 || published.Unix() > maxUnixSeconds {
		return Record{}, errors.New(`"datePublished" must be a time such as "2026-09-19T14:37:12Z", from 1970 to 2199`)
	}
	record.UnixNs = published.UnixNano()
	if e.references != nil {
		c = scan.Start(e.references)
		for more := !c.Take("null") && c.Enter('['); more; more = c.Next(']') {
			record.References = append(record.References, c.Uint())
		}
		if c.End() != nil {
			return Record{}, errors.New(`"references" must be a list of sequence numbers`)
		}
	}
	if err := r.checkPrices(topic); err != nil {
		return Record{}, err
	}
	record.Members, record.Changes = r.keep(e.members), r.keep(e.changes)
	record.Edits = findEdits(topic.Object, record.Changes)
	return record, nil
}

// checkPrices catches here what a subscriber would count as corrupt, and so blame on the broker.
func (r *Reader) checkPrices(topic *openbook.Topic) error {
	if r.options.Check == nil || topic.Object != openbook.ObjectOdds && topic.Object != openbook.ObjectMarket {
		return nil
	}
	// These members will be replaced, so what they hold is no fault. Another name hides them.
	for _, start := range r.envelope.measurements {
		r.envelope.text[start+1] = '_'
	}
	if err := r.options.Check(r.envelope.text); err != nil {
		return fmt.Errorf("a subscriber could not apply this %s/%s: %w", topic.Object, topic.Action, err)
	}
	return nil
}

// topic gives the envelope's address, checked once and shared by the records that have it.
func (r *Reader) topic() (*openbook.Topic, error) {
	e := &r.envelope
	r.key = r.key[:0]
	for _, value := range [...][]byte{e.publisher, e.object, e.action, e.sport, e.id} {
		r.key = append(append(r.key, value...), 0)
	}
	if topic := r.topics[string(r.key)]; topic != nil {
		return topic, nil
	}
	topic := &openbook.Topic{
		Publisher: string(unquoted(e.publisher)), Sport: string(unquoted(e.sport)), ID: string(unquoted(e.id)),
		Object: openbook.Object(unquoted(e.object)), Action: openbook.Action(unquoted(e.action)),
	}
	err := cmp.Or(checkLevel("object", string(topic.Object), maxIDLength), checkLevel("action", string(topic.Action), maxIDLength),
		checkLevel("publisher", topic.Publisher, maxIDLength), checkLevel("sport", topic.Sport, maxIDLength))
	isControl := topic.Action == openbook.Heartbeat || topic.Action == openbook.SnapshotComplete
	if topic.Object == openbook.ObjectPublisher || isControl && topic.ID == "" {
		topic.Object, topic.ID = openbook.ObjectPublisher, ""
	} else {
		err = cmp.Or(err, checkLevel("id", topic.ID, maxIDLength))
	}
	if err != nil {
		return nil, err
	}
	if len(r.topics) >= maxCachedTopics {
		clear(r.topics)
	}
	r.topics[string(r.key)] = topic
	return topic, nil
}

// unquoted gives a string's text, and nil for any other value.
func unquoted(value []byte) []byte {
	c := scan.Start(value)
	return c.Text()
}
