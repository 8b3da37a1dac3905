package testproxy

import (
	"bytes"
	"io"
	"sync/atomic"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
)

type mqttProtocol struct {
	client, broker *mqttwire.Reader
	version        atomic.Uint32 // from the CONNECT
}

func newMQTT(client, broker io.Reader) *mqttProtocol {
	return &mqttProtocol{client: mqttwire.NewReader(client), broker: mqttwire.NewReader(broker)}
}

func (m *mqttProtocol) fromClient() (packet, error) { return m.read(m.client) }
func (m *mqttProtocol) fromBroker() (packet, error) { return m.read(m.broker) }

func (m *mqttProtocol) read(reader *mqttwire.Reader) (packet, error) {
	raw, err := reader.Read()
	if err != nil {
		return packet{}, err
	}
	raw.Body = bytes.Clone(raw.Body)
	read := packet{framed: raw.Append(nil)}
	switch raw.Type() {
	case packets.Connect:
		var connect packets.Packet
		connect, err = mqttwire.ParseControl(raw, 0)
		m.version.Store(uint32(connect.ProtocolVersion))
		read.kind, read.Client = connectPacket, connect.Connect.ClientIdentifier
	case packets.Suback:
		read.kind = subackPacket
	case packets.Publish:
		var publish mqttwire.Publish
		version := mqttwire.Version(m.version.Load())
		err = publish.Parse(raw, version)
		read.kind, read.Topic, read.Payload, read.ack = messagePacket, string(publish.Topic), publish.Payload, publish.AppendAnswer(nil)
		read.reframe = func(message Message) []byte {
			publish.Topic, publish.Payload = []byte(message.Topic), message.Payload
			framed := publish.Append(nil, version)
			framed[0] = raw.Header // keeps the retain and duplicate flags
			return framed
		}
	}
	return read, err
}
