package watch

import "github.com/tickstorm/tickstorm/synth/openbook"

// maxCopied is how many of the latest messages have their copies counted; up to as many again may linger.
const maxCopied = 1 << 16

// copies tells duplicates from the copy that a broker may send for each filter that matches a message.
type copies struct {
	filters         []string // those that the broker was given
	recent, earlier map[messageID]int
}

type messageID struct {
	publisher *publisher
	sequence  uint64
}

// allow takes a repeat of a message, and reports whether a matching filter is left to account for it.
func (c *copies) allow(id messageID, topic []byte) bool {
	matching := 0
	for _, filter := range c.filters {
		if openbook.Matches(filter, topic) {
			matching++
		}
	}
	repeats := max(c.recent[id], c.earlier[id]) + 1
	if repeats >= matching {
		return false
	}
	if c.recent == nil || len(c.recent) >= maxCopied {
		c.recent, c.earlier = map[messageID]int{}, c.recent
	}
	c.recent[id] = repeats
	return true
}
