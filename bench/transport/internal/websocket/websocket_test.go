package websocket

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	stock "github.com/coder/websocket"
)

// script is a socket that gives its bytes a few at a time, and keeps what it is sent.
type script struct {
	net.Conn
	data      []byte
	readBytes int
	sent      []byte
}

func (s *script) Read(p []byte) (int, error) {
	if len(s.data) == 0 {
		return 0, io.EOF
	}
	n := copy(p, s.data[:min(len(s.data), s.readBytes)])
	s.data = s.data[n:]
	return n, nil
}

func (s *script) Write(p []byte) (int, error) {
	s.sent = append(s.sent, p...)
	return len(p), nil
}

func (*script) SetWriteDeadline(time.Time) error { return nil }

const limitBytes = 300

func readAll(data string, readBytes int) (messages []string, err error) {
	for conn := (&Conn{Conn: &script{data: []byte(data), readBytes: readBytes}}); ; {
		batch, err := conn.ReadMessages(limitBytes)
		if err != nil {
			return messages, err
		}
		for _, each := range batch {
			messages = append(messages, string(each.Payload))
		}
	}
}

var cases = []struct {
	data     string
	messages []string
	err      error
}{
	{"\x81\x05Hello\x82\x00", []string{"Hello", ""}, io.EOF},
	{"\x01\x03Hel\x89\x01?\x8a\x00\x00\x00\x80\x02lo\x02\x01a\x80\x01b", []string{"Hello", "ab"}, io.EOF},
	{"\x82\x7e\x01\x00" + strings.Repeat("x", 256), []string{strings.Repeat("x", 256)}, io.EOF},
	{"\x82\x01a\x88\x08\x03\xe9secret\x82\x01b", []string{"a"}, CloseError(1001)},
	{"\x88\x00", nil, CloseError(noCloseCode)},
	{"\x82\x7f\x00\x00\x00\x00\x00\x01\x00\x00", nil, ErrTooLarge},
	{"\x02\x01a\x80\x7e\x01\x2c", nil, ErrTooLarge},
	{"\x82\x7f\x80\x00\x00\x00\x00\x00\x00\x00", nil, errMalformed},
	{"\x82\x81mask!", nil, errMalformed},
	{"\xc2\x00", nil, errMalformed},
	{"\x83\x00", nil, errMalformed},
	{"\x8b\x00", nil, errMalformed},
	{"\x09\x00", nil, errMalformed},
	{"\x89\x7e\x00\x7e", nil, errMalformed},
	{"\x88\x01\x03", nil, errMalformed},
	{"\x80\x00", nil, errMalformed},
	{"\x02\x00\x82\x00", nil, errMalformed},
}

func TestReadsFramesCutAnywhere(t *testing.T) {
	for _, c := range cases {
		for size := range len(c.data) {
			if messages, err := readAll(c.data, size+1); !slices.Equal(messages, c.messages) || !errors.Is(err, c.err) {
				t.Fatalf("%q in reads of %d: got %q, %v; want %q, %v", c.data, size+1, messages, err, c.messages, c.err)
			}
		}
	}
}

func FuzzFrames(f *testing.F) {
	for _, c := range cases {
		f.Add(c.data, uint8(2))
	}
	f.Fuzz(func(t *testing.T, data string, size uint8) {
		whole, wholeErr := readAll(data, len(data))
		if cut, err := readAll(data, int(size)+1); !slices.Equal(cut, whole) || !errors.Is(err, wholeErr) {
			t.Errorf("cut up: %q, %v; whole: %q, %v", cut, err, whole, wholeErr)
		}
		stream, err := io.ReadAll(&Conn{Conn: &script{data: []byte(data), readBytes: int(size) + 1}})
		if !errors.Is(err, errText) && !bytes.HasPrefix(stream, []byte(strings.Join(whole, ""))) {
			t.Errorf("the stream is %q, and the messages are %q", stream, whole)
		}
	})
}

func TestOneReadIsOneBatchAndAllocatesNothing(t *testing.T) {
	frames, p := bytes.Repeat([]byte("\x82\x04odds\x02\x02od\x80\x02ds"), 50), make([]byte, 1000)
	socket := &script{readBytes: len(frames)}
	conn := &Conn{Conn: socket}
	allocations := testing.AllocsPerRun(10, func() {
		socket.data, socket.sent = frames, socket.sent[:0]
		batch, _ := conn.ReadMessages(limitBytes)
		socket.data = frames
		n, _ := conn.Read(p)
		if _, err := conn.Write(p); len(batch) != 100 || n != 400 || err != nil {
			t.Fatalf("%d messages, then %d bytes, then %v", len(batch), n, err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func dial(t *testing.T, handler http.HandlerFunc) (*Conn, error) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	socket, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	return Open(t.Context(), socket, &url.URL{Host: socket.RemoteAddr().String()}, http.Header{}, "odds")
}

func TestAnIndependentServerUnderstandsWritesPongsAndTheClose(t *testing.T) {
	sizes, closed := []int{1, 7, 8, 125, 126, 65535, 65536}, make(chan error, 1)
	conn, err := dial(t, func(w http.ResponseWriter, r *http.Request) {
		server, err := stock.Accept(w, r, &stock.AcceptOptions{Subprotocols: []string{"odds"}})
		if err != nil {
			return
		}
		server.SetReadLimit(-1)
		for range sizes {
			kind, message, _ := server.Read(t.Context())
			_ = server.Write(t.Context(), kind, message)
		}
		closed <- errors.Join(server.Ping(server.CloseRead(t.Context())), server.Close(stock.StatusGoingAway, ""))
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range sizes {
		sent, echoed := bytes.Repeat([]byte("0123456"), size)[:size], make([]byte, size)
		_, _ = conn.Write(sent)
		if _, err := io.ReadFull(conn, echoed); err != nil || !bytes.Equal(echoed, sent) {
			t.Fatalf("%d bytes came back changed: %v", size, err)
		}
	}
	if _, err := conn.ReadMessages(limitBytes); !errors.Is(err, CloseError(1001)) {
		t.Errorf("ended with %v", err)
	}
	if err := <-closed; err != nil {
		t.Errorf("the server says %v", err)
	}
}

// spoiler changes one header of a good handshake.
type spoiler struct {
	http.ResponseWriter
	http.Hijacker
	name string
}

func (s spoiler) WriteHeader(code int) {
	s.Header().Set(s.name, "other")
	s.ResponseWriter.WriteHeader(code)
}

func TestRefusesAWrongHandshake(t *testing.T) {
	for name, words := range map[string]string{
		"Upgrade": "other than WebSocket", "Connection": "other than WebSocket", "Sec-WebSocket-Accept": "is wrong",
		"Sec-WebSocket-Protocol": "not offered", "Sec-WebSocket-Extensions": "not offered",
	} {
		_, err := dial(t, func(w http.ResponseWriter, r *http.Request) {
			if server, err := stock.Accept(spoiler{w, w.(http.Hijacker), name}, r, nil); err == nil {
				_ = server.CloseNow()
			}
		})
		if !strings.Contains(fmt.Sprint(err), words) {
			t.Errorf("with a wrong %s: %v", name, err)
		}
	}
}
