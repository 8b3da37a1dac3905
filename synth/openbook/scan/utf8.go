package scan

// A state machine checks UTF-8 with one shift a byte and no branch. A state is a multiple of six, and
// a byte's row of transitions holds each state's successor in the six bits at that offset.
const (
	stopped = 6 * iota // by bad UTF-8, or by a byte that ends plain text
	between            // characters
	needOne
	needTwo
	needThree
	afterE0 // these four narrow the next byte, to rule out overlong forms, surrogates and beyond U+10FFFF
	afterED
	afterF0
	afterF4
)

var transitions = func() (rows [256]uint64) {
	for _, t := range []struct{ from, low, high, to uint64 }{
		{between, ' ', '"' - 1, between}, {between, '"' + 1, '\\' - 1, between}, {between, '\\' + 1, 0x7f, between},
		{between, 0xc2, 0xdf, needOne},
		{between, 0xe0, 0xe0, afterE0}, {between, 0xe1, 0xec, needTwo}, {between, 0xed, 0xed, afterED}, {between, 0xee, 0xef, needTwo},
		{between, 0xf0, 0xf0, afterF0}, {between, 0xf1, 0xf3, needThree}, {between, 0xf4, 0xf4, afterF4},
		{needOne, 0x80, 0xbf, between}, {needTwo, 0x80, 0xbf, needOne}, {needThree, 0x80, 0xbf, needTwo},
		{afterE0, 0xa0, 0xbf, needOne}, {afterED, 0x80, 0x9f, needOne}, {afterF0, 0x90, 0xbf, needTwo}, {afterF4, 0x80, 0x8f, needTwo},
	} {
		for c := t.low; c <= t.high; c++ {
			rows[c] |= t.to << t.from
		}
	}
	return rows
}()

func step(state uint64, c byte) uint64 { return transitions[c] >> (state & 63) }

// textEnd skips UTF-8 up to a quote, a backslash or a control character.
func textEnd(data []byte, at int) int {
	state := uint64(between)
	for ; at <= len(data)-8; at += 8 {
		b := data[at : at+8]
		next := step(step(step(step(step(step(step(step(state, b[0]), b[1]), b[2]), b[3]), b[4]), b[5]), b[6]), b[7])
		if next&63 == stopped {
			break
		}
		state = next
	}
	for ; step(state, Peek(data, at))&63 != stopped; at++ {
		state = step(state, data[at])
	}
	if state&63 != between || Peek(data, at) >= 0x80 {
		return unexpected(at)
	}
	return at
}
