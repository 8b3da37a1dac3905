package redis

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"strconv"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// publisher logs in with go-redis, and then frames its commands itself. The client's pipelines wait
// for their replies, which would hold each batch back for up to a round trip.
type publisher struct {
	*server
	conn   *connection
	window *transport.Window
	owed   chan span // what has been written and not answered, in order

	opening, frames []byte // opening holds the words that start every command
	openingWords    int
	headers         []transport.Header
}

type span struct {
	mark  int64
	count int
}

func (s *server) Publisher(ctx context.Context, client transport.Client, meter transport.Meter) (transport.Publisher, error) {
	if s.stream != "" && !s.existing {
		if err := s.administer(ctx, func(admin *connection) error { return s.ensureStream(ctx, admin) }); err != nil {
			return nil, err
		}
	}
	conn, err := s.connect(ctx, client.Login, meter, func(c *connection) error { return c.logIn(ctx, "accept a publisher") })
	if err != nil {
		return nil, err
	}
	p := &publisher{server: s, conn: conn, window: transport.NewWindow(s.window, meter), owed: make(chan span, s.window)}
	words := []string{"PUBLISH"}
	if s.existing {
		words = []string{"XADD", s.stream, "NOMKSTREAM", "*", payloadField}
	} else if s.stream != "" {
		words = []string{"XADD", s.stream, "NOMKSTREAM", "MAXLEN", "~", strconv.Itoa(s.maxLength), "*", payloadField}
	}
	for _, word := range words {
		p.opening = appendWord(p.opening, "", word)
	}
	p.openingWords = len(words)
	go func() { _ = p.window.Fail(explain(p.readReplies(), p.step())) }()
	return p, nil
}

func (p *publisher) step() string {
	if p.stream == "" {
		return "publish under " + p.config.TopicPrefix + openbook.Root
	}
	return "publish to stream " + p.stream
}

func (p *publisher) Publish(batch []transport.Message, mark int64) error {
	return p.window.Send(batch, func(part []transport.Message) error {
		p.frames = p.frames[:0]
		for _, message := range part {
			p.appendCommand(message)
		}
		p.owed <- span{mark, len(part)}
		if _, err := p.conn.socket.Write(p.frames); err != nil {
			return p.window.Fail(explain(err, p.step()))
		}
		return nil
	})
}

func (p *publisher) appendCommand(message transport.Message) {
	if p.stream == "" {
		p.frames = append(appendLength(p.frames, '*', p.openingWords+2), p.opening...)
		p.frames = appendWord(appendWord(p.frames, p.config.TopicPrefix, message.Topic), "", message.Payload)
		return
	}
	if p.config.Headers {
		p.headers = message.AppendHeaders(p.headers[:0])
	}
	p.frames = append(appendLength(p.frames, '*', p.openingWords+1+2*len(p.headers)), p.opening...)
	p.frames = appendWord(p.frames, "", message.Payload)
	for _, header := range p.headers {
		p.frames = appendWord(appendWord(p.frames, "", header.Name), "", header.Value)
	}
}

// readReplies settles the window until the connection ends or a command is refused.
func (p *publisher) readReplies() error {
	replies := bufio.NewReaderSize(p.conn.socket, 16<<10)
	var current span
	for answered := 0; ; {
		if err := readReply(replies); err != nil {
			return err
		}
		if current.count == 0 {
			select {
			case current = <-p.owed:
			default:
				return errors.New("the server answered a command that was not sent")
			}
		}
		current.count--
		if answered++; current.count > 0 && replies.Buffered() > 0 {
			continue
		}
		if p.stream == "" {
			p.window.Release(answered)
		} else {
			p.window.Ack(current.mark, answered)
		}
		answered = 0
	}
}

// readReply reads the answer to PUBLISH, a number, or to XADD, an id.
func readReply(replies *bufio.Reader) error {
	line, err := replies.ReadSlice('\n')
	switch {
	case err != nil:
		return err
	case line[0] == ':':
		return nil
	case line[0] == '-':
		return replyError(bytes.TrimSpace(line[1:]))
	case bytes.HasPrefix(line, []byte("$-")):
		return replyError("there is no such stream")
	case line[0] == '$':
		_, err = replies.ReadSlice('\n')
		return err
	}
	return errMalformed
}

func (p *publisher) Flush(ctx context.Context) error {
	return p.window.Flush(ctx)
}

func (p *publisher) Close() error {
	_ = p.window.Fail(transport.ErrClosed)
	p.conn.close()
	return nil
}
