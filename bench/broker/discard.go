package broker

import (
	"io"
	"net"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/tickstorm/tickstorm/bench/internal/embedded"
	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/internal/tcpserver"
)

func startDiscard(address string) (embedded.Server, error) {
	var received counter
	server, err := tcpserver.Listen(address, func(conn net.Conn) {
		s := sink{reader: mqttwire.NewReader(conn), received: &received}
		for s.reader.Fill(mqttwire.MaxBufferBytes) == nil && s.skip() == nil {
			if len(s.answers) > 0 {
				_, _ = conn.Write(s.answers) // the next read reports a broken connection
			}
		}
	})
	if err != nil {
		return embedded.Server{}, err
	}
	return embedded.Server{Address: server.Address(), Counts: received.load, Stop: server.Close}, nil
}

// sink does the least that a publisher needs, so that it is never the limit.
type sink struct {
	reader   *mqttwire.Reader
	received *counter
	version  mqttwire.Version
	answers  []byte
}

// skip counts and answers the packets already read.
func (s *sink) skip() error {
	s.answers = s.answers[:0]
	var messages, bytes int
	defer func() { s.received.add(messages, bytes) }()
	var publish mqttwire.Publish
	for packet, ok := s.reader.Next(); ok; packet, ok = s.reader.Next() {
		if packet.Type() != packets.Publish {
			if err := s.answer(packet); err != nil {
				return err
			}
			continue
		}
		if err := publish.Parse(packet, s.version); err != nil {
			return err
		}
		messages++
		bytes += len(publish.Payload)
		s.answers = publish.AppendAnswer(s.answers)
	}
	return nil
}

func (s *sink) answer(packet mqttwire.Packet) error {
	switch packet.Type() {
	case packets.Pubrel:
		id, _, err := mqttwire.ParseAck(packet)
		s.answers = mqttwire.AppendAck(s.answers, packets.Pubcomp, id)
		return err
	case packets.Pingreq:
		s.answers = append(s.answers, mqttwire.PingResponse...)
		return nil
	case packets.Disconnect:
		return io.EOF
	}
	request, err := mqttwire.ParseControl(packet, s.version)
	if err != nil {
		return err
	}
	answer := packets.Packet{PacketID: request.PacketID}
	for _, filter := range request.Filters {
		answer.ReasonCodes = append(answer.ReasonCodes, filter.Qos)
	}
	switch packet.Type() {
	case packets.Connect, packets.Subscribe, packets.Unsubscribe:
		s.version = mqttwire.Version(request.ProtocolVersion)
		// Each of the three is answered by the type after it.
		s.answers = mqttwire.AppendControl(s.answers, packet.Type()+1, s.version, answer)
		return nil
	}
	return mqttwire.ErrMalformed
}
