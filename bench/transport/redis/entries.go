package redis

import (
	"context"
	"strconv"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// streamSubscriber is the one consumer of its group, or one of a share's. It logs in with go-redis
// and then reads the socket itself, since the client builds a map for each entry.
type streamSubscriber struct {
	conn          *connection
	stream, group string
	readNew       []byte // the command for entries that nobody in the group has been sent
	readNext      []byte // the command that is in use

	buffer  transport.ReadBuffer
	reply   cursor
	ackOwed bool // the reply to an XACK comes first
	left    int  // how many entries of the reply are to come, or -1 before its start
	batch   []transport.Delivery

	ids      []byte // of the reply's entries so far, as words of a command
	idCount  int
	commands []byte
}

func (s *server) readStream(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	group := s.config.RunName(namePunctuation) + subscription.ReaderSuffix(client)
	if err := s.administer(ctx, func(admin *connection) error { return s.prepareGroup(ctx, admin, group, subscription) }); err != nil {
		return nil, err
	}
	readFrom := func(id string) []byte {
		return appendCommand(nil, "XREADGROUP", "GROUP", group, client.ID, "COUNT", strconv.Itoa(s.atOnce), "BLOCK", "0", "STREAMS", s.stream, id)
	}
	// Reading from 0 never waits, and gives what this consumer was sent and did not acknowledge before it left.
	sub := &streamSubscriber{stream: s.stream, group: group, readNew: readFrom(">"), readNext: readFrom("0"), left: -1}
	_, err := s.connect(ctx, client.Login, nil, func(c *connection) error {
		step := "subscribe to stream " + s.stream
		if err := c.logIn(ctx, step); err != nil {
			return err
		}
		sub.conn = c
		return explain(sub.subscribe(), step)
	})
	if err != nil {
		return nil, err
	}
	return sub, nil
}

// subscribe waits for the start of the first reply, which is where a refusal shows.
func (s *streamSubscriber) subscribe() error {
	_, err := s.conn.socket.Write(s.readNext)
	for err == nil && s.left < 0 {
		if err = s.buffer.Fill(s.conn.socket, transport.MaxReadBytes); err == nil {
			err = cutReplies(&s.buffer, &s.reply, func() {
				if s.left >= 0 {
					s.reply.fail(errIncomplete) // the entries are for Receive
				}
				s.parseStart()
			})
		}
	}
	return err
}

func (s *streamSubscriber) Receive(handle func([]transport.Delivery)) error {
	for {
		err := s.collect()
		if len(s.batch) > 0 {
			handle(s.batch)
		}
		if err == nil && s.left == 0 {
			err = s.askForMore()
		}
		if err == nil {
			err = s.buffer.Fill(s.conn.socket, transport.MaxReadBytes)
		}
		if err != nil {
			return s.conn.endOfReceive(err, "read stream "+s.stream)
		}
	}
}

// collect turns what has been read into a batch, without waiting for the rest of the reply.
func (s *streamSubscriber) collect() error {
	s.batch = s.batch[:0]
	return cutReplies(&s.buffer, &s.reply, func() {
		switch c := &s.reply; {
		case s.ackOwed:
			c.number(':')
			s.ackOwed = c.err != nil
		case s.left < 0:
			s.parseStart()
		case s.left > 0:
			s.parseEntry()
		default:
			c.fail(errIncomplete) // nothing is due before the next command
		}
	})
}

func (s *streamSubscriber) parseStart() {
	c, entries := &s.reply, 0
	if streams := c.number('*'); streams > 0 {
		c.expect(streams == 1 && c.number('*') == 2)
		c.word()
		entries = max(c.number('*'), 0)
	}
	if c.err == nil {
		s.left = entries
	}
}

func (s *streamSubscriber) parseEntry() {
	c := &s.reply
	c.expect(c.number('*') == 2)
	id, words := c.word(), c.number('*') // null once the entry has been trimmed
	c.expect(words < 0 || words%2 == 0)
	var payload []byte
	for ; words > 0 && c.err == nil; words -= 2 {
		if field, value := c.word(), c.word(); string(field) == payloadField {
			payload = value
		}
	}
	if c.err != nil {
		return
	}
	s.ids, s.idCount, s.left = appendWord(s.ids, "", id), s.idCount+1, s.left-1
	if payload != nil {
		s.batch = append(s.batch, transport.Delivery{Payload: payload})
	}
}

// askForMore acknowledges the last reply's entries and asks for the next, in one write.
func (s *streamSubscriber) askForMore() error {
	if s.commands, s.ackOwed = s.commands[:0], s.idCount > 0; s.ackOwed {
		s.commands = appendWord(appendLength(s.commands, '*', 3+s.idCount), "", "XACK")
		s.commands = append(appendWord(appendWord(s.commands, "", s.stream), "", s.group), s.ids...)
	} else {
		s.readNext = s.readNew
	}
	s.commands, s.ids, s.idCount, s.left = append(s.commands, s.readNext...), s.ids[:0], 0, -1
	_, err := s.conn.socket.Write(s.commands)
	return err
}

// Refilter has nothing to do, because every subscriber reads the whole stream.
func (*streamSubscriber) Refilter(_, _ []string) error { return nil }

func (s *streamSubscriber) Close() error {
	s.conn.close()
	return nil
}
