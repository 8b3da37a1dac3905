package mqtt

import (
	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/transport"
)

// framer turns messages into PUBLISH packets, reusing its buffers.
type framer struct {
	broker  *broker
	packet  mqttwire.Publish
	headers []transport.Header
}

func (f *framer) append(dst []byte, message *transport.Message, id uint16) []byte {
	b, packet := f.broker, &f.packet
	packet.QoS, packet.ID, packet.Payload = b.qos, id, message.Payload
	if prefix := b.config.TopicPrefix; prefix == "" {
		packet.Topic = message.Topic
	} else {
		packet.Topic = append(append(packet.Topic[:0], prefix...), message.Topic...)
	}
	if b.config.Headers {
		f.headers, packet.Properties = message.AppendHeaders(f.headers[:0]), packet.Properties[:0]
		for _, header := range f.headers {
			packet.Properties = mqttwire.AppendUserProperty(packet.Properties, header.Name, header.Value)
		}
	}
	return packet.Append(dst, b.version)
}
