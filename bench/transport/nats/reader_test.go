package nats

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tickstorm/tickstorm/bench/transport"
)

func newReader(source io.Reader, prefix string) *reader {
	return &reader{conn: &conn{reader: source, broker: &broker{config: transport.Config{TopicPrefix: prefix}}}}
}

func readAll(source io.Reader) (messages []string, control string, err error) {
	r := newReader(source, "lab/")
	for err == nil {
		err = r.read(transport.MaxReadBytes)
		for _, delivery := range r.batch {
			messages = append(messages, fmt.Sprintf("%s=%s", delivery.Topic, delivery.Payload))
		}
	}
	return messages, string(r.control), err
}

const everyOperation = "INFO {}\r\nMSG lab.a.b t1 5\r\nMSG\r\n\r\nPING\r\nHMSG a%2Eb t12 reply 12 14\r\nNATS/1.0\r\n\r\nhi\r\nMSG c t2 _INBOX.7 0\r\n\r\nMSG answer 3 2\r\nok\r\n-ERR 'Slow Consumer'\r\n"

func TestReaderSortsMessagesFromOtherOperations(t *testing.T) {
	messages, control, err := readAll(strings.NewReader(everyOperation))
	if !slices.Equal(messages, []string{"a/b=MSG\r\n", "a.b=hi", "c="}) || control != "INFO {}\r\nPING\r\nMSG answer 3 2\r\nok\r\n-ERR 'Slow Consumer'\r\n" || err != io.EOF { //nolint:errorlint // it is passed on bare
		t.Errorf("%q, %q, %v", messages, control, err)
	}
}

func TestReaderTakesAnyLetterCaseAndBlanks(t *testing.T) {
	messages, control, _ := readAll(strings.NewReader("msg a.b t1 1\r\nx\r\nMSG c\t t1\t1\r\ny\r\nHmsg  d  t1  0  1\r\nz\r\n"))
	if !slices.Equal(messages, []string{"a/b=x", "c=y", "d=z"}) || control != "" {
		t.Errorf("%q, %q", messages, control)
	}
}

func FuzzReaderIgnoresHowBytesAreCut(f *testing.F) {
	f.Add(everyOperation)
	f.Add("MSG a 1 99999999999\r\n")
	f.Add("HMSG a 1 9 2\r\nhi\r\n")
	f.Fuzz(func(t *testing.T, stream string) {
		whole, wholeControl, _ := readAll(strings.NewReader(stream))
		cut, cutControl, _ := readAll(iotest.OneByteReader(strings.NewReader(stream)))
		if !slices.Equal(whole, cut) || wholeControl != cutControl {
			t.Errorf("%q and %q at once, %q and %q a byte at a time", whole, wholeControl, cut, cutControl)
		}
	})
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestReaderAllocatesNothing(t *testing.T) {
	r := newReader(endless("MSG openbook.v1.acme.publisher.heartbeat t1 2\r\n{}\r\n"), "")
	if allocations := testing.AllocsPerRun(100, func() { _ = r.read(transport.MaxReadBytes) }); allocations != 0 || len(r.batch) != 1 {
		t.Errorf("%v allocations for %d messages", allocations, len(r.batch))
	}
}
