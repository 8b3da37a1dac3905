package receive

import (
	"bytes"
	"math/bits"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// member is a top-level member of an envelope.
type member struct {
	name string
	text string // of a string or a number
	// hash is the same for any spelling of the value: order of members, white space, escapes and
	// the form of numbers make no difference.
	hash uint64
}

type envelope []member

// readEnvelope reports false unless a payload is one JSON object.
func readEnvelope(payload []byte) (members envelope, ok bool) {
	c := scan.Start(payload)
	members = make(envelope, 0, 20)
	for more := c.Enter('{'); more; more = c.Next('}') {
		m := member{name: string(c.Name())}
		hash, text := hashValue(&c)
		m.hash, m.text = hash, string(text)
		members = append(members, m)
	}
	return members, c.End() == nil
}

func hashValue(c *scan.Cursor) (hash uint64, text []byte) {
	mix := func(a, b uint64) uint64 {
		high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd1b54a32d192ed03)
		return high ^ low
	}
	switch first := c.Peek(); first {
	case '{':
		for more := c.Enter('{'); more; more = c.Next('}') {
			name := xxh3.Hash(c.Name())
			value, _ := hashValue(c)
			hash += mix(name, value)
		}
		return mix(hash, '{'), nil
	case '[':
		for more := c.Enter('['); more; more = c.Next(']') {
			value, _ := hashValue(c)
			hash = mix(hash, value)
		}
		return mix(hash, '['), nil
	case '"':
		text = c.Text()
		return mix(xxh3.Hash(text), '"'), text
	case 't', 'f', 'n':
		return xxh3.Hash(c.Skip()), nil
	}
	text = plainNumber(c.Skip())
	return xxh3.Hash(text), text
}

// plainNumber spells 2.0 and 2e0 as 2. Whole numbers are left alone, so that they stay exact.
func plainNumber(text []byte) []byte {
	if !bytes.ContainsAny(text, ".eE") {
		return text
	}
	number, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return text
	}
	return strconv.AppendFloat(nil, number, 'f', -1, 64)
}

func (e envelope) find(name string) (found member) {
	for _, m := range e {
		if m.name == name {
			found = m
		}
	}
	return found
}

// firstAltered names a member of the envelope that does not say what was sent, or gives "". A
// republisher may set datePublished afresh, drop the seal, and add x_ members of its own.
func (e envelope) firstAltered(sent envelope) string {
	for _, want := range sent {
		switch got := e.find(want.name); {
		case want.name == "datePublished":
			if _, err := time.Parse(time.RFC3339, got.text); err != nil {
				return want.name
			}
		case want.name == "x_seal" && got.name == "":
		case got.hash != want.hash:
			return want.name
		}
	}
	for _, got := range e {
		if sent.find(got.name).name == "" && !isExtension(got.name) {
			return got.name
		}
	}
	return ""
}

func isExtension(name string) bool { return len(name) > 2 && name[:2] == "x_" }
