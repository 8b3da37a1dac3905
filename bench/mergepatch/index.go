package mergepatch

import (
	"hash/maphash"
	"math/bits"

	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// widestUnhashed is the most members for which comparing every name beats hashing.
const widestUnhashed = 8

// none stands for no member. Member 0 is the patch itself, which is in no object.
const none = 0

var seed = maphash.MakeSeed()

// index lists a patch's members in the order written, so that the patch is read only once however
// deep it is. An object's members follow it.
type index struct {
	members []member
	slots   []int // the hash tables of wide objects, end to end
}

type member struct {
	name  []byte // unescaped
	label []byte // the name and colon as spelled
	value []byte // nil for an object
	end   int    // the index after this member and all inside it
	// slots and slotCount place a wide object's hash table.
	slots, slotCount int
	used             bool // the document had this member
}

func (m *member) removes() bool { return len(m.value) > 0 && m.value[0] == 'n' }

// add lists the cursor's next value.
func (x *index) add(name, label []byte, patch *scan.Cursor) {
	self := len(x.members)
	x.members = append(x.members, member{})
	added := &x.members[self]
	added.name, added.label, added.end = name, label, self+1
	if patch.Peek() != '{' {
		added.value = patch.Skip()
		return
	}
	width := 0
	for more := patch.Enter('{'); more; more = patch.Next('}') {
		start := patch.At
		if name := patch.Name(); patch.At >= 0 {
			x.add(name, patch.Data[start:patch.At], patch)
			width++
		}
	}
	object := &x.members[self]
	object.end = len(x.members)
	if width > widestUnhashed {
		object.slots, object.slotCount = len(x.slots), 2<<bits.Len(uint(width))
		x.slots = append(x.slots, make([]int, object.slotCount)...)
		for i := self + 1; i < object.end; i = x.members[i].end {
			*x.slot(object, x.members[i].name) = i
		}
	}
}

// find gives an object's last member of a name, or none.
func (x *index) find(object int, name []byte) int {
	parent := &x.members[object]
	if parent.slotCount > 0 {
		return *x.slot(parent, name)
	}
	found := none
	for i := object + 1; i < parent.end; i = x.members[i].end {
		if string(x.members[i].name) == string(name) {
			found = i
		}
	}
	return found
}

// slot gives the place in a wide object's table that holds a name, or would.
func (x *index) slot(object *member, name []byte) *int {
	for probe := int(maphash.Bytes(seed, name)); ; probe++ {
		slot := &x.slots[object.slots+probe&(object.slotCount-1)]
		if *slot == none || string(x.members[*slot].name) == string(name) {
			return slot
		}
	}
}
