package scan

// Cursor walks through JSON. After a failure its methods do nothing and its loops end, so the
// caller checks once, with Err:
//
//	for more := c.Enter('{'); more; more = c.Next('}') {
//		switch string(c.Name()) { ... } // each case reads or skips the value
//	}
//
// The bytes that it returns are part of Data, or of Unescaped.
type Cursor struct {
	Data  []byte
	At    int // the start of what comes next, or a failure
	Depth int // the objects and arrays that are open
	// Unescaped is appended to with the text of strings that have escapes. A caller may reuse it.
	Unescaped []byte
}

// Start puts a cursor on the first value of data.
func Start(data []byte) Cursor { return Cursor{Data: data, At: Space(data, 0)} }

// Peek gives the next byte, or 0 at the end or after a failure.
func (c *Cursor) Peek() byte { return Peek(c.Data, c.At) }

// Fail refuses what comes next, unless the cursor has already failed.
func (c *Cursor) Fail() {
	if c.At >= 0 {
		c.At = unexpected(c.At)
	}
}

// Err gives the first failure.
func (c *Cursor) Err() error {
	if c.At < 0 {
		return describe(c.Data, c.At)
	}
	return nil
}

// FailedAt gives the index of the first failure, once there is one.
func (c *Cursor) FailedAt() int { return ^c.At >> 1 }

// End checks that only white space is left, and gives the first failure.
func (c *Cursor) End() error {
	if c.At = Space(c.Data, c.At); c.At < len(c.Data) {
		c.Fail()
	}
	return c.Err()
}

// Enter opens an object or an array, and reports whether it has anything in it.
func (c *Cursor) Enter(opening byte) bool {
	if c.Peek() != opening {
		c.Fail()
		return false
	}
	if c.Depth >= MaxDepth {
		c.At = tooDeep(c.At)
		return false
	}
	if c.At = Space(c.Data, c.At+1); c.Peek() == opening+2 { // the closing bracket, in ASCII
		c.At++
		return false
	}
	c.Depth++
	return true
}

// Next moves to the next member or element, or else leaves the object or array and returns false.
func (c *Cursor) Next(closing byte) bool {
	data, at := c.Data, Space(c.Data, c.At)
	switch c.At = at; Peek(data, at) {
	case ',':
		c.At = Space(data, at+1)
		return true
	case closing:
		c.At++
		c.Depth--
	default:
		c.Fail()
	}
	return false
}

// Name reads a member's name and moves to its value.
func (c *Cursor) Name() []byte {
	if data, start := c.Data, c.At+1; c.Peek() == '"' {
		if end := plainEnd(data, start); Has(data, end, `":`) {
			c.At = Space(data, end+2)
			return data[start:end]
		}
	}
	name := c.Text()
	if c.At = Space(c.Data, c.At); c.Peek() != ':' {
		c.Fail()
		return nil
	}
	c.At = Space(c.Data, c.At+1)
	return name
}

// Text reads a string.
func (c *Cursor) Text() []byte {
	if c.At < 0 {
		return nil
	}
	start := c.At + 1
	end, escaped := String(c.Data, c.At)
	if c.At = end; end < 0 {
		return nil
	}
	if escaped {
		from := len(c.Unescaped)
		c.Unescaped = unescape(c.Unescaped, c.Data[start:end-1])
		return c.Unescaped[from:len(c.Unescaped):len(c.Unescaped)]
	}
	return c.Data[start : end-1]
}

// Skip checks and skips a value of any type, and returns it as it is spelled.
func (c *Cursor) Skip() []byte {
	start := c.At
	if start < 0 {
		return nil
	}
	if c.At = Value(c.Data, start, c.Depth); c.At < 0 {
		return nil
	}
	return c.Data[start:c.At]
}

// Take skips a literal if it comes next, and reports whether it did.
func (c *Cursor) Take(literal string) bool {
	if Has(c.Data, c.At, literal) {
		c.At += len(literal)
		return true
	}
	return false
}

// Bool reads true or false.
func (c *Cursor) Bool() bool {
	if c.Take("true") {
		return true
	}
	if !c.Take("false") {
		c.Fail()
	}
	return false
}

// Uint reads a whole number of up to 19 digits.
func (c *Cursor) Uint() (value uint64) {
	data, at := c.Data, c.At
	for ; Peek(data, at)-'0' <= 9; at++ {
		value = value*10 + uint64(data[at]-'0')
	}
	if size := at - c.At; size == 0 || size > 19 || size > 1 && data[c.At] == '0' {
		c.Fail()
		return 0
	}
	c.At = at
	return value
}
