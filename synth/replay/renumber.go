package replay

import "github.com/tickstorm/tickstorm/synth/openbook"

// renumberSlots is about how many recent messages of each kind can be cited, over all copies and
// publishers. It is prime, so that sequences which rise in steps still use every slot.
const renumberSlots = 262_139

// renumbering remembers which sequence each recorded one became. Odds have a table to themselves,
// so that their flood does not push out the scores and markets that are cited long afterwards.
type renumbering struct {
	odds, others []renumbered
	copies       uint64
	publisher    string // the latest asked about, and its hash
	offset       uint64
}

type renumbered struct{ key, sequence uint64 }

func newRenumbering(copies, publishers int) renumbering {
	slots := renumberSlots/publishers | 1
	return renumbering{odds: make([]renumbered, slots), others: make([]renumbered, slots), copies: uint64(copies)}
}

// key keeps consecutive messages in consecutive slots, where they cannot collide.
func (r *renumbering) key(publisher string, recorded uint64, nth int) (key, slot uint64) {
	if publisher != r.publisher {
		r.publisher, r.offset = publisher, openbook.Hash(publisher)>>1
	}
	key = r.offset + recorded*r.copies + uint64(nth)
	return key, key % uint64(len(r.odds))
}

func (r *renumbering) note(e *entry, nth int, sequence uint64) {
	table := r.others
	if e.Object == openbook.ObjectOdds {
		table = r.odds
	}
	key, slot := r.key(e.Publisher, e.Sequence, nth)
	table[slot] = renumbered{key, sequence}
}

// find is 0 and false for a message from before the recording, or one long forgotten.
func (r *renumbering) find(publisher string, recorded uint64, nth int) (sequence uint64, known bool) {
	key, slot := r.key(publisher, recorded, nth)
	for _, found := range []renumbered{r.odds[slot], r.others[slot]} {
		if found.key == key {
			sequence = max(sequence, found.sequence) // the later, if a publisher restarted
		}
	}
	return sequence, sequence > 0
}
