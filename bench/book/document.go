package book

import (
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/tickstorm/tickstorm/bench/mergepatch"
	"github.com/tickstorm/tickstorm/synth/openbook"
	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// document is any object but a market, kept as JSON.
type document struct {
	object    openbook.Object
	sport, id string
	body      []byte
	sum       uint64
	summed    bool // sum is up to date; documents change more often than digests are asked for
}

func (d *Decoder) applyDocument(state *State) error {
	header, changes := &d.envelope.Header, d.changes.document
	var id []byte
	if d.envelope.scope == openbook.EntityScope {
		id = header.ID
	} else if header.Object == openbook.ObjectGrade {
		id = text(member(changes, "gradeId"))
	}
	key := xxh3.HashSeed(id, openbook.Hash(string(header.Object)))
	doc := state.documents.get(key)
	if header.Action == openbook.Delete {
		if doc != nil {
			state.documents.remove(key)
		}
		return nil
	}
	body := changes
	if !header.isWhole() {
		old := []byte("{}")
		if doc != nil {
			old = doc.body
		}
		if err := d.patch(old, changes); err != nil {
			return err
		}
		body = d.patched
	}
	if doc == nil {
		doc = state.documents.put(key)
		doc.object, doc.id = header.Object, string(id)
	}
	if doc.sport != string(header.Sport) {
		doc.sport = d.shared.word(header.Sport).text
	}
	doc.body, doc.summed = append(doc.body[:0], body...), false
	return nil
}

func (d *Decoder) patch(doc, patch []byte) (err error) {
	var startNs int64
	if d.Clock != nil {
		startNs = d.Clock()
	}
	d.patched, err = mergepatch.Apply(d.patched[:0], doc, patch)
	if d.Clock != nil {
		d.PatchNs = append(d.PatchNs, d.Clock()-startNs)
	}
	return err
}

// cells gives the document's share of the digest.
func (doc *document) cells() uint64 {
	if doc.summed {
		return doc.sum
	}
	doc.sum, doc.summed = 0, true
	switch doc.object {
	case openbook.ObjectFixture:
		doc.addFact("fixture", "", member(doc.body, "eventStatus"))
	case openbook.ObjectScore:
		doc.addFact("score", "", member(doc.body, "eventStatus"))
		doc.addFact("clock", "", member(member(doc.body, "clock"), "elapsed"))
		eachElement(member(doc.body, "segments"), func(_ int, row []byte) {
			doc.addFact("segment", string(text(member(row, "segment"))), member(row, "status"))
		})
		eachElement(member(doc.body, "scores"), func(_ int, row []byte) {
			doc.addFact(string(text(member(row, "unit"))), string(text(member(row, "participant"))), member(row, "total"))
		})
	case openbook.ObjectGrade:
		eachElement(member(doc.body, "outcomes"), func(index int, row []byte) {
			doc.addFact(doc.id, strconv.Itoa(index), member(row, "result"))
		})
	}
	return doc.sum
}

func (doc *document) addFact(kind, subject string, value []byte) {
	if value != nil {
		doc.sum += openbook.FactCell(kind, subject, string(text(value)))
	}
}

// member gives the value of an object's last member of a name, or nil if it is absent or null.
func member(object []byte, name string) (value []byte) {
	c := scan.Start(object)
	for more := c.Enter('{'); more; more = c.Next('}') {
		matches := string(c.Name()) == name
		if skipped := c.Skip(); matches {
			value = skipped
		}
	}
	if string(value) == "null" {
		return nil
	}
	return value
}

func eachElement(array []byte, visit func(index int, element []byte)) {
	c := scan.Start(array)
	for index, more := 0, c.Enter('['); more; index, more = index+1, c.Next(']') {
		visit(index, c.Skip())
	}
}

// text gives a string's text, and any other value as it is spelled.
func text(value []byte) []byte {
	if c := scan.Start(value); c.Peek() == '"' {
		return c.Text()
	}
	return value
}
