// Package mergepatch applies JSON Merge Patches (RFC 7386) without building a tree of values. Its
// time is linear in the size of its input, and it allocates nothing once its buffers have grown.
package mergepatch

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// ErrTooDeep is wrapped by the error for a document or patch nested more than 10,000 deep.
var ErrTooDeep = scan.ErrTooDeep

var mergers = sync.Pool{New: func() any { return new(merger) }}

// Apply appends the patched document to dst, whose spare capacity must not overlap doc or patch.
// On an error it returns dst at its old length.
//
// Both inputs must be valid JSON in UTF-8. Values keep their spelling, so numbers stay exact.
// Members keep their order, and new ones follow in the patch's. Where an object repeats a name the
// last one counts, but merging an object into a name that the document repeats is an error.
func Apply(dst, doc, patch []byte) ([]byte, error) {
	m := mergers.Get().(*merger)
	patched, err := m.apply(dst, doc, patch)
	clear(m.members) // lets go of the caller's bytes
	m.members, m.slots, m.repeated = m.members[:0], m.slots[:0], nil
	m.cursor = scan.Cursor{Unescaped: m.cursor.Unescaped[:0]}
	mergers.Put(m)
	return patched, err
}

type merger struct {
	index
	cursor   scan.Cursor // over the patch, and then the document
	repeated error
}

func (m *merger) apply(dst, doc, patch []byte) ([]byte, error) {
	m.cursor.Data, m.cursor.At = patch, scan.Space(patch, 0)
	m.add(nil, nil, &m.cursor)
	if err := m.cursor.End(); err != nil {
		return dst, fmt.Errorf("merge patch: in the patch: %w", err)
	}
	m.cursor.Data, m.cursor.At = doc, scan.Space(doc, 0)
	patched := m.merge(dst, 0)
	if err := cmp.Or(m.repeated, m.cursor.End()); err != nil {
		return dst, fmt.Errorf("merge patch: in the document: %w", err)
	}
	return patched, nil
}

// merge appends the document's next value, patched by the value of a member.
func (m *merger) merge(out []byte, patch int) []byte {
	doc := &m.cursor
	if m.members[patch].value != nil || doc.Peek() != '{' {
		doc.Skip()
		return m.create(out, patch)
	}
	out = append(out, '{')
	keptFrom, keptTo := 0, 0 // a run of members that the patch leaves alone, copied in one piece
	for more := doc.Enter('{'); more; more = doc.Next('}') {
		start := doc.At
		found := m.find(patch, doc.Name())
		if found == none {
			if doc.Skip(); keptTo == 0 {
				keptFrom = start
			}
			keptTo = doc.At
			continue
		}
		if doc.At < 0 {
			break
		}
		out, keptTo = keep(out, doc.Data, keptFrom, keptTo), 0
		switch change := &m.members[found]; {
		case change.used && change.value == nil:
			m.repeated = fmt.Errorf("the name %.80q is repeated at byte %d", change.name, start)
			doc.Fail()
		case change.used || change.removes():
			doc.Skip()
		default:
			change.used = true
			out = append(m.merge(append(out, doc.Data[start:doc.At]...), found), ',')
		}
	}
	return m.finish(keep(out, doc.Data, keptFrom, keptTo), patch)
}

func keep(out, doc []byte, from, to int) []byte {
	if to <= 0 {
		return out
	}
	return append(append(out, doc[from:to]...), ',')
}

// create appends what a member's value gives where there is no object to merge it into.
func (m *merger) create(out []byte, patch int) []byte {
	if value := m.members[patch].value; value != nil {
		return append(out, value...)
	}
	return m.finish(append(out, '{'), patch)
}

// finish appends the members that the document lacked, and closes the object.
func (m *merger) finish(out []byte, patch int) []byte {
	for i := patch + 1; i < m.members[patch].end; i = m.members[i].end {
		if change := &m.members[i]; !change.used && !change.removes() && m.find(patch, change.name) == i {
			out = append(m.create(append(out, change.label...), i), ',')
		}
	}
	if last := len(out) - 1; out[last] == ',' {
		out = out[:last]
	}
	return append(out, '}')
}
