package transport

import (
	"strconv"
	"unsafe"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// ContentType is the media type of every payload.
const ContentType = "application/json"

// The names of the headers that repeat a message's identity.
const (
	HeaderPublisher   = "publisher"
	HeaderSequence    = "sequence"
	HeaderFixture     = "fixture"
	HeaderObject      = "object"
	HeaderAction      = "action"
	HeaderContentType = "content-type"
)

// Header is one item of a message's metadata.
type Header struct {
	Name, Value string
}

// HeaderNames lists the identity headers if they are sent, for Description.HeaderNames.
func (c Config) HeaderNames() []string {
	if !c.Headers {
		return nil
	}
	return []string{HeaderPublisher, HeaderSequence, HeaderFixture, HeaderObject, HeaderAction, HeaderContentType}
}

// AppendHeaders appends the message's identity. The fixture is left out where there is none.
func (m Message) AppendHeaders(dst []Header) []Header {
	topic := m.parsedTopic()
	dst = append(dst, Header{HeaderPublisher, topic.Publisher}, Header{HeaderSequence, strconv.FormatUint(m.Sequence, 10)})
	if topic.Object.Scope() == openbook.FixtureScope {
		dst = append(dst, Header{HeaderFixture, topic.ID})
	}
	return append(dst, Header{HeaderObject, string(topic.Object)}, Header{HeaderAction, string(topic.Action)}, Header{HeaderContentType, ContentType})
}

// ID names the message for a broker that removes duplicates. It holds the run id, so that a rerun
// is not taken for a repeat.
func (m Message) ID(runID string) string {
	return runID + ":" + m.parsedTopic().Publisher + ":" + strconv.FormatUint(m.Sequence, 10)
}

// TopicString gives the topic without copying it, which is safe because it never changes.
func (m Message) TopicString() string {
	return unsafe.String(unsafe.SliceData(m.Topic), len(m.Topic))
}

func (m Message) parsedTopic() openbook.Topic {
	topic, _ := openbook.ParseTopic(m.TopicString())
	return topic
}
