package testproxy

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

type natsProtocol struct{ client, broker *bufio.Reader }

func newNATS(client, broker io.Reader) natsProtocol {
	return natsProtocol{bufio.NewReader(client), bufio.NewReader(broker)}
}

func (n natsProtocol) fromClient() (packet, error) { return readNATS(n.client) }
func (n natsProtocol) fromBroker() (packet, error) { return readNATS(n.broker) }

func readNATS(reader *bufio.Reader) (packet, error) {
	line, err := reader.ReadString('\n')
	if err != nil {
		return packet{}, err
	}
	switch verb, rest, _ := strings.Cut(line, " "); verb {
	case "CONNECT":
		var options struct{ Name string }
		err := json.Unmarshal([]byte(rest), &options)
		return packet{framed: []byte(line), kind: connectPacket, Message: Message{Client: options.Name}}, err
	case "PUB", "HPUB", "MSG", "HMSG":
		return readNATSMessage(reader, line)
	}
	return packet{framed: []byte(line)}, nil
}

// readNATSMessage reads what follows "VERB subject [subscription] [reply] [headerBytes] totalBytes".
func readNATSMessage(reader *bufio.Reader, line string) (packet, error) {
	fields := strings.Fields(line)
	verb, last := fields[0], len(fields)-1
	totalBytes, err := strconv.Atoi(fields[last])
	headerBytes, sizesAt := 0, last
	if err == nil && verb[0] == 'H' {
		sizesAt--
		headerBytes, err = strconv.Atoi(fields[sizesAt])
	}
	if err != nil || sizesAt < 2 || headerBytes < 0 || headerBytes > totalBytes {
		return packet{}, fmt.Errorf("not a NATS message: %q", line)
	}
	body := make([]byte, totalBytes+len("\r\n"))
	if _, err := io.ReadFull(reader, body); err != nil {
		return packet{}, err
	}
	read := packet{framed: append([]byte(line), body...), Message: Message{Topic: fields[1], Payload: body[headerBytes:totalBytes]}}
	if !strings.HasPrefix(read.Topic, "_INBOX.") && !strings.HasPrefix(read.Topic, "$JS.ACK.") {
		read.kind = messagePacket
	}
	if reply := fields[sizesAt-1]; sizesAt > 2 && strings.HasPrefix(reply, "$JS.ACK.") {
		read.ack = []byte("PUB " + reply + " 0\r\n\r\n")
	}
	read.reframe = func(message Message) []byte {
		fields[1], fields[last] = message.Topic, strconv.Itoa(headerBytes+len(message.Payload))
		return slices.Concat([]byte(strings.Join(fields, " ")+"\r\n"), body[:headerBytes], message.Payload, []byte("\r\n"))
	}
	return read, nil
}
