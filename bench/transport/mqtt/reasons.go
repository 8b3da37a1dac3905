package mqtt

import (
	"errors"
	"fmt"
	"io"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/transport"
)

// firstFailure is the lowest reason code that reports a failure.
const firstFailure = 0x80

// reasons explains the codes that brokers give. Those below firstFailure are from a 3.1.1 CONNACK.
var reasons = map[byte]struct {
	text string
	// lasting says that connecting again would meet the same answer.
	lasting bool
}{
	0x00: {"no reason given", false},
	0x01: {"unsupported MQTT version: choose with ?version=3.1.1 or ?version=5", true},
	0x02: {"client id not accepted", true},
	0x03: {"server unavailable", false},
	0x04: {"bad user name or password", true},
	0x05: {"not authorized", true},
	0x80: {"no reason given", false},
	0x81: {"malformed packet", true},
	0x82: {"protocol error", true},
	0x83: {"an error of the broker's own", false},
	0x84: {"unsupported MQTT version: try ?version=3.1.1", true},
	0x85: {"client id not accepted", true},
	0x86: {"bad user name or password", true},
	0x87: {"not authorized", true},
	0x88: {"server unavailable", false},
	0x89: {"server busy", false},
	0x8A: {"banned", true},
	0x8B: {"server shutting down", false},
	0x8C: {"bad authentication method", true},
	0x8D: {"keep-alive timeout", false},
	0x8E: {"another connection took the same client id", false},
	0x8F: {"invalid topic filter", true},
	0x90: {"invalid topic name", true},
	0x91: {"packet id in use", false},
	0x92: {"packet id not found", false},
	0x93: {"too many unacknowledged messages: lower ?window=", true},
	0x95: {"packet too large", true},
	0x96: {"message rate too high", false},
	0x97: {"quota exceeded", false},
	0x98: {"administrative action", false},
	0x99: {"invalid payload format", true},
	0x9B: {"QoS not supported", true},
	0x9C: {"use another server", true},
	0x9D: {"server moved", true},
	0x9E: {"shared subscriptions not supported", true},
	0x9F: {"connection rate exceeded", false},
	0xA0: {"maximum connect time reached", false},
	0xA2: {"wildcard subscriptions not supported", true},
}

func reasonText(code byte) string {
	if reason, known := reasons[code]; known {
		return reason.text
	}
	return fmt.Sprintf("reason code 0x%02X", code)
}

func (b *broker) reasonError(what string, code byte) error {
	errorf := fmt.Errorf
	if reasons[code].lasting {
		errorf = transport.Refusedf
	}
	return errorf("%s %s: %s", b.dialer.Address, what, reasonText(code))
}

// greetingError suggests 3.1.1 after a plain hang-up, which is how RabbitMQ before 3.13 turns down version 5.
func (b *broker) greetingError(err error) error {
	explained := b.dialer.ExplainGreeting(err, "MQTT "+b.settings["version"])
	if b.version == mqttwire.V5 && errors.Is(err, io.EOF) {
		return fmt.Errorf("%w; an older broker needs ?version=3.1.1", explained)
	}
	return explained
}

func (b *broker) loginError(client transport.Client, code byte) error {
	return b.reasonError(fmt.Sprintf("refused the login of client %q", client.ID), code)
}

func (b *broker) disconnectError(code byte) error {
	return b.reasonError("closed the connection", code)
}

func (b *broker) publishError(topic []byte, code byte) error {
	return transport.Refusedf("%s refused a publish to %s%s: %s", b.dialer.Address, b.config.TopicPrefix, topic, reasonText(code))
}

// checkSuback refuses a lower QoS too, since the result would then state a guarantee that did not hold.
func (b *broker) checkSuback(filters []string, codes []byte) error {
	if len(codes) != len(filters) {
		return b.lost(fmt.Errorf("%w: %d answers to %d filters", mqttwire.ErrMalformed, len(codes), len(filters)))
	}
	for i, code := range codes {
		if code >= firstFailure {
			return transport.Refusedf("%s refused the subscription to %s: %s", b.dialer.Address, filters[i], reasonText(code))
		}
		if code < b.qos {
			return transport.Refusedf("%s grants only QoS %d on %s, not QoS %d", b.dialer.Address, code, filters[i], b.qos)
		}
	}
	return nil
}

// grant is what a broker's CONNACK allows.
type grant struct {
	sessionPresent bool
	maxQoS         byte
	receiveMaximum int // 0 if not stated
	maxPacketBytes int // 0 if not stated
}

func (b *broker) checkQoS(granted grant) error {
	if b.qos > granted.maxQoS {
		return transport.Refusedf("%s supports at most QoS %d, not QoS %d", b.dialer.Address, granted.maxQoS, b.qos)
	}
	return nil
}

func (g grant) fits(packetBytes int) bool {
	return g.maxPacketBytes == 0 || packetBytes <= g.maxPacketBytes
}

func (b *broker) sizeError(granted grant, topic []byte, packetBytes int) error {
	return transport.Refusedf("a packet of %d bytes on %s is over the maximum packet size of %s, %d bytes",
		packetBytes, topic, b.dialer.Address, granted.maxPacketBytes)
}
